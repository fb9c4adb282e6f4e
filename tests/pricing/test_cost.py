from dataclasses import replace

import genai_prices
import pytest

from ctxsweep.pricing.cache_rules import cache_rule
from ctxsweep.pricing.prices import Price, Rates, find_price
from ctxsweep.runs.records import Turn
from tests.histories import conversation, exchange
from tests.replays import priced, replayed

# A dollar an input token, so that costs read as tokens.
PRICE = Price("test", Rates(input=1e6, output=5e6, cache_read=0.1e6, cache_write=1.25e6))


def turn(prompt, shared, **fields):
    return Turn(1, 1, *[0] * 7, input_tokens=prompt, shared_tokens=shared, **fields)


def bill(one, price=PRICE, **options):
    return priced([one], price, **options).iloc[0]


@pytest.mark.parametrize(
    ("one", "read", "cost"),
    [
        pytest.param(turn(3000, 2000), 2000, 200 + 1250, id="the prefix is read, the rest written"),
        pytest.param(turn(1023, 1000), 0, 1023, id="a short prompt is neither read nor written"),
        pytest.param(turn(2000, 1023), 0, 2500, id="a short prefix is not read"),
        pytest.param(turn(1024, 1024), 1024, 102.4, id="the minimum itself is cached"),
        pytest.param(turn(2000, 2000, idle_seconds=300), 2000, 200, id="in time"),
        pytest.param(turn(2000, 2000, idle_seconds=301), 0, 2500, id="expired"),
        pytest.param(turn(2000, 2000, idle_seconds=1, cold=True), 0, 2500, id="recorded cold"),
        pytest.param(turn(2000, 2000, idle_seconds=900, cold=False), 2000, 200, id="recorded warm"),
    ],
)
def test_cache_rules(one, read, cost):
    billed = bill(one)
    assert (billed.cache_read_tokens, billed.cost_usd) == pytest.approx((read, cost))
    assert billed.cost_uncached_usd == pytest.approx(one.input_tokens)


def under(model):
    return replace(PRICE, cache=cache_rule(model))


def test_the_minimum_and_the_lifetime_are_the_model_s():
    assert bill(turn(3000, 2000), under("gemini-3-pro")).cost_usd == 3000
    late = turn(2000, 2000, idle_seconds=900)
    assert bill(late, under("gpt-5.6")).cache_read_tokens == 2000


@pytest.mark.parametrize(
    ("model", "entry", "read"),
    [
        ("claude-sonnet-4-5", {}, 3000),
        ("claude-sonnet-4-5", {"entry_blocks_back": 19}, 3000),
        ("claude-sonnet-4-5", {"entry_blocks_back": 20}, 1500),
        ("claude-sonnet-4-5", {"entry_tokens": 0}, 1500),
        ("claude-sonnet-4-5", {"entry_tokens": 0, "opening_tokens": 1000}, 0),
        ("claude-sonnet-4-5", {"entry_idle_seconds": 301}, 1500),
        ("claude-sonnet-4-5", {"idle_seconds": 301, "hour_write_share": 1}, 3000),
        ("gpt-5.6", {"entry_blocks_back": 500, "entry_messages_back": 20}, 3000),
        ("gpt-5.6", {"entry_messages_back": 21}, 0),
        ("gpt-5.6", {"entry_tokens": 0}, 0),
        ("gpt-4o", {}, 39 * 128),
        ("o3", {}, 39 * 128),
        ("gemini-2.5-pro", {}, 5000),
        ("our-own", {}, 5000),
    ],
)
def test_each_family_reads_by_its_own_rule(model, entry, read):
    usual = {"entry_tokens": 3000, "entry_blocks_back": 2, "opening_tokens": 1500}
    billed = bill(turn(6000, 5000, **usual | entry), under(model))
    assert (billed.cache_read_tokens, billed.cache_estimated) == (read, False)


@pytest.mark.parametrize(("model", "estimated"), [("claude-opus-5", True), ("gpt-4o", False)])
def test_a_turn_stored_without_entries_keeps_its_bill_and_may_be_an_estimate(model, estimated):
    billed = bill(turn(6000, 5000), under(model))
    assert (billed.cache_read_tokens, billed.cache_estimated) == (5000, estimated)


def test_a_write_for_an_hour_costs_twice_the_input():
    half = turn(2000, 0, hour_write_share=0.5)
    assert bill(half, under("claude-sonnet-4-5")).cost_usd == pytest.approx(1000 * (1.25 + 2))


def test_output_and_the_strategy_s_own_calls_are_billed_without_a_cache():
    own = {"strategy_input_tokens": 2000, "strategy_output_tokens": 20, "embedding_tokens": 500}
    billed = bill(turn(100, 0, output_tokens=10, **own), embedding_rate=0.02e6)
    assert billed.cost_usd == billed.cost_uncached_usd == pytest.approx(2100 + 30 * 5 + 10)
    assert (billed.billed_tokens, billed.billed_output_tokens) == (2100, 30)


def test_reported_usage_replaces_the_estimates_even_when_it_is_zero():
    reported = {"input": 5000, "cache_read": 0, "cache_write": 0, "output": 2}
    fields = {f"reported_{name}_tokens": count for name, count in reported.items()}
    assert bill(turn(3000, 2000, output_tokens=99, **fields)).cost_usd == pytest.approx(5010)


@pytest.mark.parametrize("prompt", [50_000, 200_000, 200_001, 500_000])
def test_a_call_costs_what_genai_prices_says_on_both_sides_of_a_tier(prompt):
    usage = genai_prices.Usage(
        input_tokens=prompt,
        cache_read_tokens=40_000,
        cache_write_tokens=prompt - 40_000,
        output_tokens=700,
    )
    expected = float(genai_prices.calc_price(usage, "claude-sonnet-4-5").total_price)
    billed = bill(turn(prompt, 40_000, output_tokens=700), find_price("claude-sonnet-4-5"))
    assert billed.cost_usd == pytest.approx(expected)


def test_an_unknown_model_has_tokens_and_no_cost():
    billed = bill(turn(3000, 2000), None)
    assert billed.billed_tokens == 3000
    assert billed[["cost_usd", "cost_uncached_usd"]].isna().all()


def test_caching_can_reverse_the_ranking():
    messages = conversation(*(exchange(f"call_{n}", "word " * 800) for n in range(25)))
    whole, sliding, batched = (
        priced(replayed(spec, messages).turns, PRICE).sum()
        for spec in ("baseline", "trimming:max_tokens=4000", "batched:max_tokens=4000")
    )
    assert sliding.cost_uncached_usd < whole.cost_uncached_usd / 2
    assert sliding.cost_usd > whole.cost_usd > batched.cost_usd
