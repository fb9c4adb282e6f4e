import shutil

import pytest

from tests.release.surfaces import FILES, browser, unpack


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The working folder of someone who used the release."""
    shutil.copytree(FILES, tmp_path, dirs_exist_ok=True)
    unpack("results.tar.xz", tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CTXSWEEP_READERS", str(tmp_path / "readers"))
    return tmp_path


@pytest.fixture
def visit(home):
    with browser() as opener:
        yield opener
