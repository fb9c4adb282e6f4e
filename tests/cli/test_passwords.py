"""A database's URL that is given in the wrong place never shows or leaves its password."""

import pytest

from ctxsweep.runtime.errors import InputError, brief, mask_passwords
from tests.stored_sweeps import swept

URL = "postgresql://app:hunter2@127.0.0.1:1/prod"


@pytest.mark.parametrize(
    "command",
    [
        "advise {}",
        "show {}",
        "import {}",
        "sweep {}",
        "delete {}",
        "evaluate {}",
        "sweep --spec {}",
        "sweep --strategy {}",
        "sweep --seeds {}",
        "sweep --lengths 0 --seeds 1 --db {}",
        "list --db {}",
        "{}",
    ],
)
def test_a_misplaced_url_is_refused_without_its_password(ctxsweep, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = ctxsweep(*command.format(URL).split())
    assert outcome.code == 2
    assert "hunter2" not in outcome.out + outcome.err
    assert list(tmp_path.glob("postgres*")) == []


def test_an_export_is_not_written_to_a_url(ctxsweep, store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    swept(store, lengths=0, seeds=1)
    assert "not a URL" in ctxsweep("export", "latest", "--out", URL).err


def test_a_url_is_not_a_results_file(ctxsweep, monkeypatch):
    monkeypatch.setenv("CTXSWEEP_DB", "postgresql://127.0.0.1:1/prod")
    assert "not a URL" in ctxsweep("list").err


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("postgres://app:p@ss/w:rd#1@db/prod: no file", "postgres://app:***@db/prod: no file"),
        ("postgres://app:two words@db", "postgres://app:***@db"),
        ("postgres://app@server:pass@db", "postgres://app@server:***@db"),
        ("/home/postgresql:/app:pass@db", "/home/postgresql:/app:***@db"),
        ("postgres://db/prod?password=pass&port=1", "postgres://db/prod?password=***&port=1"),
        ("host=db password = 'two words' user=app", "host=db password = *** user=app"),
        ("http://localhost:8000 refused ann@a.invalid", None),
        ("postgres://app@db:5432/prod", None),
        ("C:/logs/trimming:keep@home.json", None),
    ],
)
def test_only_the_password_is_masked(text, shown):
    assert mask_passwords(text) == str(InputError(text)) == (shown or text)


def test_a_long_url_is_masked_before_it_is_shortened():
    assert "hunter2" not in brief(f"postgresql://app:{'hunter2' * 20}@db/prod")
