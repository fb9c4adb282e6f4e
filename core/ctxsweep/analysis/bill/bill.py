"""The bill of a set of logs. The command, the Costs page and the reports all show this."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from ctxsweep.analysis.bill.levers import (
    CHANGED_PREFIX,
    Lever,
    Saving,
    ranked,
    saving_without,
    savings_in,
    tool_name,
)
from ctxsweep.analysis.bill.misses import Cause
from ctxsweep.analysis.bill.parts import Part, SplitCall, split_calls
from ctxsweep.analysis.bill.tools import ToolCost, by_tool, result_costs
from ctxsweep.logs.trace import Difference, Trace, tools_called
from ctxsweep.pricing.price_list import PriceList
from ctxsweep.runs.billed_calls import BilledCall, billed_calls
from ctxsweep.runtime.history.counters import AUTO, make_counter


class Basis(StrEnum):
    """Whether a cost comes from the usage in the logs, or from counting their text."""

    RECORDED = "recorded"
    ESTIMATED = "estimated"
    MIXED = "mixed"

    @classmethod
    def of(cls, calls: Iterable[BilledCall]) -> "Basis":
        recorded = {call.is_recorded for call in calls}
        if len(recorded) > 1:
            return cls.MIXED
        return cls.RECORDED if True in recorded else cls.ESTIMATED


@dataclass(frozen=True)
class ConversationBill:
    """What one conversation costs today, with its side calls."""

    calls: list[SplitCall]

    @cached_property
    def parts(self) -> dict[Part, float]:
        return {part: sum(call.parts[part] for call in self.calls) for part in Part}

    @property
    def usd(self) -> float:
        return sum(call.billed.usd for call in self.calls)

    @property
    def basis(self) -> Basis:
        return Basis.of(call.billed for call in self.calls)

    @property
    def turns(self) -> list[SplitCall]:
        """Its calls without the side calls."""
        return [call for call in self.calls if call.billed.position is not None]


@dataclass(frozen=True)
class Misses:
    """All the cache misses that have one cause."""

    cause: Cause
    calls: int
    usd: float
    difference: Difference | None
    """For a changed system prompt or tool list, where it first changed. This is log text."""


@dataclass(frozen=True)
class Bill:
    """What some logs cost, where that went, and what each lever would have saved."""

    prices: PriceList
    conversations: list[ConversationBill]
    """In the order of the traces."""
    tools: list[ToolCost]
    unused_tools: list[str]
    levers: list[Saving]

    @cached_property
    def calls(self) -> list[SplitCall]:
        return [call for conversation in self.conversations for call in conversation.calls]

    @cached_property
    def total_usd(self) -> float:
        return sum(conversation.usd for conversation in self.conversations)

    @property
    def basis(self) -> Basis:
        return Basis.of(call.billed for call in self.calls)

    @cached_property
    def parts(self) -> dict[Part, float]:
        return {part: sum(each.parts[part] for each in self.conversations) for part in Part}

    def share(self, usd: float) -> float:
        return usd / self.total_usd if self.total_usd else 0.0

    @cached_property
    def misses(self) -> list[Misses]:
        """The cache misses by cause, the most expensive first."""
        by_cause: dict[Cause, list[SplitCall]] = defaultdict(list)
        for call in self.calls:
            if call.is_miss:
                by_cause[call.causes[0] if call.causes else Cause.UNKNOWN].append(call)
        return sorted((_misses(*item) for item in by_cause.items()), key=lambda m: -m.usd)

    @property
    def uncached_ends_usd(self) -> float:
        """The part of the cache misses that is in no `Misses`: the short ends of prompts."""
        return sum(call.parts[Part.CACHE_MISSES] for call in self.calls if not call.is_miss)

    @cached_property
    def price_names(self) -> list[str]:
        return sorted({call.billed.price.name for call in self.calls})

    @cached_property
    def guessed_prices(self) -> dict[str | None, str]:
        """For each model with no known price (None if it has no name), whose price stood in."""
        used = {call.billed.model: call.billed.price.name for call in self.calls}
        return {model: name for model, name in used.items() if self.prices.is_guess(model)}

    @property
    def joint_caching_saving(self) -> float:
        """What `enable_caching` and `stable_prefix` save together, where a call needs both."""
        both = [c for c in self.calls if Cause.NOT_CACHED in c.causes]
        if all(set(call.causes).isdisjoint(CHANGED_PREFIX) for call in both):
            return 0.0
        return saving_without(self.calls, [Cause.NOT_CACHED, *CHANGED_PREFIX])


def conversation_bill(trace: Trace, prices: PriceList, counter: str = AUTO) -> ConversationBill:
    """What a trace costs today. `counter` sizes the calls that have no recorded usage."""
    return ConversationBill(split_calls(billed_calls(trace, prices, make_counter(counter))))


def bill_of(traces: Sequence[Trace], prices: PriceList, counter: str = AUTO) -> Bill:
    """The bill of the traces. No strategy is run."""
    offered = {name for trace in traces for name in map(tool_name, trace.tools) if name}
    unused = offered - tools_called(traces).keys()
    conversations = [conversation_bill(trace, prices, counter) for trace in traces]
    results: list[ToolCost] = []
    savings, made = dict.fromkeys(Lever, 0.0), make_counter(counter)
    for trace, conversation in zip(traces, conversations, strict=True):
        results += result_costs(trace, conversation.calls)
        for lever, usd in savings_in(trace, conversation.calls, unused, made).items():
            savings[lever] += usd
    levers = ranked(savings, sum(conversation.usd for conversation in conversations))
    return Bill(prices, conversations, by_tool(results), sorted(unused), levers)


def _misses(cause: Cause, calls: list[SplitCall]) -> Misses:
    request = calls[0].billed.call.request
    difference = None
    if request and cause in CHANGED_PREFIX:
        difference = request.tools_change or request.system_change
    usd = sum(call.parts[Part.CACHE_MISSES] for call in calls)
    return Misses(cause, len(calls), usd, difference)
