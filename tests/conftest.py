import gc
import json
import os
import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import certifi
import pytest
from streamlit.components.v2 import manifest_scanner

from ctxsweep.cli.main import main
from ctxsweep.logs.sample import _TICKETS_IN_A_SHIFT
from ctxsweep.sweeps.store import schema
from ctxsweep.sweeps.store.database import Store

STORE_TESTS = Path(__file__).parent / "sweeps" / "store"


def pytest_configure():
    """Collecting less often shortens the suite, whose imports make many lasting objects."""
    gc.set_threshold(20_000)


def pytest_collection_modifyitems(items):
    """With `--dist loadgroup`, a file stays on one worker, and all browser tests on the same one.

    They then share a dashboard, and they go first, since they take longest.
    """
    items.sort(key=lambda item: not _in_browser(item))
    for item in items:
        item.add_marker(pytest.mark.xdist_group("browser" if _in_browser(item) else str(item.path)))


def _in_browser(item):
    return item.path.parent.name == "browser"


def pytest_collection_finish():
    """What the imports made need not be searched for cycles."""
    gc.freeze()


def pytest_runtest_setup(item):
    """The browser tests are the longest chain, so the other workers take the time they leave."""
    is_shared = "PYTEST_XDIST_WORKER" in os.environ and hasattr(os, "nice")
    gives_way = _in_browser(item.session.items[0]) and not _in_browser(item)
    if is_shared and gives_way and os.nice(0) < 5:
        os.nice(5)


@pytest.fixture(autouse=True, scope="session")
def _one_search_for_components():
    """Every `AppTest` would read the metadata of all installed packages again."""
    with pytest.MonkeyPatch.context() as patch:
        scan = cache(manifest_scanner.scan_component_manifests)
        patch.setattr(manifest_scanner, "scan_component_manifests", scan)
        yield


@pytest.fixture(autouse=True, scope="session")
def _one_trusted_certificate(tmp_path_factory):
    """Every new HTTP client would parse over a hundred, and no test's server uses TLS."""
    first, end, _ = certifi.contents().partition("-----END CERTIFICATE-----")
    path = tmp_path_factory.mktemp("tls") / "trusted.pem"
    path.write_text(first + end)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SSL_CERT_FILE", str(path))
        yield


@pytest.fixture(autouse=True)
def _own_results_file(tmp_path, monkeypatch):
    """No test touches the developer's results, or waits for worker processes unasked."""
    monkeypatch.setenv("CTXSWEEP_DB", str(tmp_path / "results.duckdb"))
    monkeypatch.setenv("CTXSWEEP_WORKERS", "1")


@pytest.fixture(scope="session")
def _new_results_file(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("new") / "results.duckdb")
    with store.writing():
        return store.path


@pytest.fixture(autouse=True)
def _results_files_start_as_copies(request, _new_results_file, monkeypatch):
    """Copying a new file is quicker than migrating one. The store's own tests do not copy."""
    if request.path.is_relative_to(STORE_TESTS):
        return
    create, migrations = Store._create, schema.MIGRATIONS

    def copy(store):
        if migrations is not schema.MIGRATIONS:
            return create(store)
        return shutil.copyfile(_new_results_file, store.sidecar / "new.duckdb").replace(store.path)

    monkeypatch.setattr(Store, "_create", copy)


@pytest.fixture
def store():
    return Store()


@pytest.fixture
def short_sample(monkeypatch):
    """The built-in sample holds only its first conversation."""
    monkeypatch.setattr("ctxsweep.logs.sample._TICKETS_IN_A_SHIFT", _TICKETS_IN_A_SHIFT[:1])


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def ctxsweep(capsys):
    """Run a command in this process."""

    def run(*arguments):
        capsys.readouterr()
        code = main([str(argument) for argument in arguments])
        return Outcome(code, *capsys.readouterr())

    return run
