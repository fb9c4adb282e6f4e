"""The change of settings that answers a diagnosis. Only running it shows whether it helps."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median_high

from ctxsweep.advice.growth import round_budget
from ctxsweep.errors import InputError
from ctxsweep.measures.diagnosis import Cause, Finding
from ctxsweep.measures.diagnosis_presence import Presence
from ctxsweep.records import RunResult, series_name
from ctxsweep.runs.spec import DEFAULT_MAX_TOKENS
from ctxsweep.strategies.base import MAX_BUDGET
from ctxsweep.strategies.registry import parse_strategy
from ctxsweep.strategies.spec import Spec

_MOST_FIXES = 2
_SMALL_VIEW = 2000
"""The published reading curves are nearly flat below this."""
_LOST_FACTS = (Cause.DROPPED, Cause.SHORTENED, Cause.SUMMARISED)


@dataclass(frozen=True)
class Fix:
    action: str
    """What to do and why, in a sentence."""
    spec: Spec
    memory: str | None

    @property
    def series(self) -> str:
        return series_name(str(self.spec), self.memory)


def is_free(spec: Spec) -> bool:
    """Whether running it offline is sure to cost nothing. Users' code may call anyone."""
    try:
        return spec.is_builtin and parse_strategy(spec) is not None
    except InputError:
        return False


def propose(finding: Finding, run: RunResult, presence: Presence) -> list[Fix]:
    """The likeliest first. There may be none."""
    if not run.ending.is_measured:
        return []
    fixes = []
    if finding.cause in (Cause.OTHER_THREAD, *_LOST_FACTS) and run.memory not in (None, "store"):
        action = "Keep each thread whole in a checkpointer, and the user's facts in a store."
        fixes.append(Fix(action, Spec(run.spec), "store"))
    # A strategy cannot keep what the memory never hands it.
    if not fixes or (finding.cause in _LOST_FACTS and run.memory == "thread"):
        changes = _changes(finding, run, presence)
        fixes += [Fix(action, spec, run.memory) for action, spec in changes if spec]
    unique = {fix.series: fix for fix in fixes if fix.series != series_name(run.spec, run.memory)}
    return list(unique.values())[:_MOST_FIXES]


def _changes(
    finding: Finding, run: RunResult, presence: Presence
) -> Iterator[tuple[str, Spec | None]]:
    cause, peak = finding.cause, max((turn.view_tokens for turn in run.turns), default=0)
    budget = run.max_tokens or min(round_budget(peak), DEFAULT_MAX_TOKENS)
    spec, keeper = Spec(run.spec), Spec("ledger")
    if cause in (Cause.TASK_LOST, Cause.LOOP, Cause.REFUSED):
        yield "Keep the newest messages, not the oldest.", _with(spec, keep="last")
        yield "Pin the task, so that it stays in every view.", _with(spec, pin_task=True)
        yield "Never start the view on a tool result.", _with(spec, start_on="any")
        if run.strategy != "trimming" and not spec.is_baseline:
            action = "Trim with the task pinned and every call beside its result."
            yield action, Spec("trimming").varied(max_tokens=budget)
    cramped = cause in (Cause.LOOP, Cause.NEVER_READ, Cause.OTHER_THREAD)
    if cramped and _with(spec, keep="last") is None:
        action = "Double the room in the view."
        yield action, _with(spec, max_tokens=2 * budget, size=2 * (run.window or 0))
    if cause == Cause.OVERFLOW:
        cap = min(budget, round_budget(run.params.get("context_limit", peak) / 2, up=False))
        yield "Cap the view well inside the model's context.", keeper.varied(max_tokens=cap)
    if cause in _LOST_FACTS:
        if spec.names != keeper.names:
            action = "Keep what is likely to be needed again, in place of only the newest."
            yield action, keeper.varied(max_tokens=budget)
        if cause == Cause.SUMMARISED:
            yield "Give the summary more of the room.", _with(spec, summary_share=0.5)
            action = "Let the summariser read all that it replaces."
            yield action, _with(spec, trim_tokens_to_summarize=0)
        wider = max(round_budget(_reach(finding, run, presence)), round_budget(1.5 * budget))
        action = "Widen the view, so that it reaches further back."
        yield action, _with(spec, max_tokens=wider, size=2 * (run.window or 0))
    if cause == Cause.MISREAD:
        size = median_high(run.turns[m.turn - 1].view_tokens for m in finding.misses if m.turn)
        if size > _SMALL_VIEW:
            smaller = max(min(round_budget(size / 2), budget), _SMALL_VIEW)
            action = "Shrink the view: models read short ones better."
            yield action, _with(spec, max_tokens=smaller) or keeper.varied(max_tokens=smaller)


def _reach(finding: Finding, run: RunResult, presence: Presence) -> int:
    """The size of a view that reaches back to half of the lost facts."""
    sizes = [turn.history_tokens for turn in run.turns]
    spans = [
        sizes[miss.item.turn - 1] - sizes[max(presence.arrival(miss.message) - 2, 0)]
        for miss in finding.misses
        if miss.item.turn and miss.message is not None
    ]
    return min(sizes[0] + median_high(spans or [0]), MAX_BUDGET)


def _with(spec: Spec, **values: object) -> Spec | None:
    """None if that changes nothing, or might cost money."""
    return (
        spec.varied(**values) if is_free(spec) and spec.varied(**values) != spec.varied() else None
    )
