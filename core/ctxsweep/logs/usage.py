"""Timestamps and token usage, as each provider words them."""

import math
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from ctxsweep.logs.content import dig, first, snake_cased
from ctxsweep.logs.cursor import Record
from ctxsweep.logs.trace import Call
from ctxsweep.runtime.errors import printable

_LATEST = 1e11
"""In seconds. A greater number is in a finer unit."""
_WHOLE_PROMPTS = ("prompt_tokens", "prompt_token_count", "request_tokens", "prompt")
_OUTPUTS = (
    *("completion_tokens", "output_tokens", "candidates_token_count", "response_tokens"),
    *("output", "completion"),
)
_DETAILS = (
    *("prompt_tokens_details", "input_tokens_details", "input_token_details"),
    *("prompt_token_details", "prompt_details"),
)
_READS = (
    *("cached_tokens", "cache_read", "cache_read_tokens", "cached_input_tokens"),
    *("prompt_cache_hit_tokens", "cached_content_token_count", "cached"),
    *("priority_cache_read", "flex_cache_read"),
)
_WRITES = ("cache_creation", "cache_write", "cache_write_tokens", "cache_write_input_tokens")
_COSTS = ("cost", "cost_usd", "total_cost")


def amount(*values: Any) -> float | None:
    """The first of the values that is a count or a price."""
    for value in values:
        if value is None:
            continue
        try:
            number = float(value)
        except (TypeError, ValueError, OverflowError):
            continue
        if math.isfinite(number) and 0 <= number < 1e15 and not isinstance(value, bool):
            return number
    return None


def count(*values: Any) -> int | None:
    number = amount(*values)
    return None if number is None else int(number)


def seconds(value: Any) -> float | None:
    """From ISO 8601, or seconds to nanoseconds since the epoch. A time with no zone is UTC."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        try:
            moment = datetime.fromisoformat(value)
        except (TypeError, ValueError):
            return None
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    scale = next((scale for scale in (1, 1e3, 1e6, 1e9) if number / scale < _LATEST), None)
    return number / scale if scale and number >= 0 and not isinstance(value, bool) else None


def call_of(usage: Any = None, model: Any = None, time: Any = None, cost: Any = None) -> Call:
    """A cost of zero is a tool's way to say that it knows no price."""
    known = Call(seconds(time), printable(model) if model and isinstance(model, str) else None)
    if not isinstance(usage, dict):
        return replace(known, cost_usd=amount(cost) or None) if cost else known
    given, usage = usage, snake_cased(usage)
    price = amount(cost) or amount(dig(usage, "cost", "total"), *map(usage.get, _COSTS)) or None
    details = snake_cased(first(usage, *_DETAILS))
    # Anthropic, Bedrock and pi count cached tokens beside the input; the others, inside it.
    reads_beside = count(usage.get("cache_read_input_tokens"), given.get("cacheRead"))
    writes_beside = count(
        usage.get("cache_creation_input_tokens"),
        first(given, "cacheWrite", "cacheWriteInputTokens"),
    )
    prompt = count(*map(usage.get, _WHOLE_PROMPTS))
    if prompt is None:
        prompt = count(usage.get("input_tokens"), usage.get("input"))
        if prompt is not None and not details:
            prompt += (reads_beside or 0) + (writes_beside or 0)
    lifetimes = _writes_by_lifetime(usage, details)
    reads = _best(reads_beside, *map(details.get, _READS), *map(usage.get, _READS))
    writes = _best(
        writes_beside,
        *map(details.get, _WRITES),
        *map(usage.get, _WRITES),
        dig(usage, "extra", "cache_creation_input_tokens"),
        sum(lifetimes) or None,
    )
    # Some tracing tools pass Anthropic's input on as if it were the whole prompt.
    if prompt is not None and prompt < (cached := (reads or 0) + (writes or 0)):
        prompt += cached
    if not prompt:
        # No prompt is empty: zeros stand for a call that the provider never reported on.
        return replace(known, cost_usd=price)
    output = count(*map(usage.get, _OUTPUTS))
    if thoughts := count(usage.get("thoughts_token_count")):
        output = (output or 0) + thoughts
    hour = min(lifetimes[1], writes or 0) or None
    return Call(known.timestamp, known.model, prompt, reads, writes, output, price, hour)


def _best(*values: Any) -> int | None:
    """A log may zero one of its names for a count, and fill another."""
    return count(*filter(count, values), *values)


def _writes_by_lifetime(usage: Record, details: Record) -> tuple[int, int]:
    """For five minutes and for an hour."""
    listed = usage.get("cache_details")
    bedrock = (
        {dig(d, "ttl"): dig(d, "inputTokens") for d in listed if d}
        if isinstance(listed, list)
        else {}
    )
    short, long = (
        _best(
            dig(usage, "cache_creation", f"ephemeral_{life}_input_tokens"),
            details.get(f"ephemeral_{life}_input_tokens"),
            dig(details, "cache_creation_token_details", f"ephemeral_{life}_input_tokens"),
            first(usage, f"cache_write_{life}_tokens", f"cache_write{life}"),
            bedrock.get(life),
        )
        for life in ("5m", "1h")
    )
    return short or 0, long or 0
