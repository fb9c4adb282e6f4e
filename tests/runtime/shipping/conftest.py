from functools import cache

import botocore.session
import pytest

from tests.runtime.shipping.providers import serving


@pytest.fixture(autouse=True)
def no_metadata_service(monkeypatch):
    """boto3 is given made-up credentials, and must never go looking for others."""
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@pytest.fixture(autouse=True, scope="module")
def _one_loader_of_aws_services():
    """Every Bedrock client would read and parse the descriptions of AWS's services again."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(botocore.session, "create_loader", cache(botocore.session.create_loader))
        yield


@pytest.fixture(scope="module")
def server():
    with serving() as server:
        yield server


@pytest.fixture(scope="module")
def second_server():
    with serving() as server:
        yield server
