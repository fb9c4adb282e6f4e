"""Real processes, really killed."""

import json
import os
import signal
import threading
from contextlib import suppress

import psutil
import pytest

from ctxsweep.analysis.results import load_results
from ctxsweep.sweeps.store.database import Store
from ctxsweep.sweeps.store.runs import run_records
from ctxsweep.sweeps.store.sweeps import list_sweeps
from ctxsweep.sweeps.workers import Workers
from tests.stored_sweeps import figures, start_command, swept, wait_until

GRID = ("--lengths", 4, "--seeds", 5, "--json")

# It holds the later runs back until the test lets them go, however quick the machine is.
_GATED = """
import os, pathlib, time

def gated(messages):
    gate = pathlib.Path(__file__).with_name("gate")
    while len(messages) == 2 and gate.with_name("closed").exists() and not gate.exists():
        time.sleep(0.02)
    return messages

def crashing(messages):
    os._exit(9)
"""


@pytest.fixture
def code(tmp_path):
    (tmp_path / "own.py").write_text(_GATED)
    return tmp_path / "own.py"


def stored(store):
    return run_records(store, [sweep.id for sweep in list_sweeps(store)])


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize("how", ["kill -9", "ctrl-c"])
def test_a_stopped_sweep_leaves_no_worker_and_resumes_to_the_same_figures(
    store, code, ctxsweep, how
):
    code.with_name("closed").touch()
    flags = ("--strategy", f"{code}:gated", "--workers", 2)
    process = start_command("sweep", *GRID, *flags, start_new_session=True)
    finished = wait_until(lambda: stored(store))
    workers = psutil.Process(process.pid).children(recursive=True)
    assert len(workers) >= 2
    if how == "kill -9":
        process.kill()
    else:
        os.killpg(process.pid, signal.SIGINT)
    complaint = process.communicate(timeout=60)[1]
    wait_until(lambda: all(map(is_gone, workers)), 20)
    if how == "ctrl-c":
        assert (process.returncode, "Traceback" in complaint) == (130, False), complaint
        assert "ctxsweep resume" in complaint

    assert [sweep["status"] for sweep in ctxsweep("list", "--json").json] == ["interrupted"]
    code.with_name("gate").touch()
    resumed = ctxsweep("resume", "latest", "--json").json
    assert all(run in stored(store) for run in finished)
    unbroken = ctxsweep("sweep", *GRID, *flags[:2], "--db", code.with_name("other.duckdb")).json
    assert resumed["status"] == "done"
    assert figures(resumed["rows"]) == figures(unbroken["rows"])


def test_a_strategy_that_takes_its_worker_down_fails_only_its_own_runs(code, ctxsweep, monkeypatch):
    # With one process in the pool, the last run is sure to be in flight when it dies.
    workers = Workers(1)
    monkeypatch.setattr("ctxsweep.sweeps.executors.shared_workers", lambda count: workers)
    flags = ("--lengths", 0, "--seeds", 1, "--workers", 2, "--json")
    outcome = ctxsweep("sweep", *flags, "--strategy", f"{code}:crashing", "--strategy", "window")
    workers.stop()
    rows = json.loads(outcome.out)["rows"]
    assert [row["endings"] for row in rows] == [{"done": 1}, {"failed": 1}, {"done": 1}]
    assert rows[1]["reasons"] == ["the worker process died while running it"]


def test_two_commands_and_ten_busy_sessions_share_one_file(store, tmp_path):
    commands = [start_command("sweep", *GRID, "--max-tokens", n) for n in (900, 1200)]
    faults, commands_write = [], threading.Event()

    def session(number):
        try:
            own = swept(Store(store.path), max_tokens=900 + 100 * number, lengths=4, seeds=1)
            commands_write.wait(90)
            while any(command.poll() is None for command in commands):
                assert load_results(store, own.sweep).rows == own.rows
                threading.Event().wait(0.3)
        except Exception as error:
            faults.append(error)

    threads = [threading.Thread(target=session, args=(number,)) for number in range(10)]
    for thread in threads:
        thread.start()
    # The commands spend their first seconds on imports, and do not touch the file meanwhile.
    wait_until(lambda: any(sweep.planned == 20 for sweep in list_sweeps(store)))
    commands_write.set()
    outputs = [command.communicate()[0] for command in commands]
    for thread in threads:
        thread.join()
    assert faults == []
    assert [json.loads(output)["finished"] for output in outputs] == [20, 20]
    with store.reading() as connection:
        counts = connection.execute(
            "SELECT count(*), count(DISTINCT key),"
            " (SELECT count(DISTINCT run_key) FROM sweep_runs),"
            " (SELECT count(DISTINCT run_id) FROM turns) FROM runs"
        ).fetchone()
    assert counts == (15 + 10 + 8,) * 4
