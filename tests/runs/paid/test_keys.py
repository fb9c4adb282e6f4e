import duckdb
import pytest

from ctxsweep.runs.paid.keys import Keys
from ctxsweep.sweeps.store.sweeps import find_sweep
from tests.runs.live.provider import KEY, refusal


def everything_kept(store):
    with duckdb.connect(store.path, read_only=True) as connection:
        tables = [name for (name,) in connection.execute("SHOW TABLES").fetchall()]
        rows = [connection.execute(f'SELECT * FROM "{name}"').fetchall() for name in tables]
    return repr(rows) + "".join(path.read_text() for path in store.folder("replies").iterdir())


@pytest.mark.parametrize(
    "reply",
    [refusal(status, f"bad request from {KEY}") for status in (400, 401, 500)]
    + [{"content": f"Your key is {KEY}"}],
)
def test_a_key_that_the_server_repeats_is_kept_nowhere(sweep, provider, store, reply):
    provider.behave = lambda body: reply
    outcome = sweep("--live=reader")
    kept = everything_kept(store)
    assert "[key]" in kept
    assert KEY not in kept + outcome.out + outcome.err


@pytest.mark.parametrize(
    "flag",
    [
        "--base-url=http://me:hunter2hunter2@{host}/v1",
        "--base-url=http://{host}/v1?key=hunter2hunter2",
        "--base-url=http://{host}/sk-hunter2hunter2hunter2/v1",
        "--base-url=hunter2hunter2",
        "--base-url=http://{host}/" + KEY,
        "--model=sk-hunter2hunter2hunter2",
    ],
)
def test_a_key_in_the_url_or_the_name_is_refused_and_not_repeated(sweep, provider, store, flag):
    outcome = sweep(flag.format(host=provider.url.split("/")[2]))
    assert (outcome.code, provider.requests, store.path.exists()) == (2, [], False)
    assert "hunter2" not in outcome.err and KEY not in outcome.err


def test_a_key_that_is_quoted_in_part_is_hidden_too():
    said = "Incorrect API key provided: sk-proj-****wxyz at https://me:pw@host/v1?key=abc&x=1"
    hidden = "Incorrect API key provided: [key] at https://[key]@host/v1?key=[key]&x=1"
    assert Keys().without_any(said) == hidden


def test_a_placeholder_key_does_not_damage_replies():
    assert Keys("none").without_known("none of them") == "none of them"


def test_an_imported_sweep_cannot_send_the_key_to_its_server(sweep, resume, provider, store):
    sweep("--max-cost=0.001")
    with store.writing() as connection:
        connection.execute("UPDATE sweeps SET imported = true")
    assert not find_sweep(store, "latest").local
    outcome = resume("--max-cost=1")
    assert (outcome.code, provider.requests) == (2, [])
    assert "imported" in outcome.err
