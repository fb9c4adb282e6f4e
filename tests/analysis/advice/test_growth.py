import pytest
from langchain_core.messages import HumanMessage

from ctxsweep.agent.models.readers import load_reader
from ctxsweep.analysis.advice.growth import round_budget
from ctxsweep.analysis.advice.stored import stored_range
from ctxsweep.logs.trace import Trace
from ctxsweep.runtime.history.counters import make_counter
from ctxsweep.runtime.strategies.base import Capped
from ctxsweep.runtime.strategies.registry import builtin_strategies
from tests.diagnosed import late_need
from tests.stored_sweeps import swept


def budgets_of(store, traces=(), **values):
    return stored_range(store, swept(store, traces, strategies=(), **values))


def test_growth_is_the_size_of_an_exchange_and_the_smallest_budget_holds_three(store):
    # Each result is 12,000 characters, so about 3,000 tokens.
    trace = late_need("word " * 2400, between=9, filler=1000)
    budgets = budgets_of(store, [trace], counter="approximate")
    assert budgets.growth_per_turn == pytest.approx(3030, abs=20)
    assert next(iter(budgets.growth_shares)) == "tool" and budgets.growth_shares["tool"] > 0.98
    assert (budgets.smallest, budgets.largest, budgets.knee) == (9200, 31_000, None)


def test_the_knee_is_where_the_reader_has_begun_to_fail(store):
    reader = load_reader("nolima-llama-3.3-70b")
    budgets = budgets_of(store, lengths=(0, 4, 20), seeds=4, reader=reader.name)
    assert budgets.knee.clear and budgets.smallest < budgets.largest <= budgets.knee.tokens
    assert 0.02 < reader.accuracy(3000) - reader.accuracy(budgets.knee.tokens) < 0.15


def test_a_perfect_reader_has_no_knee(store):
    budgets = budgets_of(store, reader="perfect")
    assert budgets.knee is None and budgets.largest >= budgets.peak_tokens


def test_a_new_thread_is_not_counted_as_shrinking(store):
    budgets = budgets_of(store, scenario="chat", memory="thread", lengths=6, seeds=1)
    assert budgets.growth_per_turn > 30 and next(iter(budgets.growth_shares)) == "human"


def test_budgets_are_round():
    assert [round_budget(n) for n in (3, 1865, 42_474)] == [100, 1900, 43_000]


def test_the_range_starts_at_a_budget_that_every_cap_holds(store):
    messages = late_need(between=30, filler=20).messages
    pasted = HumanMessage("Here is the whole stack trace. " * 400, id="pasted")
    trace = Trace("a long request", [*messages[:-6], pasted, *messages[-6:]])
    budgets = budgets_of(store, [trace])
    assert 0 < budgets.smallest - make_counter()(pasted) < 400
    capped = [name for name, kind in builtin_strategies().items() if issubclass(kind, Capped)]
    assert all(
        row.sound
        for row in swept(store, [trace], strategies=capped, max_tokens=budgets.smallest).rows
    )
