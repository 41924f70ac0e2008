import logging
import os
import urllib.request


def post(path, body):
    """Posts JSON to Headgate. A failure is logged, and never stops the job."""
    url = os.environ.get("HEADGATE_URL", "http://127.0.0.1:8787").rstrip("/") + path
    data, headers = body.encode(), {"Content-Type": "application/json"}
    try:
        if url.startswith("https:"):
            headers = signed(url, data, headers)
        urllib.request.urlopen(urllib.request.Request(url, data, headers), timeout=3).close()
    except Exception as error:
        logging.warning("Headgate: %s", error.read() if hasattr(error, "read") else error)


def signed(url, data, headers):
    from botocore.auth import SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.session import get_session

    request = AWSRequest("POST", url, headers, data)
    SigV4Auth(get_session().get_credentials(), "execute-api", os.environ["AWS_REGION"]).add_auth(request)
    return dict(request.headers)
