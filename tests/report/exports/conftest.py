import pytest

from ctxsweep.sweeps.store.database import Store
from tests.report.exports.samples import trace
from tests.stored_sweeps import swept


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def elsewhere(tmp_path):
    return Store(tmp_path / "elsewhere.duckdb")


@pytest.fixture
def replayed(store):
    return swept(store, [trace()], max_tokens=400).sweep
