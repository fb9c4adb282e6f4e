"""The model calls of a log with their prices: as recorded, or estimated where it has no usage."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from statistics import fmean

from ctxsweep.logs.trace import Call, Request, SideCall, Trace
from ctxsweep.pricing.cache_rules import CacheRule, cache_rule
from ctxsweep.pricing.price_list import PriceList
from ctxsweep.pricing.prices import Price, Terms
from ctxsweep.pricing.usage import Usage
from ctxsweep.runs.measures.measure import (
    MANAGED_TODAY,
    PRICE_FACTOR,
    RECORDED_COST,
    RECORDED_SHARE,
    RECORDED_TURNS,
    SIDE_COST,
    TODAY_COST,
)
from ctxsweep.runtime.history.messages import role_of
from ctxsweep.runtime.history.tokens import TokenCounter


@dataclass(frozen=True)
class BilledCall:
    """One model call and what it cost, in dollars."""

    call: Call
    model: str | None
    usage: Usage
    price: Price
    position: int | None
    """The index of its reply in the trace. None for a side call, such as a summariser's."""
    input_usd: float
    output_usd: float
    other_input_usd: float
    """The input of the call's other steps. Their output is in `output_usd`."""
    price_factor: float
    """The cost that the log gives over the cost at `price`, or else 1. The dollars include it."""

    @property
    def usd(self) -> float:
        return self.input_usd + self.other_input_usd + self.output_usd

    @property
    def is_recorded(self) -> bool:
        return bool(self.call.input_tokens or self.call.cost_usd)

    @property
    def has_estimated_cache(self) -> bool:
        """Whether the log gives its tokens but not its cache reads, which were then estimated."""
        is_silent = self.call.input_tokens and self.call.cache_read_tokens is None
        return bool(is_silent and self.usage.cache_read)


def billed_calls(trace: Trace, prices: PriceList, counter: TokenCounter) -> list[BilledCall]:
    """The trace's turns in order, and then its side calls in order."""
    return [
        *_turns(trace, prices, _Sizes(trace, counter)),
        *(_side_call(side, trace, prices) for side in trace.side_calls),
    ]


def log_figures(trace: Trace, prices: PriceList, counter: TokenCounter) -> dict[str, float]:
    """What the log itself cost, as figures for its baseline's run."""
    calls = billed_calls(trace, prices, counter)
    return _today_figures(trace, calls) | _recorded_figures(calls, prices) if calls else {}


def _today_figures(trace: Trace, calls: list[BilledCall]) -> dict[str, float]:
    """A strategy replaces a summariser. Other side calls, such as titles, go on as they are."""
    turns = [billed for billed in calls if billed.position is not None]
    sides = zip(trace.side_calls, calls[len(turns) :], strict=True)
    others = [billed for side, billed in sides if side.purpose != "summary"]
    is_managed = len(others) < len(trace.side_calls) or any(
        billed.call.request and billed.call.request.history_edited for billed in turns
    )
    listed = sum(billed.usd / billed.price_factor for billed in turns)
    figures = {
        SIDE_COST.key: sum((billed.usd for billed in others), 0.0),
        RECORDED_SHARE.key: fmean(billed.is_recorded for billed in calls),
        MANAGED_TODAY.key: float(is_managed),
        PRICE_FACTOR.key: sum(billed.usd for billed in turns) / listed if listed else 1.0,
    }
    if is_managed or any(billed.is_recorded for billed in calls):
        figures[TODAY_COST.key] = sum(billed.usd for billed in calls)
    return figures


def _recorded_figures(calls: list[BilledCall], prices: PriceList) -> dict[str, float]:
    """The cost of the calls with recorded usage or cost, and how many of the turns they are.

    A call whose price would be a guess is left out.
    """
    calls = [
        billed
        for billed in calls
        if (billed.call.cost_usd and not prices.chosen)
        or (billed.call.input_tokens and not prices.is_guess(billed.model))
    ]
    if not calls:
        return {}
    turns = sum(billed.position is not None for billed in calls)
    return {RECORDED_COST.key: sum(billed.usd for billed in calls), RECORDED_TURNS.key: turns}


def has_cache_marks(trace: Trace) -> bool:
    return any(call.request and call.request.asks_for_cache for call in trace.calls.values())


def seconds_between(earlier: Call, later: Call) -> float | None:
    if earlier.timestamp is None or later.timestamp is None:
        return None
    return max(later.timestamp - earlier.timestamp, 0)


class _Sizes:
    """Token counts of a trace. They are made on demand, since most logs record their usage."""

    def __init__(self, trace: Trace, counter: TokenCounter) -> None:
        self._trace, self._counter = trace, counter

    @cached_property
    def schemas(self) -> int:
        return self._counter.schemas(self._trace.tools)

    @cached_property
    def _before(self) -> list[int]:
        return list(accumulate(map(self._counter, self._trace.messages), initial=0))

    @property
    def system_and_schemas(self) -> int:
        has_system = role_of(self._trace.messages[0]) == "system"
        return self.schemas + self._before[1 if has_system else 0]

    @cached_property
    def _approximately_before(self) -> list[int]:
        return list(accumulate(map(TokenCounter(), self._trace.messages), initial=0))

    def prompt(self, position: int, call: Call) -> int:
        share = 1.0
        if call.request and call.request.tokens:  # The agent sent only this much of its history.
            share = call.request.tokens / self._approximately_before[position]
        return self.schemas + round(share * self._before[position])

    def reply(self, position: int) -> int:
        return self._counter(self._trace.messages[position])


def _turns(trace: Trace, prices: PriceList, sizes: _Sizes) -> Iterator[BilledCall]:
    previous = None
    estimates_cache = _has_unrecorded_cache(trace)
    for position in range(max(trace.carried, 1), len(trace.messages)):
        if role_of(trace.messages[position]) != "assistant":
            continue
        call = trace.calls.get(position) or Call()
        price = _price(call, call.model, trace, prices)
        usage, rule = call.usage, price.cache
        if usage is None:
            usage = Usage(_estimated_prompt(call, position, previous, sizes), None)
            usage = _with_estimated_cache(usage, call, previous, sizes, rule)
        elif estimates_cache:
            usage = _with_estimated_cache(usage, call, previous, sizes, rule)
        if usage.output is None:
            usage = replace(usage, output=sizes.reply(position))
        previous = _billed(call, usage, position, trace, prices)
        yield previous


def _has_unrecorded_cache(trace: Trace) -> bool:
    """Whether its model would have used the cache, although the log has no cache counts."""
    counts = {(call.cache_read_tokens, call.cache_write_tokens) for call in trace.calls.values()}
    caches = not cache_rule(trace.model or "").needs_marks or has_cache_marks(trace)
    return caches and counts == {(None, None)}


def _estimated_prompt(call: Call, position: int, previous: BilledCall | None, sizes: _Sizes) -> int:
    prompt = sizes.prompt(position, call)
    if previous and previous.position is not None:
        # What a provider reported beyond our count of the previous prompt is in this one too.
        prompt += max(previous.usage.input - sizes.prompt(previous.position, previous.call), 0)
    return prompt


def _with_estimated_cache(
    usage: Usage, call: Call, previous: BilledCall | None, sizes: _Sizes, rule: CacheRule
) -> Usage:
    """The usage with what the model's cache rule would have read and written of its prompt."""
    request, prompt = call.request or Request(), usage.input
    if prompt < rule.shortest or (rule.needs_marks and request.asks_for_cache is False):
        return replace(usage, cache_read=0, cache_write=0)
    read = 0
    if previous and not (request.system_change or request.tools_change):
        read = min(previous.usage.input, prompt) // rule.step * rule.step
        # A prompt that did not grow cannot hold the previous one and its reply.
        if request.history_edited or prompt <= previous.usage.input:
            keeps_opening = rule.needs_marks or not rule.breakpoints
            read = min(read, sizes.system_and_schemas) if keeps_opening else 0
        if read < rule.shortest or (seconds_between(previous.call, call) or 0) > rule.seconds:
            read = 0
    return replace(usage, cache_read=read, cache_write=prompt - read)


def _side_call(side: SideCall, trace: Trace, prices: PriceList) -> BilledCall:
    usage = side.call.usage or Usage(side.approximate_input, None)
    if usage.output is None:
        usage = replace(usage, output=side.approximate_output)
    return _billed(side.call, usage, None, trace, prices)


def _price(call: Call, model: str | None, trace: Trace, prices: PriceList) -> Price:
    return prices.price(Terms(call.timestamp, call.service_tier, call.speed), model, trace.model)


def _billed(
    call: Call, usage: Usage, position: int | None, trace: Trace, prices: PriceList
) -> BilledCall:
    price = _price(call, call.model, trace, prices)
    input_usd, output_usd, other_usd = usage.input_cost(price), usage.output_cost(price), 0.0
    for step in usage.other_steps:
        own = _price(call, step.model or call.model, trace, prices)
        other_usd += step.input_cost(own)
        output_usd += step.output_cost(own)
    listed, factor = input_usd + output_usd + other_usd, 1.0
    if call.cost_usd and not prices.chosen:
        if listed:
            factor = call.cost_usd / listed
        else:
            other_usd = call.cost_usd
    return BilledCall(
        call=call,
        model=call.model or trace.model,
        usage=usage,
        price=price,
        position=position,
        input_usd=input_usd * factor,
        output_usd=output_usd * factor,
        other_input_usd=other_usd * factor,
        price_factor=factor,
    )
