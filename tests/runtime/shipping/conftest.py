import pytest

from tests.runtime.shipping.providers import serving


@pytest.fixture(autouse=True)
def no_metadata_service(monkeypatch):
    """boto3 is given made-up credentials, and must never go looking for others."""
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@pytest.fixture(scope="module")
def server():
    with serving() as server:
        yield server


@pytest.fixture(scope="module")
def second_server():
    with serving() as server:
        yield server
