"""The change of settings that answers a diagnosis, and the small sweep that tests it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median_high
from typing import Any

from ctxsweep.agent.items import Item
from ctxsweep.analysis.advice.growth import round_budget
from ctxsweep.analysis.advice.recommendation import is_improvement, ranking_cost
from ctxsweep.analysis.diagnosis import Cause, Finding, is_miss
from ctxsweep.analysis.diagnosis_presence import Presence
from ctxsweep.analysis.paired import paired_difference, pairs, verdict
from ctxsweep.analysis.summary import Run, faults_of, summarise
from ctxsweep.runs.measures.measure import INPUT_TOKENS, REREADS
from ctxsweep.runs.records import Cell, RunResult, series_name
from ctxsweep.runs.spec import DEFAULT_MAX_TOKENS
from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.strategies.base import MAX_BUDGET
from ctxsweep.runtime.strategies.registry import parse_strategy
from ctxsweep.runtime.strategies.spec import Spec
from ctxsweep.sweeps.store.sweeps import Sweep

_MOST_FIXES = 2
_SMALL_VIEW = 2000
"""The published reading curves are nearly flat below this."""
_LOST_FACTS = (Cause.DROPPED, Cause.SHORTENED, Cause.SUMMARISED)


@dataclass(frozen=True)
class Fix:
    """A change of settings that may answer a finding."""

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
    """The fixes for a finding, the likeliest first. There may be none."""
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
    """The spec with these values. None if that changes nothing, or might cost money."""
    return (
        spec.varied(**values) if is_free(spec) and spec.varied(**values) != spec.varied() else None
    )


TRIAL_SEEDS = 5


@dataclass(frozen=True)
class Outcome:
    """Whether a fix helped, with the figures in words."""

    helped: bool
    text: str


def trial_changes(sweep: Sweep, run: RunResult, fix: Fix) -> dict[str, Any]:
    """Changes to the sweep's spec: before and after, on this run's seed and its neighbours."""
    if sweep.kind.spends:
        raise InputError("a fix is never run on a live sweep, since that would spend money")
    changes: dict[str, Any] = {
        "strategies": [run.spec, str(fix.spec)] if is_free(Spec(run.spec)) else [str(fix.spec)],
        "memory": [memory for memory in dict.fromkeys([run.memory, fix.memory]) if memory],
    }
    if run.seed is None:
        return changes | {"traces": [t for t in sweep.kind.traces if t.digest == run.trace]}
    seeds = min(len(sweep.kind.seeds), TRIAL_SEEDS)
    first = max(sweep.kind.seeds.start, run.seed - seeds + 1)
    return changes | {"lengths": [run.length], "seeds": seeds, "first_seed": first}


def judge(
    finding: Finding, fixed: RunResult, before: Sequence[Run], after: Sequence[Run]
) -> Outcome:
    """Whether a fix helped, as `recommend` would judge it. `fixed` is the inspected run with it."""
    matched, cell = pairs(after, before), Cell(fixed.length, fixed.seed, fixed.trace)
    this = next((pair for pair in matched if pair[0].cell == cell), None)
    if this is None:
        return Outcome(False, f"It could not be measured: {fixed.reason or fixed.ending}.")
    new, old = ([pair[side] for pair in matched] for side in (0, 1))
    figure = this[0].kind.main
    difference = paired_difference(new, old, figure)
    helped = is_improvement(new, old)
    lines = ["It helped." if helped else "It did not help."]
    if finding.misses:
        lines.append(
            f"It fixes {_misses_fixed(finding, fixed)} of these {len(finding.misses)} misses."
        )
    if this[0][figure] is not None and this[1][figure] is not None:
        lines.append(
            f"Its {figure.title} goes from {this[1][figure]:.3f} to {this[0][figure]:.3f}."
        )
    if difference.low is not None:
        lines.append(
            f"Over {difference.count} seeds the change is {difference.mean:+.3f} (95% interval "
            f"{difference.low:+.3f} to {difference.high:+.3f}): "
            f"{verdict(difference, 'clearly better', 'clearly worse')}."
        )
    row, old_row = summarise(new)[0], summarise(old)[0]
    if not row.sound:
        lines.append(f"It is not safe to use: {faults_of(row)}.")
        return Outcome(helped, " ".join(lines))
    if row[REREADS] is not None and old_row[REREADS] is not None:
        lines.append(
            f"Re-reads per 100 turns go from {old_row[REREADS]:.1f} to {row[REREADS]:.1f}."
        )
    cost = ranking_cost([row, old_row])
    if cost is not INPUT_TOKENS and old_row[cost] is not None:
        was = f"${old_row[cost]:,.4f}" + ("" if old_row.sound else " for a faulty one")
        lines.append(f"A run costs ${row[cost]:,.4f}, against {was}.")
    return Outcome(helped, " ".join(lines))


def _misses_fixed(finding: Finding, fixed: RunResult) -> int:
    def name(item: Item) -> tuple[Any, ...]:
        # A recording keeps its turns. An agent may take others to reach the same question.
        place = (item.turn, item.answer) if item.kind == "need" else ()
        return (item.kind, item.question, *place)

    still_missed = Counter(name(item) for item in fixed.items if is_miss(item))
    return (Counter(name(miss.item) for miss in finding.misses) - still_missed).total()
