"""`ctxsweep advise` on real sweeps whose best answer is known by construction."""

import json
from dataclasses import replace

import pytest

from ctxsweep.logs.trace import Trace
from ctxsweep.runtime.history.messages import to_openai
from ctxsweep.runtime.strategies.registry import parse_strategy
from ctxsweep.sweeps.launch import begin
from ctxsweep.sweeps.store.runs import delete_runs
from ctxsweep.sweeps.store.sweeps import update_sweep
from tests.diagnosed import late_need
from tests.histories import conversation, exchange
from tests.stored_sweeps import figures, small_plan, swept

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
    sweep = swept(
        store, strategies="selective", lengths=0, options={"items": 4}, price="gpt-4o"
    ).sweep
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


def test_one_trace_says_nothing_of_where_a_strategy_starts_to_pay(store, ctxsweep):
    swept(store, [late_need(between=12)], price=NO_CACHE)
    advice = ctxsweep("advise", "latest", "--min-quality=0", "--json").json["advice"]
    assert advice["verdict"] == "use" and advice["pays_from_length"] is None
    assert "pays on all" not in " ".join(advice["reasons"])


def written(folder, *traces):
    for number, trace in enumerate(traces):
        (folder / f"{number}.json").write_text(json.dumps([*map(to_openai, trace.messages)]))
    return [folder / f"{number}.json" for number in range(len(traces))]


def test_logs_go_to_a_recommendation_and_its_code_in_one_command(ctxsweep, tmp_path):
    logs = written(tmp_path, late_need(between=20), late_need(between=21))
    data = ctxsweep("advise", "--logs", *logs, "--price", NO_CACHE, "--json").json
    advice, spec = data["advice"], data["advice"]["choice"]["spec"]
    assert (advice["min_quality"], advice["ranked_by"]) == (0.95, "cost_with_rereads_usd")
    assert spec in advice["snippet"] and f"--strategy {spec}" in advice["evaluate"]
    assert [caution.split(":")[0] for caution in data["cautions"]] == [
        "Too few traces to tell",
        "Too few needs to tell what is forgotten",
    ]
    stored = ctxsweep("list", "--json").json
    said = ctxsweep("advise", "--logs", *logs, "--price", NO_CACHE).out
    assert said.rstrip().endswith(advice["evaluate"]) and "No floor was given" in said
    assert [sweep["id"] for sweep in ctxsweep("list", "--json").json] == [s["id"] for s in stored]
    replayed = ctxsweep("replay", *logs, "--strategy", spec, "--price", NO_CACHE, "--json").json
    assert figures([advice["overall"]]) == figures(replayed["rows"][1:])


def test_logs_with_nothing_to_forget_get_the_range_and_what_to_bring(ctxsweep, tmp_path):
    logs = written(tmp_path, Trace("", conversation(exchange("a"), exchange("b"))))
    outcome = ctxsweep("advise", "--logs", *logs)
    assert outcome.code == 0 and "Bring longer conversations" in " ".join(outcome.out.split())
    assert "--min-quality" not in outcome.out


@pytest.mark.parametrize("arguments", [[], ["latest", "--sample"]])
def test_it_takes_a_sweep_or_logs(ctxsweep, arguments):
    assert "either a stored SWEEP" in ctxsweep("advise", *arguments).err


def test_a_failed_floor_names_the_measure_and_the_traces_that_lost_most(ctxsweep, tmp_path):
    logs = written(tmp_path, late_need(between=1), late_need(between=20))
    replay = ("replay", *logs, "--strategy=window:size=6")
    outcome = ctxsweep(*replay, "--max-rereads=0", "--fail-under=0.9")
    assert outcome.code == 1
    assert "window:size=6: retention 0.500 is under 0.9; most in 1.json (0.000)" in outcome.err
    assert "rereads_per_100_turns" in outcome.err and "0.json (" not in outcome.err
    assert ctxsweep(*replay, "--max-rereads=50").code == 0
