"""Trying a fix: the small sweep that tests it, and what that sweep showed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ctxsweep.advice.fixes import Fix, is_free
from ctxsweep.errors import InputError
from ctxsweep.measures.diagnosis import Finding, is_miss
from ctxsweep.measures.measure import COST
from ctxsweep.measures.paired import paired_difference, pairs, verdict
from ctxsweep.measures.summary import Run, faults_of, is_sound, summarise
from ctxsweep.records import Cell, Item, RunResult
from ctxsweep.store.sweeps import Sweep
from ctxsweep.strategies.spec import Spec

TRIAL_SEEDS = 5


@dataclass(frozen=True)
class Outcome:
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
        return changes | {"traces": [t for t in sweep.spec.traces if t.digest == run.trace]}
    seeds = min(sweep.spec.seeds, TRIAL_SEEDS)
    first = max(sweep.spec.first_seed, run.seed - seeds + 1)
    return changes | {"lengths": [run.length], "seeds": seeds, "first_seed": first}


def judge(
    finding: Finding, fixed: RunResult, before: Sequence[Run], after: Sequence[Run]
) -> Outcome:
    """`fixed` is the inspected run, done again with the fix."""
    matched, cell = pairs(after, before), Cell(fixed.length, fixed.seed, fixed.trace)
    this = next((pair for pair in matched if pair[0].cell == cell), None)
    if this is None:
        return Outcome(False, f"It could not be measured: {fixed.reason or fixed.ending}.")
    new, old = ([pair[side] for pair in matched] for side in (0, 1))
    figure = this[0].kind.main
    gain = (this[0][figure] or 0) - (this[1][figure] or 0)
    difference = paired_difference(new, old, figure)
    worse = difference.is_clear and (difference.mean or 0) < 0
    helped = is_sound(new) and not worse and (gain > 1e-9 or not is_sound([this[1]]))
    lines = ["It helped this run." if helped else "It did not help."]
    if finding.misses:
        lines.append(f"It mends {_mended(finding, fixed)} of these {len(finding.misses)} misses.")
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
    elif row[COST] is not None and old_row[COST] is not None:
        was = f"${old_row[COST]:,.4f}" + ("" if old_row.sound else " for a faulty one")
        lines.append(f"A run costs ${row[COST]:,.4f}, against {was}.")
    return Outcome(helped, " ".join(lines))


def _mended(finding: Finding, fixed: RunResult) -> int:
    def name(item: Item) -> tuple[Any, ...]:
        # A recording keeps its turns. An agent may take others to reach the same question.
        place = (item.turn, item.answer) if item.kind == "need" else ()
        return (item.kind, item.question, *place)

    still_missed = Counter(name(item) for item in fixed.items if is_miss(item))
    return (Counter(name(miss.item) for miss in finding.misses) - still_missed).total()
