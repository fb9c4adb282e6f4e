"""`ctxsweep advise` on real sweeps whose best answer is known by construction."""

from dataclasses import replace

import pytest

from ctxsweep.store.runs import delete_runs
from ctxsweep.store.sweeps import update_sweep
from ctxsweep.strategies.registry import parse_strategy
from ctxsweep.sweep.launch import begin
from ctxsweep.traces.trace import Trace
from tests.diagnosed import late_need
from tests.histories import conversation, exchange
from tests.sweeps import small_plan, swept

NO_CACHE = "flat:input=1,output=1"


def test_without_a_floor_it_gives_the_range_and_runs_nothing(store, ctxsweep):
    swept(store)
    before = store.stamp()
    said, data = ctxsweep("advise", "latest"), ctxsweep("advise", "latest", "--json").json
    assert store.stamp() == before
    assert (data["evidence"], data["advice"]) == ("simulated", None)
    assert f"between {data['range']['floor']:,} and" in said.out and "simulated" in said.out


def test_where_forgetting_is_free_the_smallest_budget_wins(store, ctxsweep):
    sweep = swept(store, scenario="support", reader="perfect", lengths=4, seeds=1).sweep
    data = ctxsweep("advise", "latest", "--min-quality", 1, "--price", NO_CACHE, "--json").json
    advice = data["advice"]
    assert advice["confirmed"] and advice["choice"]["quality"] == 1
    assert advice["choice"]["max_tokens"] <= 1.5 * data["range"]["floor"]
    assert advice["baseline"]["cost_difference"]["high"] < 0
    assert (advice["searched"]["seeds"], advice["held_out"]["seeds"]) == ([0], list(range(1, 21)))
    assert f'"{parse_strategy(advice["choice"]["spec"]).spec}"' in advice["snippet"]
    # All its steps share one sweep, and asking about that one leads back to the first.
    assert len(ctxsweep("list", "--json").json) == 2
    assert ctxsweep("advise", "latest", "--json").json["id"] == sweep.id


def test_traces_are_split_between_the_search_and_its_confirmation(store, ctxsweep):
    traces = [replace(late_need(between=n), name=f"t{n}") for n in (20, 21, 22, 23)]
    swept(store, traces)
    advice = ctxsweep("advise", "latest", "--min-quality", 1, "--price", NO_CACHE, "--json").json
    advice = advice["advice"]
    assert (advice["searched"]["traces"], advice["held_out"]["traces"]) == (
        ["t23", "t21"],
        ["t22", "t20"],
    )
    assert advice["confirmed"] and advice["choice"]["retention"] == 1
    assert advice["pays_from_length"] < advice["baseline"]["peak_tokens"]
    # Cutting by age alone must lose the value, which is in the oldest result.
    assert advice["choice"]["strategy"] not in ("trimming", "batched", "masking")


def test_one_short_trace_is_kept_whole_and_leaves_nothing_to_hold_out(store, ctxsweep):
    swept(store, [late_need(between=1)])
    said = " ".join(ctxsweep("advise", "latest", "--min-quality", 1).out.split())
    assert "Keep everything" in said and "there was no trace to hold out" in said
    assert "Evidence: replayed" in said and "import ctxsweep" not in said


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nowhere"], "no sweep 'nowhere'"),
        (["latest", "--min-quality", "90"], "from 0 to 1"),
        (["latest", "--price", "no-such-model"], "no price is known"),
        (["latest", "--min-quality", "0.9"], "retention is not measurable"),
    ],
)
def test_bad_input_gets_one_message(store, ctxsweep, arguments, cause):
    swept(store, [Trace("no needs", conversation(exchange("a"), exchange("b")))])
    outcome = ctxsweep("advise", *arguments)
    assert (outcome.code, outcome.out) == (2, "") and cause in outcome.err


def test_an_unfinished_sweep_is_searched_on_whole_sets_of_seeds(store, ctxsweep):
    sweep = swept(store, strategies="selective", lengths=0, options={"items": 4}).sweep
    with store.writing() as connection:
        delete_runs(connection, [3, 4])
    update_sweep(store, sweep.id, status="cancelled")
    data = ctxsweep("advise", "latest", "--min-quality", 0, "--json").json
    assert data["status"] == "cancelled"
    assert {row["runs"] for row in data["advice"]["rows"]} == {2}
    assert "selective" in [row["spec"] for row in data["advice"]["rows"]]


def test_a_sweep_with_no_finished_baseline_is_refused(store, ctxsweep):
    runner = begin(store, small_plan())
    runner.interrupt()
    runner.run()
    assert "no run of the baseline has finished" in ctxsweep("advise", "latest").err


def test_one_trace_says_nothing_of_where_a_strategy_starts_to_pay(ctxsweep):
    ctxsweep("replay", "--sample", "--strategy=batched")
    advice = ctxsweep("advise", "latest", "--min-quality=0.1", "--json").json["advice"]
    assert advice["verdict"] == "use" and advice["pays_from_length"] is None
    assert "pays on all" not in " ".join(advice["reasons"])
