"""What each tool's results cost, over all the calls that carried them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise

from ctxsweep.analysis.bill.parts import Part, SplitCall
from ctxsweep.logs.trace import Trace
from ctxsweep.runtime.history.counters import make_counter
from ctxsweep.runtime.history.messages import calls_of, role_of


@dataclass(frozen=True)
class ToolCost:
    """What the results of one tool cost."""

    tool: str
    calls: int
    tokens: int
    """The size of its results, each counted once."""
    usd: float


def result_costs(trace: Trace, calls: list[SplitCall]) -> Iterator[ToolCost]:
    """One item for each tool result that was sent after the conversation's first prompt.

    A result takes its share, by size, of the new input of the call that first carried it, and
    of what each later call paid to send the history again.
    """
    turns = [(call.billed.position, call) for call in calls if call.billed.position is not None]
    if len(turns) < 2:
        return
    sizes = list(map(make_counter().measure, trace.messages))
    before, start = list(accumulate(sizes, initial=0)), turns[0][0]
    scale, tools = _token_scale(turns, before), _tools_by_result(trace)
    later_rate = 0.0
    for (since, _), (position, call) in reversed(list(pairwise(turns))):
        rate = later_rate + call.parts[Part.NEW_INPUT] / (before[position] - before[since])
        for index in range(since, position):
            if tool := tools.get(index):
                yield ToolCost(tool, 1, round(sizes[index] * scale), sizes[index] * rate)
        if since > start:
            later_rate += call.history_usd / (before[since] - before[start])


def by_tool(costs: Iterable[ToolCost]) -> list[ToolCost]:
    """The sum for each tool, the most expensive first."""
    grouped: dict[str, list[ToolCost]] = {}
    for cost in costs:
        grouped.setdefault(cost.tool, []).append(cost)
    sums = [
        ToolCost(tool, len(own), sum(c.tokens for c in own), sum(c.usd for c in own))
        for tool, own in grouped.items()
    ]
    return sorted(sums, key=lambda cost: -cost.usd)


def _tools_by_result(trace: Trace) -> dict[int, str]:
    """The name of the tool that gave each result, by the result's index."""
    names: dict[str | None, str] = {}
    tools = {}
    for index, message in enumerate(trace.messages):
        if role_of(message) == "tool":
            tools[index] = names.get(getattr(message, "tool_call_id", None), "")
        else:
            names.update((call["id"], call["name"]) for call in calls_of(message))
    return tools


def _token_scale(turns: list[tuple[int, SplitCall]], before: list[int]) -> float:
    """Billed tokens for each counted one, from the calls at which the prompt only grew."""
    billed = counted = 0
    for (since, earlier), (position, call) in pairwise(turns):
        growth, request = (
            call.billed.usage.input - earlier.billed.usage.input,
            call.billed.call.request,
        )
        if growth > 0 and not (request and request.history_edited):
            billed, counted = billed + growth, counted + before[position] - before[since]
    return billed / counted if counted else 1.0
