import pytest

from ctxsweep.analysis.advice.recommendation import recommend
from ctxsweep.logs.read import read_paths
from ctxsweep.logs.trace import Call, Trace
from ctxsweep.report.headline import headline, recorded_against_modelled
from ctxsweep.runs.measures.measure import COST, RECORDED_COST
from tests.analysis.advice.worlds import Logs
from tests.histories import CASES, conversation, exchange
from tests.stored_sweeps import swept

MESSAGES = conversation(*(exchange(f"c{n}", "word " * 1600) for n in range(4)))


def log(turns):
    """A log of a Claude agent that never asked for caching."""
    calls = {
        2 + 2 * n: Call(None, None, 1500 + 2040 * n, 0, 0, output_tokens=30) for n in range(turns)
    }
    return Trace("log", MESSAGES, model="claude-sonnet-4-5", calls=calls)


def test_a_log_that_never_cached_is_not_charged_for_cache_writes(store):
    results = swept(store, [log(4)], strategies=())
    (row,) = results.rows
    assert row[COST] == pytest.approx(row[RECORDED_COST], rel=0.01)
    assert "modelled like every strategy" in recorded_against_modelled(results.runs)


def test_a_bill_for_some_of_the_calls_is_not_set_beside_the_whole(store):
    sentence = recorded_against_modelled(swept(store, [log(1)], strategies=()).runs)
    assert "only 1 of 4 calls" in sentence
    assert "modelled" not in sentence


def test_a_headline_with_no_retention_says_why_in_one_sentence(store):
    sentence = headline(swept(store, [log(4)]).runs, "trimming:max_tokens=1500")
    assert (
        "no measurable retention, since no tool call reuses an earlier value. It sends" in sentence
    )


def test_an_agent_that_already_summarises_is_also_told_the_change_from_today(store):
    traces = read_paths([CASES / "bills/already-summarised.jsonl.gz"]).traces
    runs = swept(store, traces, strategies=("batched",), max_tokens=16_000).runs
    sentence = headline(runs, "batched:max_tokens=16000")
    assert "than the baseline and costs" in sentence and "% less. That is" in sentence
    assert sentence.endswith("% more than the agent pays today.")


def test_where_the_bill_differs_from_the_baseline_the_headline_has_the_saving_of_the_advice():
    series = "batched:max_tokens=24000"

    def runs_of_an_agent_that_pays(dollars):
        today = {"today_cost_usd": dollars, "today_recorded_share": 1}
        return Logs(lambda run: run["spec"] == "baseline" and today, [series]).runs

    runs = runs_of_an_agent_that_pays(48_000)
    assert recommend(runs).saving.mean == 0.5
    assert headline(runs, series).endswith("52% less. That is 50% less than the agent pays today.")
    assert headline(runs_of_an_agent_that_pays(50_000), series).endswith("costs 52% less.")
