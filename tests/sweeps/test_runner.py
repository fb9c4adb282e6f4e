from dataclasses import replace

import pytest

from ctxsweep.analysis.results import load_results
from ctxsweep.logs.sample import sample_trace
from ctxsweep.runs.measures.measure import COST
from ctxsweep.runs.spec import SimulationSpec
from ctxsweep.runs.work import run_offline
from ctxsweep.runtime.errors import InputError
from ctxsweep.sweeps import launch
from ctxsweep.sweeps.launch import begin, replan, resume
from ctxsweep.sweeps.runner import cancel
from ctxsweep.sweeps.store.database import Store
from ctxsweep.sweeps.store.sweeps import find_sweep
from tests.stored_sweeps import figures, small_plan, swept, wait_until


@pytest.fixture
def done_jobs(monkeypatch):
    jobs = []

    def counted(job):
        jobs.append(job)
        return run_offline(job)

    monkeypatch.setattr("ctxsweep.sweeps.runner.run_offline", counted)
    return jobs


def test_the_same_spec_gives_the_same_figures(store, tmp_path):
    assert figures(swept(store).rows) == figures(swept(Store(tmp_path / "other.duckdb")).rows)


def test_stored_runs_are_reused(store, done_jobs):
    first = swept(store)
    swept(store, max_tokens=900)
    again = swept(store)
    assert len(done_jobs) == 8 + 4
    assert again.rows == first.rows


def test_prices_are_applied_on_reading(store, done_jobs):
    results = swept(store, price="gpt-4o")
    doubled = load_results(store, results.sweep, "gpt-4o:input=5,output=20")
    assert doubled.rows[0][COST] == pytest.approx(2 * results.rows[0][COST])
    assert len(done_jobs) == 8


@pytest.mark.parametrize("traces", [[], [sample_trace()]], ids=["scenario", "replay"])
def test_a_cancelled_sweep_resumes_to_the_same_figures(store, tmp_path, monkeypatch, traces):
    monkeypatch.setattr("ctxsweep.sweeps.runner.SAVE_SECONDS", 0)
    runner = begin(store, small_plan(traces))
    sweep = runner.run(on_progress=lambda done: done.finished and cancel(store, runner.sweep.id))
    assert (find_sweep(store, sweep.id).status, len(load_results(store, sweep).runs)) == (
        "cancelled",
        1,
    )
    finished = resume(store, sweep, replan(store, sweep)).run()
    unbroken = swept(Store(tmp_path / "other.duckdb"), traces)
    assert finished.status == "done"
    assert figures(load_results(store, finished).rows) == figures(unbroken.rows)


def test_a_sweep_has_one_runner_at_a_time(store):
    runner = begin(store, small_plan())
    assert find_sweep(store, runner.sweep.id).status == "running"
    with pytest.raises(InputError, match="already running"):
        resume(store, runner.sweep, runner.plan)
    launch.start(runner)
    wait_until(lambda: launch.running(runner.sweep.id) is None)
    assert find_sweep(store, runner.sweep.id).status == "done"
    assert runner.progress.seconds_left == 0


def test_a_strategy_edited_during_its_sweep_does_not_fill_the_old_keys(store, tmp_path):
    code = tmp_path / "own.py"
    code.write_text("def own(messages):\n    return messages\n")
    runner = begin(store, small_plan(strategies=f"{code}:own", lengths=0, seeds=1))
    code.write_text("def own(messages):\n    return messages[:2] + messages[2:][-2:]\n")
    row = load_results(store, runner.run()).rows[1]
    assert (row.endings, list(row.reasons)) == (
        {"failed": 1},
        ["the source of own changed during the sweep"],
    )


def test_an_imported_live_sweep_is_not_resumed(store):
    sweep = swept(store, lengths=0, seeds=1).sweep
    imported = replace(sweep, imported=True, spec=SimulationSpec(live={"model": "gpt-4o"}))
    with pytest.raises(InputError, match="imported live sweep"):
        resume(store, imported, replan(store, sweep))
