from os import environ

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.session import get_session

session = get_session()


def signed(url, body, headers):
    """The headers of a POST, signed with the usual AWS credentials."""
    request = AWSRequest("POST", url, headers, body)
    credentials = session.get_credentials().get_frozen_credentials()
    SigV4Auth(credentials, "execute-api", environ["AWS_REGION"]).add_auth(request)
    return dict(request.headers)
