"""The change of settings that answers a diagnosis, and the small sweep that tests it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from statistics import median_high
from typing import Any

from ctxsweep.agent.items import Item
from ctxsweep.analysis.advice.growth import round_budget
from ctxsweep.analysis.advice.recommendation import gaps, is_improvement, ranking_cost
from ctxsweep.analysis.diagnosis import Cause, Finding, is_miss
from ctxsweep.analysis.diagnosis_presence import Presence
from ctxsweep.analysis.floor import Floor, default_floors
from ctxsweep.analysis.intervals import Estimate
from ctxsweep.analysis.paired import paired_difference, pairs
from ctxsweep.analysis.summary import Row, Run, summarise
from ctxsweep.runs.measures.measure import Measure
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


class Remedy(Enum):
    """The kinds of change that are proposed."""

    STORE = auto()
    KEEP_NEWEST = auto()
    PIN_TASK = auto()
    VALID_START = auto()
    SAFE_TRIMMING = auto()
    DOUBLE_BUDGET = auto()
    FIT_CONTEXT = auto()
    KEEP_VALUES = auto()
    LONGER_SUMMARY = auto()
    SUMMARISE_ALL = auto()
    LARGER_BUDGET = auto()
    SMALLER_BUDGET = auto()


@dataclass(frozen=True)
class Fix:
    """A change of settings that may answer a finding."""

    remedy: Remedy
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
        fixes.append(Fix(Remedy.STORE, Spec(run.spec), "store"))
    # A strategy cannot keep what the memory never hands it.
    if not fixes or (finding.cause in _LOST_FACTS and run.memory == "thread"):
        changes = _changes(finding, run, presence)
        fixes += [Fix(remedy, spec, run.memory) for remedy, spec in changes if spec]
    unique = {fix.series: fix for fix in fixes if fix.series != series_name(run.spec, run.memory)}
    return list(unique.values())[:_MOST_FIXES]


def _changes(
    finding: Finding, run: RunResult, presence: Presence
) -> Iterator[tuple[Remedy, Spec | None]]:
    cause, peak = finding.cause, max((turn.view_tokens for turn in run.turns), default=0)
    budget = run.max_tokens or min(round_budget(peak), DEFAULT_MAX_TOKENS)
    spec, ledger = Spec(run.spec), Spec("ledger")
    if cause in (Cause.TASK_LOST, Cause.LOOP, Cause.REFUSED):
        yield Remedy.KEEP_NEWEST, _with(spec, keep="last")
        yield Remedy.PIN_TASK, _with(spec, pin_task=True)
        yield Remedy.VALID_START, _with(spec, start_on="any")
        if run.strategy != "trimming" and not spec.is_baseline:
            yield Remedy.SAFE_TRIMMING, Spec("trimming").varied(max_tokens=budget)
    cramped = cause in (Cause.LOOP, Cause.NEVER_READ, Cause.OTHER_THREAD)
    if cramped and _with(spec, keep="last") is None:
        yield Remedy.DOUBLE_BUDGET, _with(spec, max_tokens=2 * budget, size=2 * (run.window or 0))
    if cause == Cause.OVERFLOW:
        cap = min(budget, round_budget(run.params.get("context_limit", peak) / 2, up=False))
        yield Remedy.FIT_CONTEXT, ledger.varied(max_tokens=cap)
    if cause in _LOST_FACTS:
        if spec.names != ledger.names:
            yield Remedy.KEEP_VALUES, ledger.varied(max_tokens=budget)
        if cause == Cause.SUMMARISED:
            yield Remedy.LONGER_SUMMARY, _with(spec, summary_share=0.5)
            yield Remedy.SUMMARISE_ALL, _with(spec, trim_tokens_to_summarize=0)
        wider = max(round_budget(_reach(finding, run, presence)), round_budget(1.5 * budget))
        yield Remedy.LARGER_BUDGET, _with(spec, max_tokens=wider, size=2 * (run.window or 0))
    if cause == Cause.MISREAD:
        size = median_high(run.turns[m.turn - 1].view_tokens for m in finding.misses if m.turn)
        if size > _SMALL_VIEW:
            smaller = max(min(round_budget(size / 2), budget), _SMALL_VIEW)
            lowered = _with(spec, max_tokens=smaller) or ledger.varied(max_tokens=smaller)
            yield Remedy.SMALLER_BUDGET, lowered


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
class Trial:
    """What happened when a fix was tried."""

    helped: bool
    before: Row
    after: Row
    floors: tuple[Floor, ...]
    difference: Estimate
    """The change in the main measure."""
    misses: int
    """How many misses of the inspected run the fix was meant for."""
    misses_fixed: int

    @property
    def meets_floors(self) -> bool:
        return not any(gaps(self.after, self.floors))

    @property
    def cost(self) -> Measure:
        return ranking_cost([self.before, self.after])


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
    finding: Finding,
    fixed: RunResult,
    before: Sequence[Run],
    after: Sequence[Run],
    floors: Sequence[Floor] = (),
) -> Trial | None:
    """Compare the runs before and after a fix, as `recommend` would with those floors.

    `fixed` is the inspected run, done again with the fix. None if that could not be measured.
    """
    matched, cell = pairs(after, before), Cell(fixed.length, fixed.seed, fixed.trace)
    if not any(run.cell == cell for run, _ in matched):
        return None
    new, old = [run for run, _ in matched], [run for _, run in matched]
    new_row, old_row = summarise(new)[0], summarise(old)[0]
    return Trial(
        helped=is_improvement(new, old, floors),
        before=old_row,
        after=new_row,
        floors=tuple(floors) or default_floors(new_row),
        difference=paired_difference(new, old, new_row.kind.main),
        misses=len(finding.misses),
        misses_fixed=_misses_fixed(finding, fixed),
    )


def _misses_fixed(finding: Finding, fixed: RunResult) -> int:
    def name(item: Item) -> tuple[Any, ...]:
        # A recording keeps its turns. An agent may take others to reach the same question.
        place = (item.turn, item.answer) if item.kind == "need" else ()
        return (item.kind, item.question, *place)

    still_missed = Counter(name(item) for item in fixed.items if is_miss(item))
    return (Counter(name(miss.item) for miss in finding.misses) - still_missed).total()
