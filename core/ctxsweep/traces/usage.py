"""Timestamps and token usage, as each provider words them."""

import math
from datetime import UTC, datetime
from typing import Any

from ctxsweep.errors import printable
from ctxsweep.traces.content import dig, first
from ctxsweep.traces.trace import Call

_MILLISECONDS_FROM = 1e11


def amount(*values: Any) -> float | None:
    """The first of the values that is a count or a price."""
    for value in values:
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
    """From epoch seconds, epoch milliseconds or ISO 8601. A time with no zone is UTC."""
    if (number := amount(value)) is not None:
        return number / 1000 if number > _MILLISECONDS_FROM else number
    try:
        moment = datetime.fromisoformat(value)
    except (TypeError, ValueError):
        return None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def call_of(usage: Any = None, model: Any = None, time: Any = None, cost: Any = None) -> Call:
    usage = usage if isinstance(usage, dict) else {}
    details = first(usage, "prompt_tokens_details", "input_tokens_details", "input_token_details")
    # Anthropic and pi count cached tokens beside the input. The others count them inside it.
    reads_beside = count(usage.get("cache_read_input_tokens"), usage.get("cacheRead"))
    writes_beside = count(usage.get("cache_creation_input_tokens"), usage.get("cacheWrite"))
    prompt = count(usage.get("prompt_tokens"))
    if prompt is None:
        prompt = count(usage.get("input_tokens"), usage.get("input"))
        if prompt is not None and details is None:
            prompt += (reads_beside or 0) + (writes_beside or 0)
    known = Call(seconds(time), printable(model) if model and isinstance(model, str) else None)
    price = amount(cost, dig(usage, "cost", "total"), usage.get("cost"), usage.get("cost_usd"))
    if not prompt:
        # No prompt is empty: zeros stand for a call that the provider never reported on.
        return Call(known.timestamp, known.model, cost_usd=price or None)
    return Call(
        known.timestamp,
        known.model,
        input_tokens=prompt,
        cache_read_tokens=count(
            reads_beside or None,
            dig(details, "cached_tokens"),
            dig(details, "cache_read"),
            first(usage, "cached_input_tokens", "cached_tokens", "prompt_cache_hit_tokens"),
            reads_beside,
        ),
        cache_write_tokens=count(
            writes_beside,
            dig(details, "cache_creation") or _writes_by_lifetime(details),
            dig(details, "cache_creation"),
            dig(details, "cache_write_tokens"),
            dig(usage, "extra", "cache_creation_input_tokens"),
        ),
        output_tokens=count(first(usage, "completion_tokens", "output_tokens", "output")),
        cost_usd=price,
    )


def _writes_by_lifetime(details: Any) -> int | None:
    """LangChain may zero `cache_creation` where it has Anthropic's split by lifetime."""
    parts = (count(dig(details, f"ephemeral_{life}_input_tokens")) for life in ("5m", "1h"))
    return sum(part or 0 for part in parts) or None
