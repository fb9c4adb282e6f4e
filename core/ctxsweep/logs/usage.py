"""A log's record of a model call (its time, model, usage and cost), read into a `Call`."""

from datetime import UTC, datetime
from typing import Any

from ctxsweep.logs.trace import Call
from ctxsweep.pricing.fields import amount, dig, snake_cased
from ctxsweep.pricing.usage import read_usage
from ctxsweep.runtime.errors import printable

_LATEST = 1e11
"""In seconds. A greater number is in a finer unit."""
_COSTS = ("cost", "cost_usd", "total_cost")


def seconds(value: Any) -> float | None:
    """Seconds since the epoch, from ISO 8601 or a number in any unit. No zone means UTC."""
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


def call_of(
    usage: Any = None,
    model: Any = None,
    time: Any = None,
    cost: Any = None,
    service_tier: Any = None,
) -> Call:
    """A call from a log's raw values, any of which may be missing."""
    name = printable(model) if model and isinstance(model, str) else None
    # A cost of zero is a tracing tool's way to say that it knows no price.
    price = amount(cost) or _cost_in(usage) or None
    tokens = read_usage(usage, service_tier)
    if tokens is None:
        return Call(seconds(time), name, cost_usd=price)
    return Call(
        timestamp=seconds(time),
        model=name,
        input_tokens=tokens.input,
        cache_read_tokens=tokens.cache_read,
        cache_write_tokens=tokens.cache_write,
        output_tokens=tokens.output,
        cost_usd=price,
        cache_write_1h_tokens=tokens.cache_write_1h,
        service_tier=tokens.service_tier,
        speed=tokens.speed,
        other_steps=tokens.other_steps,
    )


def _cost_in(usage: Any) -> float | None:
    fields = snake_cased(usage)
    return amount(dig(fields, "cost", "total"), *map(fields.get, _COSTS)) if fields else None
