from dataclasses import replace

import pytest

from ctxsweep.analysis.results import load_results
from ctxsweep.logs.sample import sample_trace
from ctxsweep.runs.work import run_offline
from ctxsweep.runtime.errors import InputError
from ctxsweep.sweeps.launch import begin
from ctxsweep.sweeps.store.runs import load_run, save_runs
from ctxsweep.sweeps.store.sweeps import (
    delete_sweep,
    find_by_digest,
    find_sweep,
    list_sweeps,
    update_sweep,
)
from tests.stored_sweeps import small_plan, swept


def count(store, table):
    with store.reading() as connection:
        return connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


@pytest.fixture
def result():
    return run_offline(list(small_plan().jobs())[-1])


@pytest.fixture
def sweep_id(store):
    return begin(store, small_plan()).sweep.id


def test_a_run_comes_back_whole(store, sweep_id, result):
    result.reason = "'); DROP TABLE runs; --"
    save_runs(store, sweep_id, [result])
    loaded = load_run(store, result.key)
    assert replace(loaded, params=None) == replace(result, params=None)
    assert loaded.params["code"].keys() >= {"source", "langgraph", "langchain-core"}


def test_a_measured_run_is_stored_once_and_a_failed_one_is_replaced(store, sweep_id, result):
    save_runs(store, sweep_id, [replace(result, ending="error", reason="half a pair: \ud83d")])
    save_runs(store, sweep_id, [result])
    save_runs(store, sweep_id, [replace(result, quality=0.0)])
    assert load_run(store, result.key).quality == result.quality > 0
    assert (count(store, "runs"), count(store, "turns")) == (1, len(result.turns))


def test_deleting_a_sweep_spares_what_another_shares_and_leaves_nothing_else(store):
    first, second = swept(store), swept(store, max_tokens=900)
    replay = swept(store, [sample_trace()])
    delete_sweep(store, first.sweep.id)
    assert load_results(store, second.sweep).rows == second.rows
    assert count(store, "runs") == 8 + 2
    for results in (second, replay):
        delete_sweep(store, results.sweep.id)
    assert [count(store, table) for table in ("runs", "turns", "items", "blobs")] == [0] * 4


def test_a_running_sweep_cannot_be_deleted(store):
    runner = begin(store, small_plan())
    with pytest.raises(InputError, match="is running"):
        delete_sweep(store, runner.sweep.id)


def test_sweeps_are_found_by_id_name_or_start_and_listed_for_whom_they_are(store):
    mine = begin(store, small_plan(), name="first")
    theirs = begin(store, small_plan(), owner="token")
    for reference in (mine.sweep.id, "first", mine.sweep.id[:8]):
        assert find_sweep(store, reference).id == mine.sweep.id
    assert [sweep.id for sweep in list_sweeps(store, "token")] == [theirs.sweep.id]
    update_sweep(store, mine.sweep.id, published=True)
    assert [sweep.id for sweep in list_sweeps(store, "other")] == [mine.sweep.id]


def test_a_published_sweep_stands_in_for_a_visitors_own_only_once_it_is_whole(store):
    runner = begin(store, small_plan(lengths=0, seeds=1))
    update_sweep(store, runner.sweep.id, published=True)
    assert find_by_digest(store, runner.plan.digest, "token") == []
    runner.run()
    assert find_by_digest(store, runner.plan.digest, "token")[0].id == runner.sweep.id
