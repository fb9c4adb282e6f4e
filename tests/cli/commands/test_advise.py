"""`ctxsweep advise` on real sweeps whose best answer is known by construction."""

import re
from dataclasses import replace
from html import unescape

import pytest

from ctxsweep.logs.trace import Trace
from ctxsweep.runtime.strategies.registry import parse_strategy
from ctxsweep.sweeps.launch import begin
from ctxsweep.sweeps.store.runs import delete_runs
from ctxsweep.sweeps.store.sweeps import update_sweep
from tests.analysis.bill.recordings import CASES
from tests.diagnosed import as_files, late_need
from tests.histories import conversation, exchange
from tests.stored_sweeps import figures, small_plan, swept

NO_CACHE = "flat:input=1,output=1"


def case(name):
    return CASES / f"{name}.jsonl.gz"


def test_without_a_floor_it_weighs_the_stored_runs_and_runs_nothing(store, ctxsweep):
    swept(store, reader="perfect")
    before = store.stamp()
    said, data = ctxsweep("advise", "latest"), ctxsweep("advise", "latest", "--json").json
    assert store.stamp() == before
    assert (data["evidence"], data["advice"]["verdict"]) == ("simulated", "keep_everything")
    assert said.out.startswith("Keep everything") and "import ctxsweep" not in said.out
    assert f"between {data['range']['floor']:,} and" in said.out.partition("Details")[2]


def test_where_forgetting_is_free_the_smallest_budget_wins(store, ctxsweep):
    sweep = swept(store, scenario="support", reader="perfect", lengths=0, seeds=1).sweep
    data = ctxsweep("advise", "latest", "--min-quality", 1, "--price", NO_CACHE, "--json").json
    advice = data["advice"]
    assert advice["confirmed"] and advice["choice"]["quality"] == 1
    assert advice["choice"]["max_tokens"] <= 1.5 * data["range"]["floor"]
    assert advice["baseline"]["cost_difference"]["high"] < 0 < advice["saving_low"]
    assert advice["held_out"]["seeds"] == list(range(5, 20))
    assert f'"{parse_strategy(advice["choice"]["spec"]).spec}"' in advice["snippet"]
    # All its steps share one sweep, and asking about that one leads back to the first.
    search, _ = ctxsweep("list", "--json").json
    assert ctxsweep("advise", search["id"], "--json").json["id"] == sweep.id


def test_traces_are_split_between_the_search_and_its_confirmation(store, ctxsweep):
    traces = [replace(late_need(between=n), name=f"t{n}") for n in (20, 21, 22, 23)]
    swept(store, traces)
    advice = ctxsweep("advise", "latest", "--min-quality", 1, "--price", NO_CACHE, "--json").json
    advice = advice["advice"]
    halves = (advice["searched"]["traces"], advice["held_out"]["traces"])
    assert halves == (["t21", "t23"], ["t20", "t22"])
    assert advice["confirmed"] and advice["choice"]["retention"] == 1
    # Cutting by age alone must lose the value, which is in the oldest result.
    assert advice["choice"]["strategy"] not in ("trimming", "batched", "masking")


def test_one_short_trace_is_kept_whole(store, ctxsweep):
    swept(store, [late_need(between=1)])
    said = " ".join(ctxsweep("advise", "latest", "--min-quality", 1).out.split())
    assert said.startswith("Keep everything") and "Too few conversations" in said
    assert "Evidence: replayed" in said and "import ctxsweep" not in said


@pytest.mark.parametrize(("name", "today"), [("managed", 0.153), ("summarised", 0.194)])
def test_an_agent_that_manages_its_history_is_measured_from_its_own_bill(ctxsweep, name, today):
    replay = ("replay", case(f"already-{name}"), "--strategy=batched", "--max-tokens=4000")
    advice = ctxsweep(*replay, "--json").json["advice"]
    assert advice["today"] == {"cost_usd": pytest.approx(today, abs=0.001), "basis": "recorded"}
    cost = advice["choice"]["cost_with_rereads_usd"]
    assert advice["saving_share"] == pytest.approx(1 - cost / advice["today"]["cost_usd"])
    assert "Remove the summariser or the trimming" in advice["snippet"]
    # Without the agent's own cuts there are no misses: each token is written once, then read.
    whole = advice["baseline"]
    written, output = whole["peak_tokens"], whole["output_tokens"]
    by_hand = (3.75 * written + 0.3 * (whole["input_tokens"] - written) + 15 * output) / 1e6
    assert whole["cost_usd"] == pytest.approx(by_hand, rel=0.05)
    assert re.search(rf"^today .* \${today - 0.0005:.2f}", ctxsweep("show", "latest").out, re.M)
    assert "| `today` |" in ctxsweep("export", "latest", "--format=md").out
    html = unescape(ctxsweep("export", "latest", "--format=html").out)
    assert "<td>today</td>" in html and '"name":"today"' in html


def test_the_saving_from_turning_caching_on_is_shown_apart_and_first(ctxsweep):
    replay = ("replay", case("never-cached"), "--strategy=batched", "--max-tokens=3000", "--json")
    advice = ctxsweep(*replay).json["advice"]
    (lever,) = advice["levers"]
    assert lever["lever"] == "enable_caching"
    assert advice["caching_share"] == pytest.approx(lever["share"], abs=0.01)
    assert 0 < advice["saving_share"] - advice["caching_share"] < 0.05
    assert advice["answer"][0].startswith("Turning caching on would save 77%")
    assert "77 points come from caching" in advice["answer"][3]


def test_a_lever_that_saves_more_than_any_strategy_is_said_first(ctxsweep):
    replay = ("replay", case("clock-in-prompt"), "--strategy=batched", "--max-tokens=3000")
    advice = ctxsweep(*replay, "--json").json["advice"]
    assert [lever["lever"] for lever in advice["levers"]] == ["stable_prefix"]
    assert advice["answer"][0].startswith("Keeping the system prompt and the tools the same")
    assert advice["caching_share"] == 0


def test_the_sample_has_one_confirmed_answer_in_every_command_and_report(ctxsweep):
    advised = ctxsweep("advise", "--sample", "--json")
    advice = advised.json["advice"]
    assert (advice["verdict"], advice["confirmed"], advised.json["cautions"]) == ("use", True, [])
    assert "Provisional answer: " in advised.err and not advised.json["price_guessed"]
    shown = [ctxsweep("show", "latest").out]
    shown += [ctxsweep("export", "latest", f"--format={form}").out for form in ("md", "html")]
    shown += [ctxsweep("advise", "latest").out, ctxsweep("replay", "--sample").out]
    for text in shown:
        assert advice["snippet"].rstrip() in unescape(text)
        words = " ".join(unescape(text).replace("\\$", "$").split())
        assert all(line in words for line in advice["answer"])
    assert f"| `{advice['choice']['series']}` |" in shown[1]

    # These runs are stored by now, so this is also the place to check the defaults of `replay`.
    replayed = ctxsweep("replay", "--sample", "--json").json
    assert replayed["advice"]["verdict"] == "use"
    baseline, *rows = replayed["rows"]
    assert {row["strategy"] for row in rows} == {"trimming", "batched", "workset"}
    budgets = {row["max_tokens"] for row in rows}
    assert len(budgets) == 3 and max(budgets) < baseline["peak_tokens"] < 24 * min(budgets)
    assert all(row["sound"] for row in rows)


def test_a_report_offers_no_code_for_what_costs_more_than_keeping_everything(ctxsweep):
    ctxsweep("replay", "--sample", "--strategy=trimming", "--max-tokens=24k")
    report = ctxsweep("export", "latest", "--format=md").out
    assert "Keep everything" in report and "import ctxsweep" not in report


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
    short = {"items": 4, "subtopics": 2}
    sweep = swept(store, strategies="selective", lengths=0, options=short, price="gpt-4o").sweep
    with store.writing() as connection:
        delete_runs(connection, [3, 4])
    update_sweep(store, sweep.id, status="cancelled")
    data = ctxsweep("advise", "latest", "--min-quality", 0, "--json").json
    assert data["status"] == "cancelled"
    assert {row["runs"] for row in data["advice"]["rows"]} == {5}


def test_a_sweep_with_no_finished_baseline_is_refused(store, ctxsweep):
    runner = begin(store, small_plan())
    runner.interrupt()
    runner.run()
    assert "no run of the baseline has finished" in ctxsweep("advise", "latest").err


def test_one_trace_gives_a_saving_but_no_interval(store, ctxsweep):
    swept(store, [late_need(between=12)], price=NO_CACHE)
    advice = ctxsweep("advise", "latest", "--min-quality=0", "--json").json["advice"]
    assert advice["verdict"] == "no_clear_winner" and advice["pays_from_length"] is None
    assert advice["saving_share"] > 0 and advice["saving_low"] is None


def test_logs_go_to_a_recommendation_and_its_code_in_one_command(ctxsweep, tmp_path):
    logs = as_files(tmp_path, late_need(between=20), late_need(between=21))
    data = ctxsweep("advise", "--logs", *logs, "--price", NO_CACHE, "--json").json
    advice, spec = data["advice"], data["advice"]["choice"]["spec"]
    assert (advice["min_quality"], advice["ranked_by"]) == (0.95, "cost_with_rereads_usd")
    assert spec in advice["snippet"] and f"--strategy {spec}" in advice["evaluate"]
    assert [caution.split(":")[0] for caution in data["cautions"]] == [
        "Too few conversations to be sure",
        "Too little reuse to tell what is forgotten",
    ]
    stored = ctxsweep("list", "--json").json
    said = ctxsweep("advise", "--logs", *logs, "--price", NO_CACHE).out
    parts = [advice["headline"], advice["snippet"], advice["evaluate"], "Budgets between"]
    assert [said.index(part) for part in parts] == sorted(map(said.index, parts))
    assert [sweep["id"] for sweep in ctxsweep("list", "--json").json] == [s["id"] for s in stored]
    replayed = ctxsweep("replay", *logs, "--strategy", spec, "--price", NO_CACHE, "--json").json
    assert figures([advice["overall"]]) == figures(replayed["rows"][1:])


def test_logs_with_nothing_to_forget_get_told_what_to_bring(ctxsweep, tmp_path):
    logs = as_files(tmp_path, Trace("", conversation(exchange("a"), exchange("b"))))
    outcome = ctxsweep("advise", "--logs", *logs)
    assert outcome.code == 0 and "Bring longer conversations" in " ".join(outcome.out.split())
    assert "Use " not in outcome.out


@pytest.mark.parametrize("arguments", [[], ["latest", "--sample"]])
def test_it_takes_a_sweep_or_logs(ctxsweep, arguments):
    assert "either a stored SWEEP" in ctxsweep("advise", *arguments).err


def test_a_failed_floor_names_the_measure_and_the_traces_that_lost_most(ctxsweep, tmp_path):
    logs = as_files(tmp_path, late_need(between=1), late_need(between=20))
    replay = ("replay", *logs, "--strategy=window:size=6")
    outcome = ctxsweep(*replay, "--max-rereads=0", "--fail-under=0.9")
    assert outcome.code == 1
    assert "window:size=6: retention 0.500 is under 0.9; worst in 1.json (0.000)" in outcome.err
    assert "rereads_per_100_turns" in outcome.err and "0.json (" not in outcome.err
    assert ctxsweep(*replay, "--max-rereads=50").code == 0
