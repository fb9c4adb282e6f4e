import shutil

import pytest

from tests.release.surfaces import FILES, RELEASES, browser, unpack


@pytest.fixture(params=RELEASES)
def release(request):
    return request.param


@pytest.fixture
def home(release, tmp_path, monkeypatch):
    """The working folder of someone who used the release."""
    shutil.copytree(FILES / release, tmp_path, dirs_exist_ok=True)
    unpack(release, "results.tar.xz", tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CTXSWEEP_READERS", str(tmp_path / "readers"))
    return tmp_path


@pytest.fixture
def visit(home):
    with browser() as opener:
        yield opener
