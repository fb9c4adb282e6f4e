"""The budgets that are worth trying on a set of logs."""

import math
from collections.abc import Sequence

from ctxsweep.logs.trace import Trace
from ctxsweep.runs.calibration import counter_for, with_output_usage
from ctxsweep.runtime.budgets import stops_between
from ctxsweep.runtime.history.messages import role_of

EXCHANGES = 3
"""How many the smallest budget holds: the newest, and enough before it to see its own progress."""
_RANGE = 24
"""The longest history is at most so many times the smallest stop."""


def working_budget(opening: int, growth_per_turn: float) -> float:
    """The least that an agent can work with: its system prompt, its task and a few exchanges."""
    return opening + EXCHANGES * growth_per_turn


def budget_stops(traces: Sequence[Trace]) -> list[int]:
    """The slider's stops: from the least that the agent can work with, to the longest history."""
    opening = longest = added = steps = 0
    for trace in map(with_output_usage, traces):
        counter, messages = counter_for(trace), trace.messages
        replies = [n for n, message in enumerate(messages) if role_of(message) == "assistant"]
        first, last = (replies[0], replies[-1]) if replies else (len(messages), len(messages))
        opening = max(opening, counter.total(messages[:first]))
        longest = max(longest, counter.total(messages))
        added += counter.total(messages[first:last])
        steps += len(replies[1:])
    least = working_budget(opening, added / max(steps, 1))
    return stops_between(max(math.ceil(least), longest // _RANGE), longest)


def default_budgets(traces: Sequence[Trace]) -> tuple[int, ...]:
    """Three of the stops: a quarter, half and three quarters of the way along them."""
    stops = budget_stops(traces)
    return tuple(stops[len(stops) * quarter // 4] for quarter in (1, 2, 3))
