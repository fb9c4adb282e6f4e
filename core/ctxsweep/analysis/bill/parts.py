"""The five parts of a bill, and how each call's cost is split between them."""

from dataclasses import dataclass
from enum import StrEnum

from ctxsweep.analysis.bill.misses import Cause, miss_causes
from ctxsweep.pricing.cache_rules import HOUR, CacheRule, cache_rule
from ctxsweep.pricing.prices import find_price
from ctxsweep.runs.billed_calls import BilledCall, seconds_between

_MOSTLY = 0.9
"""A call that read this share of what it repeated did find its cache entry."""
_UNMARKED_TOKENS = 32
"""A few tokens that frame the reply come after the last cache mark, and are never cached."""


class Part(StrEnum):
    """One of the five parts that add up to a bill."""

    OPENING = "opening"
    HISTORY = "history"
    CACHE_MISSES = "cache_misses"
    NEW_INPUT = "new_input"
    OUTPUT = "output"


@dataclass(frozen=True)
class SplitCall:
    """One call, with its cost split into the parts."""

    billed: BilledCall
    parts: dict[Part, float]
    repeated: int = 0
    """The smaller of its input tokens and those of the previous call of its conversation."""
    opening: int = 0
    """How many of the repeated tokens are within the size of the conversation's first prompt."""
    causes: tuple[Cause, ...] = ()
    """All that kept it from reading the cache, the main cause first."""
    idle_seconds: float | None = None
    """Since the previous call."""

    @property
    def is_miss(self) -> bool:
        """Whether it paid for more repeated text than the short end that no cache holds."""
        if not self.parts[Part.CACHE_MISSES]:
            return False
        read = self.billed.usage.cache_read or 0
        uncached_end = max(own_cache_rule(self.billed).step, _UNMARKED_TOKENS)
        return bool(self.causes) or not read or self.repeated - read >= uncached_end

    @property
    def history_usd(self) -> float:
        """What it cost to send the history again, whether or not the cache had it."""
        missed = self.repeated - (self.billed.usage.cache_read or 0)
        if missed <= 0:
            return self.parts[Part.HISTORY]
        share = min((self.repeated - self.opening) / missed, 1)
        return self.parts[Part.HISTORY] + share * self.parts[Part.CACHE_MISSES]


def split_calls(calls: list[BilledCall]) -> list[SplitCall]:
    """Split each call of one conversation. A side call repeats nothing of the conversation."""
    split: list[SplitCall] = []
    previous, opening, keeps_an_hour = None, 0, False
    for billed in calls:
        if billed.position is None:
            split.append(SplitCall(billed, _parts(billed, 0, 0)))
            continue
        usage, rule = billed.usage, own_cache_rule(billed)
        opening = opening or usage.input
        repeated = min(usage.input, previous.usage.input) if previous else 0
        idle = seconds_between(previous.call, billed.call) if previous else None
        is_stale = (idle or 0) > (HOUR if keeps_an_hour else rule.seconds)
        # Other conversations can keep the opening in the cache, but nothing after it.
        has_expired = is_stale and (usage.cache_read or 0) <= min(opening, _MOSTLY * repeated)
        causes = miss_causes(billed, previous, rule, has_expired=has_expired)
        within = min(opening, repeated)
        parts = _parts(billed, repeated, within)
        split.append(SplitCall(billed, parts, repeated, within, causes, idle))
        if usage.cache_write:
            keeps_an_hour = 2 * (usage.cache_write_1h or 0) > usage.cache_write
        previous = billed
    return split


def own_cache_rule(billed: BilledCall) -> CacheRule:
    """The rule that the call's usage came from. `--price` does not change what was recorded."""
    if not (billed.call.input_tokens and billed.model):
        return billed.price.cache
    listed = find_price(billed.model)
    return listed.cache if listed else cache_rule(billed.model)


def _parts(billed: BilledCall, repeated: int, opening: int) -> dict[Part, float]:
    usage = billed.usage
    read = usage.cache_read or 0
    read_rate = billed.price.rates_for(usage.input).cache_read * billed.price_factor / 1e6
    misses = 0.0
    if repeated > read:
        uncached_rate = (billed.input_usd - read * read_rate) / (usage.input - read)
        misses = (repeated - read) * (uncached_rate - read_rate)
    # Rounding drops the error of the subtractions, which would show as a miss or as -$0.00.
    misses = max(round(misses, 12), 0.0)
    new_input = round(billed.input_usd - repeated * read_rate - misses, 12) + 0.0
    return {
        Part.OPENING: opening * read_rate,
        Part.HISTORY: (repeated - opening) * read_rate,
        Part.CACHE_MISSES: misses,
        Part.NEW_INPUT: new_input + billed.other_input_usd,
        Part.OUTPUT: billed.output_usd,
    }
