"""Floors, as `--fail-under` and the recommendation check them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ctxsweep.analysis.summary import Row, Run, faults_of, is_sound, of_series
from ctxsweep.runs.kinds import Kind
from ctxsweep.runs.measures.measure import (
    QUALITY,
    QUOTE_RETENTION,
    REREADS,
    Better,
    Measure,
)
from ctxsweep.runtime.errors import InputError

DEFAULT_FLOOR, DEFAULT_REREADS = 0.95, 5
"""One miss in twenty. Retention alone is not enough: a note of ids holds it on a tiny budget."""
_ROUNDING = 1e-9
_TRACES_NAMED = 3


@dataclass(frozen=True)
class Floor:
    """The worst figure that a user accepts on one measure, such as a retention of 0.95."""

    measure: Measure
    bound: float

    def admits(self, figure: float | None) -> bool:
        return figure is not None and self.measure.better * (figure - self.bound) >= -_ROUNDING

    def gap(self, figure: float | None) -> float:
        """How far it falls short. What was not measured sets no row apart."""
        return 0 if figure is None or self.admits(figure) else abs(figure - self.bound)

    def shortfall(self, row: Row) -> str:
        """Why a sound row misses it. Empty if it does not."""
        measure, figure = self.measure, row[self.measure]
        if measure in row.not_measured:
            return f"its {measure.key} was not measured"
        if figure is None:
            return f"its {measure.why_none}"
        side = "over" if measure.better is Better.LOWER else "under"
        missed = f"{measure.key} {measure.unit.text(figure)} is {side} {self.bound:g}"
        return "" if self.admits(figure) else missed


def floors_for(kind: Kind, least: float | None, most_rereads: float | None) -> tuple[Floor, ...]:
    if most_rereads is not None and not kind.reports(REREADS):
        raise InputError("a limit on re-reads only applies to a replay of logs")
    bounds = ((kind.main, least), (REREADS, most_rereads))
    return tuple(Floor(measure, bound) for measure, bound in bounds if bound is not None)


def default_floors(row: Row) -> tuple[Floor, ...]:
    """The floors that apply where the user gives none, on the measures that the row has.

    Logs whose tool calls copy no id may still quote lines, and the share then applies to those.
    """
    share = next((m for m in (row.kind.main, QUOTE_RETENTION) if row[m] is not None), None)
    floors = [Floor(share, DEFAULT_FLOOR)] if share else []
    if row[REREADS] is not None:
        floors.append(Floor(REREADS, DEFAULT_REREADS))
    return tuple(floors)


def reachable_floors(baseline: Row) -> tuple[Floor, ...]:
    """The default floors, asking for no more quality than the baseline itself has.

    Few agents solve 95% of their tasks. One that solves none, or breaks, sets no standard.
    """
    quality = baseline[QUALITY]
    if baseline.sound and quality and quality < DEFAULT_FLOOR:
        return (Floor(QUALITY, rounded_to_worse(QUALITY, quality)),)
    return default_floors(baseline)


def rounded_to_worse(measure: Measure, figure: float) -> float:
    """The figure rounded to its worse side, so that a near miss never reads as the threshold."""
    if measure is REREADS:
        return math.ceil(round(10 * figure, 6)) / 10
    return math.floor(round(1000 * figure, 6)) / 1000


def check_measured(floors: Sequence[Floor], baseline: Row) -> None:
    """Raise unless the sweep has a figure for every floor."""
    for floor in floors:
        if floor.measure in baseline.not_measured:
            raise InputError("re-reads were not measured in this sweep: replay its logs again")
        if baseline[floor.measure] is None:
            raise InputError(f"the threshold cannot be checked, because {floor.measure.why_none}")


def shortfall(row: Row, floors: Sequence[Floor]) -> str:
    """Why the row is not sound, or the first floor that it misses. Empty if it holds them all."""
    if not row.sound:
        return faults_of(row) or "it made a faulty prompt or ended early in other runs"
    return next(filter(None, (floor.shortfall(row) for floor in floors)), "")


def lost_most(runs: Iterable[Run], measure: Measure) -> list[Run]:
    """The runs that lost anything by the measure, by how much they took from its pooled figure."""

    def loss(run: Run) -> float:
        if (figure := run[measure]) is None:
            return 0
        weight = (run[measure.per] or 0) if measure.per else 1
        return weight * (figure if measure.better is Better.LOWER else 1 - figure)

    return sorted((run for run in runs if loss(run) > _ROUNDING), key=loss, reverse=True)


def shortfalls(rows: Sequence[Row], runs: Sequence[Run], floors: Sequence[Floor]) -> list[str]:
    """A line for each floor that a row misses. The baseline is checked only if it ran alone."""
    found = []
    for row in [row for row in rows if not row.spec.is_baseline] or rows:
        where = row.series + ("" if row.length is None else f" at length {row.length}")
        for floor in floors if row.sound else floors[:1]:
            if why := shortfall(row, [floor]):
                found.append(f"{where}: {why}{_worst_traces(row, runs, floor.measure)}")
    return found


def _worst_traces(row: Row, runs: Sequence[Run], measure: Measure) -> str:
    own = [run for run in of_series(runs, row.series) if run.trace_name]
    if row.sound:
        worst = [
            f"{r.trace_name} ({measure.unit.text(r[measure] or 0)})"
            for r in lost_most(own, measure)
        ]
    else:
        worst = [str(run.trace_name) for run in own if not is_sound([run])]
    return f"; worst in {', '.join(worst[:_TRACES_NAMED])}" if worst else ""
