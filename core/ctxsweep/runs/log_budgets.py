"""The budgets that are worth trying on a set of logs."""

from collections.abc import Sequence

from ctxsweep.logs.trace import Trace
from ctxsweep.runs.calibration import counter_for, with_output_usage
from ctxsweep.runtime.budgets import stops_between
from ctxsweep.runtime.history.messages import role_of

_RANGE = 24
"""The longest history is at most so many times the smallest stop."""


def budget_stops(traces: Sequence[Trace]) -> list[int]:
    """The slider's stops: from a little above what every view must hold, to the longest history."""
    opening = longest = 0
    for trace in map(with_output_usage, traces):
        counter = counter_for(trace)
        roles = [role_of(message) for message in trace.messages]
        first = roles.index("assistant") if "assistant" in roles else len(roles)
        opening = max(opening, counter.total(trace.messages[:first]))
        longest = max(longest, counter.total(trace.messages))
    return stops_between(max(round(1.2 * opening), longest // _RANGE), longest)


def default_budgets(traces: Sequence[Trace]) -> tuple[int, ...]:
    """Three of the stops: a quarter, half and three quarters of the way along them."""
    stops = budget_stops(traces)
    return tuple(stops[len(stops) * quarter // 4] for quarter in (1, 2, 3))
