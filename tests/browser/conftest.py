import os

import pytest

from tests.chromium import chromium, find_chromium, new_page
from tests.servers import dashboard


@pytest.fixture(scope="session")
def _has_chromium():
    if find_chromium() is None:
        reason = "no Chromium on PATH; install it, or name one in CHROMIUM"
        (pytest.fail if os.environ.get("CTXSWEEP_REQUIRE_BROWSER") else pytest.skip)(reason)


@pytest.fixture(scope="package")
def browser(_has_chromium):
    """Not for the whole session: Playwright's event loop would be in the way of async tests."""
    with chromium() as started:
        yield started


@pytest.fixture(scope="session")
def server(_has_chromium, tmp_path_factory):
    """One local dashboard for all the tests that need no other."""
    with dashboard(tmp_path_factory.mktemp("dashboard")) as started:
        yield started


@pytest.fixture(scope="package")
def _warm_context(browser, server):
    """One tab stays open on the site, so that its process keeps the compiled scripts."""
    kept = new_page(browser)
    kept.goto(f"{server.url}/_stcore/health")
    return kept.context


@pytest.fixture
def page(_warm_context, server):
    """A tab that is signed in to `server` as its owner."""
    server.sign_in(_warm_context)
    opened = _warm_context.new_page()
    yield opened
    opened.close()
    _warm_context.clear_cookies()
