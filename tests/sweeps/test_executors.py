import subprocess
import sys

import pytest

from ctxsweep.analysis.results import load_results
from ctxsweep.sweeps.launch import begin
from ctxsweep.sweeps.store.database import Store
from tests.servers import free_port
from tests.stored_sweeps import figures, small_plan, swept

SHORT_REPORT = {"subtopics": 2, "items": 4, "document_tokens": 60}
GRID = {"lengths": (0, 1), "seeds": 8, "max_tokens": 400, "options": SHORT_REPORT}


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler and two worker processes, on loopback."""
    port, quiet = free_port(), {"stderr": subprocess.DEVNULL, "cwd": tmp_path}
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    dask, address = [sys.executable, "-m", "dask"], f"tcp://127.0.0.1:{port}"
    scheduler = subprocess.Popen([*dask, "scheduler", "--port", str(port), *local], **quiet)
    worker = [*dask, "worker", address, "--nthreads", "1", "--no-nanny", *local]
    workers = [subprocess.Popen(worker, **quiet) for _ in range(2)]
    try:
        from distributed import Client

        with Client(address, timeout=90, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=90)
        yield address, workers
    finally:
        for process in (scheduler, *workers):
            process.kill()
            process.wait()


def test_dask_gives_the_local_figures_although_a_worker_is_killed(
    store, tmp_path, cluster, monkeypatch
):
    address, workers = cluster
    monkeypatch.setattr("ctxsweep.sweeps.runner.SAVE_SECONDS", 0)
    killed_at = []

    def kill_one_midway(progress):
        if progress.finished >= 6 and not killed_at:
            killed_at.append(progress.finished)
            workers[0].kill()

    sweep = begin(store, small_plan(**GRID)).run(scheduler=address, on_progress=kill_one_midway)
    local = swept(Store(tmp_path / "local.duckdb"), **GRID)
    assert killed_at[0] < sweep.planned - 8
    assert sweep.status == "done"
    assert figures(load_results(store, sweep).rows) == figures(local.rows)


def test_a_scheduler_that_does_not_answer_is_bad_input(ctxsweep, store, monkeypatch):
    monkeypatch.setattr("ctxsweep.sweeps.executors._SCHEDULER_SECONDS", 0.3)
    outcome = ctxsweep("sweep", "--scheduler", f"tcp://127.0.0.1:{free_port()}")
    assert outcome.code == 2
    assert "no Dask scheduler" in outcome.err
    assert not store.path.exists()
