"""Usage, as each provider reports it."""

import json
from dataclasses import asdict

import pytest
from langchain_core.messages import AIMessage

from ctxsweep.logs.trace import Call
from ctxsweep.logs.usage import call_of
from ctxsweep.pricing.prices import find_price
from ctxsweep.pricing.usage import Usage, read_usage, reported_usage

COMPACTED = {
    "input_tokens": 20_000,
    "output_tokens": 1000,
    "iterations": [
        {"type": "compaction", "input_tokens": 150_000, "output_tokens": 4000},
        {"type": "message", "input_tokens": 20_000, "output_tokens": 1000},
    ],
}


@pytest.mark.parametrize(
    "usage",
    [
        {
            "input_tokens": 100,
            "cache_read_input_tokens": 600,
            "cache_creation_input_tokens": 300,
            "cache_creation": {"ephemeral_1h_input_tokens": 200},
        },
        {
            "input_tokens": 1000,
            "input_token_details": {
                "cache_read": 600,
                "cache_creation": 0,
                "ephemeral_5m_input_tokens": 100,
                "ephemeral_1h_input_tokens": 200,
            },
        },
        {
            "inputTokens": 100,
            "cacheReadInputTokens": 600,
            "cacheWriteInputTokens": 300,
            "cacheDetails": [{"ttl": "1h", "inputTokens": 200}],
        },
        {
            "input_tokens": 1000,
            "cache_read_tokens": 600,
            "cache_write_tokens": 300,
            "cache_write_1h_tokens": 200,
        },
    ],
)
def test_each_providers_usage_has_its_one_hour_writes(usage):
    assert read_usage(usage) == Usage(1000, None, 600, 300, 200)


def reply(details, prompt=20_000, output=1000, **metadata):
    counts = {"input_tokens": prompt, "output_tokens": output, "total_tokens": prompt + output}
    usage = counts | {"input_token_details": details}
    return AIMessage("Done.", usage_metadata=usage, response_metadata=metadata)


@pytest.mark.parametrize(("life", "rate"), [("5m", 3.75), ("1h", 6)])
def test_claudes_cache_writes_in_a_live_reply_are_billed_as_writes(life, rate):
    details = {"cache_read": 0, "cache_creation": 0, f"ephemeral_{life}_input_tokens": 20_000}
    cost = reported_usage(reply(details)).cost(find_price("claude-sonnet-4-5"))
    assert cost == pytest.approx(0.02 * rate + 0.015)


def test_a_live_reply_keeps_its_service_tier_and_speed():
    flex = reported_usage(reply({"flex": 15_000, "flex_cache_read": 5000}))
    assert (flex.service_tier, flex.cache_read) == ("flex", 5000)
    fast = reported_usage(reply({}, usage={"speed": "fast", "service_tier": "standard"}))
    assert (fast.service_tier, fast.speed) == (None, "fast")


def test_counts_that_langchain_fills_with_zero_are_unknown():
    assert reported_usage(reply({}, prompt=0)) is None
    assert reported_usage(reply({}, output=0)).output is None


def test_every_step_of_a_call_is_billed_and_the_last_reply_gives_the_prompts_size():
    usage = read_usage(COMPACTED)
    assert (usage.input, usage.total) == (20_000, 175_000)
    assert usage.cost(find_price("claude-opus-4-8")) == pytest.approx(0.975)
    assert reported_usage(reply({}, usage=COMPACTED)) == usage


def test_steps_survive_being_stored():
    usage, call = read_usage(COMPACTED), call_of(COMPACTED)
    assert Usage.from_json(json.loads(json.dumps(asdict(usage)))) == usage
    assert Call.from_json(json.loads(json.dumps(call.as_json()))).usage == usage


@pytest.mark.parametrize("steps", [None, 3, [], [None, "x", {"input_tokens": "many"}]])
def test_unreadable_steps_leave_the_top_level_counts(steps):
    assert read_usage(COMPACTED | {"iterations": steps}) == Usage(20_000, 1000)


@pytest.mark.parametrize(
    ("total", "output"),
    [(1100, 100), (1600, 600), (50, 100), (1400, 100)],
    ids=["plain", "thinking", "too small", "cached tokens counted twice"],
)
def test_thinking_that_appears_only_in_the_total_is_output(total, output):
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, "cached_tokens": 300}
    assert read_usage(usage | {"total_tokens": total}).output == output
