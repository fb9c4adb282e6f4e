import random
import resource
import signal
import subprocess
import sys
import time

import duckdb
import pytest

from ctxsweep.analysis.results import load_results
from ctxsweep.runtime.errors import StoreError
from ctxsweep.sweeps.store import schema
from ctxsweep.sweeps.store.database import Store
from ctxsweep.sweeps.store.sweeps import list_sweeps
from tests.stored_sweeps import start_command, swept


def assert_refused_untouched(store, advice):
    before = store.path.read_bytes()
    for attempt in (list_sweeps, swept):
        with pytest.raises(StoreError, match=advice):
            attempt(store)
    assert store.path.read_bytes() == before


def test_reading_makes_no_file(store):
    assert list_sweeps(store) == []
    assert list(store.path.parent.iterdir()) == []


def test_the_file_stays_readable_for_duckdb_1_wherever_it_is(tmp_path):
    store = Store(tmp_path / "it's año" / "my results.db")
    swept(store, lengths=0)
    with duckdb.connect(store.path, read_only=True) as connection:
        tags = connection.execute("SELECT tags FROM duckdb_databases() WHERE NOT internal")
        assert tags.fetchone()[0]["storage_version"].startswith("v1.0.0")


@pytest.mark.parametrize("content", [b"", b"my notes\n" * 2000, None])
def test_a_damaged_file_is_refused_and_kept(store, content):
    if content is None:
        swept(store, lengths=0)
        content = store.path.read_bytes()[:20_000]
    store.path.write_bytes(content)
    assert_refused_untouched(store, "damaged.*Restore a backup")


def test_another_programs_database_is_refused_and_kept(store):
    with duckdb.connect(store.path) as connection:
        connection.execute("CREATE TABLE orders (id INTEGER)")
    assert_refused_untouched(store, "another program's database")


def test_a_file_from_a_newer_release_is_refused_and_kept(store):
    swept(store, lengths=0)
    with duckdb.connect(store.path) as connection:
        connection.execute("INSERT INTO ctxsweep_schema VALUES (99)")
    assert_refused_untouched(store, "newer release.*Upgrade")


def test_a_file_held_by_another_program_says_so_and_works_once_it_is_closed(store):
    swept(store, lengths=0)
    hold = f"import duckdb; c = duckdb.connect({str(store.path)!r}); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", hold], **pipes) as holder:
        holder.stdout.readline()
        assert_refused_untouched(store, "another program has it open")
        holder.communicate(b"\n")
    assert len(list_sweeps(store)) == 1


def test_a_read_only_folder_says_what_to_do(store, monkeypatch):
    def refuse(*arguments, **options):
        raise PermissionError(13, "Permission denied")

    # Permission bits do not bind root, who may be running the tests.
    monkeypatch.setattr("pathlib.Path.mkdir", refuse)
    with pytest.raises(StoreError, match=r"read-only\. Make it writable"):
        swept(store)


def test_a_full_disk_says_so_and_loses_nothing(store, ctxsweep, monkeypatch):
    # Python would store bytecode cut off at the limit, and every later import would fail on it.
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    kept = swept(store, lengths=0)

    def with_no_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    process = start_command("sweep", "--lengths", 10, "--seeds", 1, preexec_fn=with_no_room)
    complaint = process.communicate()[1]
    assert (process.returncode, "Traceback" in complaint) == (2, False)
    assert "the disk is full" in complaint
    assert load_results(store, kept.sweep).rows == kept.rows
    assert ctxsweep("sweep", "--lengths", 10, "--seeds", 1, "--json").json["status"] == "done"


_CREATE_FOR_EVER = """
import itertools, sys
from ctxsweep.sweeps.store.database import Store
for number in itertools.count():
    with Store(f"{sys.argv[1]}/{number}.duckdb").writing():
        print(flush=True)
"""


def test_a_kill_during_creation_never_leaves_a_file_that_cannot_be_used(tmp_path):
    rng = random.Random(0)
    for attempt in range(6):
        folder = tmp_path / str(attempt)
        command = [sys.executable, "-c", _CREATE_FOR_EVER, folder]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            process.stdout.readline()
            time.sleep(rng.uniform(0, 0.05))
            process.kill()
        for sidecar in folder.glob("*.duckdb.d"):
            with Store(sidecar.with_suffix("")).writing() as connection:
                assert schema.version_of(connection) == len(schema.MIGRATIONS)
