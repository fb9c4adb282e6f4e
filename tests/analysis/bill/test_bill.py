"""Totals, parts, causes and tools, on logs whose bills are known."""

from dataclasses import replace
from pathlib import Path

import pytest
from pytest import approx

from ctxsweep.analysis.bill.bill import bill_of, conversation_bill
from ctxsweep.logs.read import read_paths
from ctxsweep.logs.trace import Call, Trace
from ctxsweep.pricing.price_list import PriceList
from ctxsweep.report.bill.sentences import notes
from ctxsweep.runs.measures.measure import COST
from ctxsweep.sweeps.store.database import Store
from tests.analysis.bill.recordings import CASES, START, case_bill, record, tool
from tests.histories import conversation, exchange
from tests.stored_sweeps import swept

LONG_CODING = Path(__file__).parents[4] / "shared" / "traces" / "pi" / "long-coding.jsonl"


def causes(bill):
    return [(misses.cause, misses.calls) for misses in bill.misses]


@pytest.mark.parametrize(
    ("name", "calls", "usd", "misses"),
    [
        ("plain", 40, 0.1499, []),
        ("clock-in-prompt", 40, 0.8148, [("system_prompt_changed", 38)]),
        ("never-cached", 40, 0.6559, [("not_cached", 38)]),
        ("long-pauses", 40, 0.2896, [("expired", 8)]),
        ("already-managed", 240, 0.9176, [("history_edited", 24)]),
        ("already-summarised", 282, 1.1631, [("history_edited", 42)]),
        ("old-price", 1, 1.04, []),
        ("flex-tier", 1, 0.1325, []),
        ("fast-mode", 1, 1.05, []),
        ("compaction-step", 1, 0.975, []),
        ("thinking-in-total", 1, 0.101, []),
    ],
)
def test_a_known_bill(name, calls, usd, misses):
    bill = case_bill(name)
    assert (len(bill.calls), bill.basis, causes(bill)) == (calls, "recorded", misses)
    assert bill.total_usd == approx(usd, abs=5e-5)
    assert sum(bill.parts.values()) == approx(bill.total_usd)
    assert sum(m.usd for m in bill.misses) == approx(bill.parts["cache_misses"])


@pytest.mark.skipif(not LONG_CODING.exists(), reason="the recorded traces are not here")
def test_the_parts_of_a_long_session_match_an_independent_script():
    bill = bill_of(read_paths([LONG_CODING]).traces, PriceList())
    assert bill.total_usd == approx(30.33, abs=0.005)
    expected = [0.22, 13.98, 14.21, 0.67, 1.25]
    assert list(bill.parts.values()) == approx(expected, abs=0.005)


def trace_of(*calls, model="claude-sonnet-4-5"):
    messages = conversation(*(exchange(f"c{n}", "jar " * 50) for n in range(len(calls))))
    replies = [index for index, message in enumerate(messages) if message.type == "ai"]
    return Trace(
        "log",
        messages[: replies[len(calls) - 1] + 1],
        model=model,
        calls=dict(zip(replies, calls, strict=False)),
    )


def test_the_parts_follow_their_definitions():
    trace = trace_of(
        Call(START, None, 2000, 0, 2000, 100),
        Call(START, None, 5000, 2000, 3000, 100),
        Call(START, None, 6000, 1000, 5000, 100),
    )
    parts = conversation_bill(trace, PriceList()).parts
    per_million = [4000 * 0.3, 3000 * 0.3, 4000 * 3.45, 6000 * 3.75, 300 * 15]
    assert [usd * 1e6 for usd in parts.values()] == approx(per_million)


def test_a_model_without_a_cache_has_no_misses():
    calls = [Call(START, None, tokens, output_tokens=100) for tokens in (2000, 3000, 4000)]
    bill = bill_of([trace_of(*calls, model="gpt-4")], PriceList())
    assert (bill.misses, bill.parts["history"]) == ([], approx(1000 * 30 / 1e6))


def test_a_miss_that_the_log_cannot_explain_is_unknown():
    trace = trace_of(
        Call(START, None, 2000, 0, 2000, 100), Call(START + 9, None, 3000, 0, 3000, 100)
    )
    assert causes(bill_of([trace], PriceList())) == [("unknown", 1)]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"tools": lambda turn: [tool("look", 5 + turn // 6)]}, ("tools_changed", 1)),
        ({"model": lambda turn: f"claude-sonnet-4-{5 + turn // 6}"}, ("model_changed", 1)),
        ({"pause": lambda turn: 4000 if turn == 5 else 900, "ttl": "1h"}, ("expired", 1)),
        ({"pause": lambda turn: 900, "ttl": None}, ("not_cached", 11)),
    ],
)
def test_each_miss_has_one_cause(options, expected):
    assert causes(record(**options).bill()) == [expected]


def test_a_changed_prompt_shows_where_it_changed():
    difference = case_bill("clock-in-prompt").misses[0].difference
    assert "The time is" in difference.before
    assert difference.before != difference.after


def test_a_tool_costs_what_its_results_added_to_the_bill():
    long, short = record(result_words=400), record(result_words=0)
    (cost,) = long.bill().tools
    assert (cost.tool, cost.calls) == ("look", 11)
    assert cost.tokens == approx(11 * 600, rel=0.1)
    assert cost.usd == approx(long.usd - short.usd, rel=0.1)


@pytest.mark.parametrize(
    "options",
    [{}, {"system": lambda turn: f"It is {turn}. "}, {"pause": lambda turn: 200 * (turn % 3)}],
    ids=["plain", "clock", "pauses"],
)
def test_logs_without_usage_are_estimated_by_the_cache_rules(options):
    recording = record(**options, with_usage=False)
    bill = recording.bill()
    assert (bill.basis, bill.total_usd) == ("estimated", approx(recording.usd, rel=0.15))
    assert causes(bill) == causes(record(**options).bill())


def test_logs_with_and_without_usage_are_mixed():
    assert (record(3) + record(3, task="Dust.", with_usage=False)).bill().basis == "mixed"


def test_the_logs_own_cost_stands_unless_a_price_is_chosen():
    trace = trace_of(Call(START, None, 2000, 0, 0, 100, cost_usd=0.5))
    assert sum(conversation_bill(trace, PriceList()).parts.values()) == approx(0.5)
    assert conversation_bill(trace, PriceList("x:input=1,output=10")).usd == approx(0.003)


def test_a_chosen_price_applies_to_side_calls_too():
    usd = case_bill("already-summarised", "claude-haiku-4-5").total_usd
    assert usd == approx(1.1631 / 3, abs=5e-5)


def test_an_undated_call_is_priced_at_the_given_date():
    (trace,) = read_paths([CASES / "old-price.jsonl"]).traces
    undated = replace(trace, calls={i: replace(c, timestamp=None) for i, c in trace.calls.items()})
    costs = [conversation_bill(undated, PriceList(date=date)).usd for date in (1.746e9, START)]
    assert costs == approx([1.04, 0.208])


def test_an_unknown_model_is_reported_as_a_guess():
    trace = trace_of(Call(START, "ours", 2000, 0, 0, 100), model="ours")
    assert bill_of([trace], PriceList(default="gpt-5.4")).guessed_prices == {"ours": "gpt-5.4"}
    assert bill_of([trace], PriceList("gpt-5.4")).guessed_prices == {}


@pytest.mark.parametrize(
    ("model", "read", "misses"),
    [
        ("claude-sonnet-4-5", 1997, []),
        ("claude-sonnet-4-5", 1900, [("unknown", 1)]),
        ("gpt-5.4", 1920, []),
        ("gpt-5.4", 1792, [("unknown", 1)]),
    ],
)
def test_the_end_of_a_prompt_that_no_cache_holds_is_not_a_miss(model, read, misses):
    calls = Call(START, None, 2000, 0, None, 1), Call(START + 9, None, 3000, read, None, 1)
    bill = bill_of([trace_of(*calls, model=model)], PriceList())
    assert causes(bill) == misses
    listed = sum(m.usd for m in bill.misses)
    assert listed + bill.uncached_ends_usd == approx(bill.parts["cache_misses"])


def without_cache_counts(model):
    sizes = range(20_000, 20_400, 100)
    return trace_of(*(Call(START, None, size, output_tokens=10) for size in sizes), model=model)


def test_a_log_without_cache_counts_is_not_billed_as_if_every_call_missed():
    bill = bill_of([without_cache_counts("gpt-6-sol")], PriceList())
    assert (bill.misses, bill.parts["cache_misses"]) == ([], 0)
    assert "what 3 calls read from the cache" in notes(bill)[-1]


@pytest.mark.parametrize("source", ["gpt-6-sol", "gpt-5.4", "claude-sonnet-4-5", "fast-mode.jsonl"])
def test_without_cache_counts_the_replayed_baseline_costs_what_the_bill_says(source, tmp_path):
    is_file = source.endswith(".jsonl")
    traces = read_paths([CASES / source]).traces if is_file else [without_cache_counts(source)]
    results = swept(Store(tmp_path / "results.duckdb"), traces)
    baseline = next(run for run in results.runs if run.spec.is_baseline)
    assert baseline[COST] == approx(bill_of(traces, PriceList()).total_usd, rel=0.02)
