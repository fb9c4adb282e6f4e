from dataclasses import replace

import pytest
from langchain_core.messages import AIMessage

from ctxsweep.logs.read import read_paths
from ctxsweep.logs.trace import Call, Request, Trace
from ctxsweep.pricing.prices import find_price
from ctxsweep.runs.calibration import UsageFit, counter_for, fit_tokens, with_output_usage
from ctxsweep.runtime.history.counters import make_counter
from tests.histories import TRACES, conversation, exchange, needs_traces
from tests.replays import priced, replayed

MODEL = "claude-sonnet-4-5"
MESSAGES = conversation(*(exchange(f"call_{n}", "words " * 400) for n in range(12)))
COLD_TURN = 7


def billed_trace():
    """As a provider would log it whose tokens are 1.5 of ours, beside 2,000 that the log lacks."""
    calls, before = {}, 0
    for turn in replayed("baseline", MESSAGES).turns:
        prompt = round(1.5 * turn.input_tokens) + 2000
        read = 0 if turn.turn == COLD_TURN else before
        calls[turn.position] = Call(1000 * turn.turn, MODEL, prompt, read, prompt - read, 77)
        before = prompt
    return Trace("billed", MESSAGES, model=MODEL, calls=calls)


def with_calls(trace, **changes):
    return replace(trace, calls={i: replace(call, **changes) for i, call in trace.calls.items()})


def test_the_modelled_baseline_meets_the_recorded_bill():
    result = replayed("baseline", billed_trace())
    assert result.model == MODEL
    assert result.figures["token_scale"] == pytest.approx(1, abs=0.01)
    modelled = priced(result.turns, find_price(MODEL)).cost_usd.sum()
    assert modelled == pytest.approx(result.figures["recorded_cost_usd"], rel=0.001)
    assert all(turn.reported_input_tokens is None for turn in result.turns)


def test_every_strategy_gets_the_same_fit_cold_calls_and_output():
    result = replayed("trimming:max_tokens=1500", billed_trace())
    assert "recorded_cost_usd" not in result.figures
    assert [turn.turn for turn in result.turns if turn.cold] == [COLD_TURN]
    for turn in result.turns[1:]:
        assert turn.input_tokens == pytest.approx(turn.view_tokens + 2000, rel=0.005)
        assert 2000 <= turn.shared_tokens <= turn.input_tokens
        assert (turn.output_tokens, turn.idle_seconds) == (77, 1000)


def test_a_budget_is_in_the_providers_tokens():
    turns = replayed("trimming:max_tokens=4000", billed_trace()).turns
    assert 3200 < max(turn.input_tokens - 2000 for turn in turns) <= 4000


def test_the_approximate_counter_is_not_corrected():
    counter = counter_for(billed_trace(), "approximate")
    assert counter.count_text("words " * 400) == 600


def test_an_agent_that_cut_its_history_is_fitted_on_what_it_sent():
    calls = {}
    for position in range(2, len(MESSAGES), 2):
        sent = [*MESSAGES[:2], *MESSAGES[position - (position - 2) % 10 : position]]
        request = Request(tokens=make_counter("approximate").total(sent))
        calls[position] = Call(input_tokens=2 * make_counter().total(sent), request=request)
    counter = counter_for(Trace("cut", MESSAGES, calls=calls))
    assert counter.total(MESSAGES) == pytest.approx(2 * make_counter().total(MESSAGES), rel=0.02)


def test_a_logs_hidden_thinking_counts_as_its_recorded_output():
    reply = AIMessage([{"type": "thinking", "thinking": "", "signature": "s"}])
    trace = with_output_usage(Trace("t", conversation([reply]), calls={2: Call(output_tokens=900)}))
    assert counter_for(trace)(trace.messages[2]) == 900


def test_the_baseline_does_not_copy_a_stray_call():
    trace = billed_trace()
    true_size = trace.calls[10].input_tokens
    trace.calls[10] = replace(trace.calls[10], input_tokens=90_000)
    [turn] = [turn for turn in replayed("baseline", trace).turns if turn.position == 10]
    assert turn.input_tokens == pytest.approx(true_size, rel=0.002)


def test_timestamps_alone_expire_the_cache():
    calls = {2: Call(timestamp=0), 4: Call(timestamp=5), 6: Call(timestamp=9), 8: Call(999)}
    result = replayed("baseline", Trace("timed", MESSAGES, calls=calls))
    assert [turn.idle_seconds for turn in result.turns[:5]] == [None, 5, 4, 990, None]
    reads = priced(result.turns, find_price(MODEL)).cache_read_tokens
    assert (reads[3], reads[4]) == (0, result.turns[3].input_tokens)
    assert result.figures.keys().isdisjoint({"token_scale", "recorded_cost_usd", "today_cost_usd"})


def test_usage_that_says_nothing_of_the_cache_leaves_it_to_the_rules():
    trace = with_calls(billed_trace(), cache_read_tokens=None, cache_write_tokens=None)
    assert {turn.cold for turn in replayed("baseline", trace).turns} == {None}


def test_an_opening_that_was_already_cached_is_read():
    trace = billed_trace()
    trace.calls[2] = replace(trace.calls[2], cache_read_tokens=1800)
    assert replayed("baseline", trace).turns[0].shared_tokens == 1800


def test_the_log_s_own_cost_wins_and_a_partial_bill_says_what_it_covers():
    trace = with_calls(billed_trace(), cost_usd=0.5)
    figures = replayed("baseline", replace(trace, calls={4: trace.calls[4]})).figures
    assert (figures["recorded_cost_usd"], figures["recorded_turns"]) == pytest.approx((0.5, 1))


def test_usage_of_an_unknown_model_calibrates_and_has_no_bill():
    figures = replayed("baseline", with_calls(billed_trace(), model="our-own")).figures
    assert "token_scale" in figures and "recorded_cost_usd" not in figures


@pytest.mark.parametrize(
    ("pairs", "schemas", "fit"),
    [
        pytest.param(
            [(1000, 9000)], 0, UsageFit(1, 8000), id="one call, and the schemas are missing"
        ),
        pytest.param([(1000, 1200)], 300, UsageFit(1.2, 0), id="one call of a complete log"),
        pytest.param([(1000, 800)], 0, UsageFit(0.8, 0), id="one call that was smaller"),
        pytest.param([(1000, 5000), (1010, 5090)], 0, UsageFit(1, 4000), id="calls too close"),
        pytest.param([(1000, 1500), (9000, 1600)], 0, UsageFit(1, 500), id="an agent that trims"),
        pytest.param(
            [(1000, 800), (2000, 1800)], 300, UsageFit(1, -200), id="schemas sent shorter"
        ),
        pytest.param([(5000, 10), (9000, 12)], 0, UsageFit(0.5, 0), id="usage that cannot be"),
    ],
)
def test_few_or_odd_calls_give_a_sober_fit(pairs, schemas, fit):
    assert fit_tokens(pairs, schemas, system_tokens=50) == fit


@needs_traces
def test_the_baseline_of_a_long_real_log_is_within_five_percent_of_its_bill():
    [trace] = read_paths([TRACES / "pi" / "long-coding.jsonl"]).traces
    result = replayed("baseline", trace)
    assert result.figures["recorded_cost_usd"] == pytest.approx(30.33, abs=0.005)
    modelled = priced(result.turns, find_price(result.model)).cost_usd.sum()
    assert modelled == pytest.approx(30.33, rel=0.05)
