"""A deleted sweep's text is gone from the disk, and nothing else is."""

import errno
import os
import secrets
import subprocess
import sys
import zlib
from pathlib import Path

import pytest

from ctxsweep.analysis.results import load_results
from ctxsweep.report.exports.publishing import publish
from ctxsweep.runs.work import run_offline
from ctxsweep.runtime.errors import InputError, StoreError
from ctxsweep.sweeps import runner
from ctxsweep.sweeps.launch import begin
from ctxsweep.sweeps.manage import delete, rename, unpublish
from ctxsweep.sweeps.store import database
from ctxsweep.sweeps.store.sweeps import Purpose, list_sweeps
from tests.report.exports.samples import trace
from tests.stored_sweeps import small_plan, swept

NAME = "ann@private.invalid"


@pytest.fixture
def private():
    return trace(secrets.token_hex(40), NAME)


def on_disk(store, log):
    """Whether the log's name or its stored text is anywhere in the file or its side folder."""
    files = [path for path in store.path.parent.rglob("*") if path.is_file()]
    pieces = (NAME.encode(), zlib.compress(log.content, 1)[-64:])
    return any(piece in path.read_bytes() for path in files for piece in pieces)


def test_deleting_erases_the_text_and_keeps_the_rest(store, private, ctxsweep):
    kept, sweep = swept(store, [trace()]), swept(store, [private]).sweep
    with store.writing() as connection:
        connection.execute("CREATE TABLE my_notes AS SELECT 'mine' AS note")
    store.path.chmod(0o600)
    assert on_disk(store, private)
    assert ctxsweep("delete", sweep.id).code == 0
    assert not on_disk(store, private)
    assert load_results(store, kept.sweep).rows == kept.rows
    assert store.path.stat().st_mode & 0o777 == 0o600
    with store.reading() as connection:
        assert connection.execute("FROM my_notes").fetchall() == [("mine",)]
    assert swept(store, [private]).runs


@pytest.mark.parametrize(
    ("fault", "raised"),
    [
        (KeyboardInterrupt(), KeyboardInterrupt),
        (OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)), StoreError),
    ],
)
def test_an_erasure_that_is_cut_off_loses_nothing_and_is_finished_later(
    store, private, monkeypatch, fault, raised
):
    kept, sweep = swept(store, [trace()]), swept(store, [private]).sweep

    def fail(*arguments):
        raise fault

    with monkeypatch.context() as broken, pytest.raises(raised):
        broken.setattr(Path, "replace", fail)
        delete(store, sweep)
    assert on_disk(store, private)
    (store.sidecar / "new.duckdb").write_bytes(b"half a file, as a kill would leave it")
    database._last_seen.clear()
    assert load_results(store, kept.sweep).rows == kept.rows
    assert not on_disk(store, private)


KILLED_AFTER_THE_COMMIT = """
import os, sys, duckdb
connection = duckdb.connect(sys.argv[1])
connection.execute("INSERT INTO my_notes VALUES ('only in the log')")
open(sys.argv[1] + ".d/must-erase", "w")
os._exit(0)
"""


def test_a_log_that_a_crash_left_is_applied_once(store):
    with store.writing() as connection:
        connection.execute("CREATE TABLE my_notes (note VARCHAR)")
    subprocess.run([sys.executable, "-c", KILLED_AFTER_THE_COMMIT, store.path], check=True)
    log = store.path.with_name("results.duckdb.wal")
    assert log.exists()
    database._last_seen.clear()
    with store.reading() as connection:
        assert connection.execute("FROM my_notes").fetchall() == [("only in the log",)]
    assert not log.exists()


def test_searches_and_fixes_go_with_the_last_sweep_of_their_logs(store, private):
    first, second = (swept(store, [private], max_tokens=n).sweep for n in (500, 600))
    plan = small_plan([private])
    begin(store, plan, purpose=Purpose.SEARCH, advises_on=first.id).run(workers=1)
    fix = begin(store, plan, purpose=Purpose.FIX).run(workers=1)
    delete(store, first)
    assert {sweep.id for sweep in list_sweeps(store)} == {second.id, fix.id}
    delete(store, second)
    assert not on_disk(store, private)


@pytest.mark.parametrize("withdraw", [unpublish, delete])
def test_a_visitors_running_sweep_goes_with_its_source(store, private, monkeypatch, withdraw):
    source = publish(store, swept(store, [private]).sweep)
    plan = small_plan([private], max_tokens=700)
    visitors = begin(store, plan, owner="visitor", source=source.id)

    def run_while_it_is_withdrawn(job):
        withdraw(store, source)
        return run_offline(job)

    monkeypatch.setattr(runner, "run_offline", run_while_it_is_withdrawn)
    visitors.run(workers=1)
    assert visitors.sweep.id not in [sweep.id for sweep in list_sweeps(store)]
    with store.reading() as connection:
        assert connection.execute("FROM runs WHERE max_tokens = 700").fetchall() == []
    with pytest.raises(InputError, match="no longer published"):
        begin(store, plan, owner="visitor", source=source.id)
    assert on_disk(store, private) == (withdraw is unpublish)


def test_a_password_in_a_name_is_never_stored(store, ctxsweep):
    url = "postgresql://ann:hunter2@db.invalid/logs"
    flags = ("--strategy=baseline", "--lengths=0", "--seeds=1")
    assert ctxsweep("sweep", *flags, "--name", url).code == 0
    (sweep,) = list_sweeps(store)
    assert sweep.name == "postgresql://ann:***@db.invalid/logs"
    rename(store, sweep, f"from {url}")
    assert list_sweeps(store)[0].name == f"from {sweep.name}"
    assert b"hunter2" not in store.path.read_bytes()
