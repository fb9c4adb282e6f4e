"""The worst figure that a user accepts: the check behind `--fail-under` and advice."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ctxsweep.analysis.summary import Row, Run, faults_of, is_sound, of_series
from ctxsweep.runs.kinds import Kind
from ctxsweep.runs.measures.measure import (
    COST,
    COST_WITH_REREADS,
    INPUT_TOKENS,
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
    measure: Measure
    bound: float

    def admits(self, figure: float | None) -> bool:
        return figure is not None and self.measure.better * (figure - self.bound) >= -_ROUNDING

    def gap(self, figure: float | None) -> float:
        """How far it falls short. What was not measured sets no row apart."""
        return 0 if figure is None or self.admits(figure) else abs(figure - self.bound)

    def shortfall(self, row: Row) -> str:
        """Why the row misses it; empty if it does not."""
        measure, figure = self.measure, row[self.measure]
        if not row.sound:
            return faults_of(row) or "flagged, or ended early, on other runs"
        if measure in row.not_measured:
            return f"its {measure.key} was not measured"
        if figure is None:
            return f"its {measure.why_none}"
        side = "over" if measure.better is Better.LOWER else "under"
        missed = f"{measure.key} {measure.unit.text(figure)} is {side} {self.bound:g}"
        return "" if self.admits(figure) else missed


def floors_for(kind: Kind, least: float | None, most_rereads: float | None) -> tuple[Floor, ...]:
    if most_rereads is not None and not kind.reports(REREADS):
        raise InputError("a limit on re-reads is for replays: a scenario's agent has its own turns")
    bounds = ((kind.main, least), (REREADS, most_rereads))
    return tuple(Floor(measure, bound) for measure, bound in bounds if bound is not None)


def default_floors(row: Row, *, with_rereads: bool = False) -> tuple[Floor, ...]:
    """Re-reads are limited where the row has them, or `with_rereads` says that new runs will."""
    share = Floor(default_measure(row) or row.kind.main, DEFAULT_FLOOR)
    is_looped = with_rereads or row[REREADS] is not None
    return (share, Floor(REREADS, DEFAULT_REREADS)) if is_looped else (share,)


def default_measure(row: Row) -> Measure | None:
    """Logs whose calls copy no id may still quote lines. None if they do neither."""
    return next((m for m in (row.kind.main, QUOTE_RETENTION) if row[m] is not None), None)


def floors_in_words(floors: Sequence[Floor]) -> str:
    """A share of 0 asks for nothing, and is left out beside another floor."""
    wanted = [
        f"at most {floor.bound:g} {floor.measure.axis}"
        if floor.measure.better is Better.LOWER
        else f"a {floor.measure.in_words} of {floor.bound:g}"
        for floor in floors
        if floor.bound or floor is floors[-1]
    ]
    return " and ".join(wanted)


def ranking_cost(rows: Sequence[Row]) -> Measure:
    """The truest cost that all the rows have."""
    costs = (COST_WITH_REREADS, COST)
    return next((c for c in costs if all(row[c] is not None for row in rows)), INPUT_TOKENS)


def best_of(rows: Sequence[Row]) -> Row | None:
    """At the greatest length, the cheapest to hold the default floors; else the nearest to them.

    Rows with fewer runs than the others are still filling in, and cannot be set against them.
    """
    length = max((row.length or 0 for row in rows), default=0)
    rows = [row for row in rows if (row.length or 0) == length and row.sound]
    most = max((row.runs for row in rows), default=0)
    rows = [row for row in rows if row.runs == most]
    cost = ranking_cost(rows)

    def rank(row: Row) -> tuple[float, ...]:
        return *(floor.gap(row[floor.measure]) for floor in default_floors(row)), row[cost] or 0

    return min(rows, key=rank, default=None)


def lost_most(runs: Iterable[Run], measure: Measure) -> list[Run]:
    """The runs that lost anything by the measure, by how much they took from its pooled figure."""

    def loss(run: Run) -> float:
        if (figure := run[measure]) is None:
            return 0
        weight = (run[measure.per] or 0) if measure.per else 1
        return weight * (figure if measure.better is Better.LOWER else 1 - figure)

    return sorted((run for run in runs if loss(run) > _ROUNDING), key=loss, reverse=True)


def shortfalls(rows: Sequence[Row], runs: Sequence[Run], floors: Sequence[Floor]) -> list[str]:
    """The baseline is only a yardstick, unless it ran alone."""
    found = []
    for row in [row for row in rows if not row.spec.is_baseline] or rows:
        where = row.series + ("" if row.length is None else f" at length {row.length}")
        for floor in floors if row.sound else floors[:1]:
            if why := floor.shortfall(row):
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
    return f"; most in {', '.join(worst[:_TRACES_NAMED])}" if worst else ""
