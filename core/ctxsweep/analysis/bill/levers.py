"""The changes that would lower a bill, each with what it would have saved if made alone."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from ctxsweep.analysis.bill.misses import Cause
from ctxsweep.analysis.bill.parts import SplitCall, own_cache_rule
from ctxsweep.logs.trace import Trace
from ctxsweep.pricing.fields import dig
from ctxsweep.pricing.usage import Usage
from ctxsweep.runtime.history.tokens import TokenCounter

WORTHWHILE_SHARE = 0.05
"""A saving that is worked out and at least this share of the bill ranks above an upper bound."""
CHANGED_PREFIX = (Cause.SYSTEM_PROMPT_CHANGED, Cause.TOOLS_CHANGED)


class Lever(StrEnum):
    """A change to the agent that may lower its bill."""

    STABLE_PREFIX = "stable_prefix"
    ENABLE_CACHING = "enable_caching"
    LONGER_CACHE = "longer_cache"
    UNUSED_TOOLS = "unused_tools"
    MANAGE_HISTORY = "manage_history"


@dataclass(frozen=True)
class Saving:
    """What one lever would have saved on all the logs."""

    lever: Lever
    usd: float
    share: float
    """Of the whole bill."""

    @property
    def at_most(self) -> bool:
        """Whether `usd` is only an upper bound."""
        return self.lever is Lever.MANAGE_HISTORY


def ranked(savings: dict[Lever, float], total_usd: float) -> list[Saving]:
    """The levers that save anything, the best first."""
    found = [Saving(lever, usd, usd / total_usd) for lever, usd in savings.items() if usd > 1e-9]
    return sorted(found, key=lambda s: (s.at_most or s.share < WORTHWHILE_SHARE, -s.usd))


def savings_in(
    trace: Trace, calls: list[SplitCall], unused_tools: Collection[str], counter: TokenCounter
) -> dict[Lever, float]:
    """What each lever would have saved in one conversation. A loss is negative."""
    turns = [call for call in calls if call.billed.position is not None]
    sides = zip(trace.side_calls, calls[len(turns) :], strict=True)
    summaries = sum(call.billed.usd for side, call in sides if side.purpose == "summary")
    unused = counter.schemas([t for t in trace.tools if tool_name(t) in unused_tools])
    return {
        Lever.STABLE_PREFIX: saving_without(turns, CHANGED_PREFIX),
        Lever.ENABLE_CACHING: saving_without(turns, [Cause.NOT_CACHED]),
        Lever.LONGER_CACHE: sum(map(_saving_from_longer_cache, turns)),
        Lever.UNUSED_TOOLS: sum(_cost_of_first(unused, call) for call in turns),
        Lever.MANAGE_HISTORY: sum(call.history_usd for call in turns) + summaries,
    }


def saving_without(calls: Sequence[SplitCall], causes: Collection[Cause]) -> float:
    """What the calls would have saved if these causes of cache misses were removed."""
    affected = [call for call in calls if not set(causes).isdisjoint(call.causes)]
    return sum(_saving(call, _usage_without(call, causes)) for call in affected)


def tool_name(schema: dict[str, Any]) -> str | None:
    """A function's name. None for a provider's built-in tool, whose use a log may not show."""
    name = dig(schema, "function", "name")
    return name if isinstance(name, str) else None


def _usage_without(call: SplitCall, causes: Collection[Cause]) -> Usage:
    usage, rule = call.billed.usage, own_cache_rule(call.billed)
    remaining = set(call.causes) - set(causes)
    if Cause.NOT_CACHED in remaining or usage.input < rule.shortest:
        return usage
    if not remaining:
        readable = call.repeated // rule.step * rule.step
    elif remaining <= {Cause.HISTORY_EDITED, Cause.UNKNOWN}:
        readable = call.opening // rule.step * rule.step
    else:
        readable = 0
    read = max(usage.cache_read or 0, readable if readable >= rule.shortest else 0)
    if Cause.NOT_CACHED in call.causes:
        written = usage.input - read
    else:
        written = max((usage.cache_read or 0) + (usage.cache_write or 0) - read, 0)
    hour = min(usage.cache_write_1h or 0, written)
    return replace(usage, cache_read=read, cache_write=written, cache_write_1h=hour)


def _saving(call: SplitCall, usage: Usage) -> float:
    billed = call.billed
    return billed.input_usd - usage.input_cost(billed.price) * billed.price_factor


def _saving_from_longer_cache(call: SplitCall) -> float:
    """The misses that it avoids, less the higher price of every write."""
    billed, longer = call.billed, call.billed.price.cache.longer
    if longer is None:
        return 0.0
    usage = billed.usage
    if Cause.EXPIRED in call.causes and (call.idle_seconds or 0) <= longer.seconds:
        usage = _usage_without(call, [Cause.EXPIRED])
    rates = billed.price.rates_for(usage.input)
    short_writes = (usage.cache_write or 0) - (usage.cache_write_1h or 0)
    surcharge = short_writes * (longer.write * rates.input - rates.cache_write) / 1e6
    return _saving(call, usage) - surcharge * billed.price_factor


def _cost_of_first(tokens: int, call: SplitCall) -> float:
    """What the start of the prompt cost, which is where the tool schemas are."""
    usage = call.billed.usage
    if not tokens:
        return 0.0
    tokens = min(tokens, usage.input)
    read = min(tokens, usage.cache_read or 0)
    written = min(tokens - read, usage.cache_write or 0)
    hour = min(written, usage.cache_write_1h or 0)
    first = Usage(tokens, 0, read, written, hour)
    price = replace(call.billed.price, rates=call.billed.price.rates_for(usage.input), tiers=())
    return first.input_cost(price) * call.billed.price_factor
