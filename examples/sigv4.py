import hashlib
import hmac
import time
from os import environ


def signed(request):
    """Signs a urllib request that has no query, with the credentials in the environment."""
    now = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    headers = {"host": request.host, "x-amz-date": now}
    if environ.get("AWS_SESSION_TOKEN"):
        headers["x-amz-security-token"] = environ["AWS_SESSION_TOKEN"]
    names, lines = ";".join(headers), "".join(f"{name}:{value}\n" for name, value in headers.items())
    body_hash = hashlib.sha256(request.data or b"").hexdigest()
    canonical = "\n".join([request.get_method(), request.selector, "", lines, names, body_hash])
    scope = f"{now[:8]}/{environ['AWS_REGION']}/execute-api/aws4_request"
    text = "\n".join(["AWS4-HMAC-SHA256", now, scope, hashlib.sha256(canonical.encode()).hexdigest()])

    key = f"AWS4{environ['AWS_SECRET_ACCESS_KEY']}".encode()
    for part in [*scope.split("/"), text]:
        key = hmac.digest(key, part.encode(), "sha256")
    credential = f"{environ['AWS_ACCESS_KEY_ID']}/{scope}"
    headers["authorization"] = f"AWS4-HMAC-SHA256 Credential={credential}, SignedHeaders={names}, Signature={key.hex()}"
    for name, value in headers.items():
        request.add_unredirected_header(name, value)
    return request
