"""The worst figure that a user accepts: the check behind `--fail-under` and advice."""

from collections.abc import Sequence
from dataclasses import dataclass

from ctxsweep.measures.measure import Better, Measure
from ctxsweep.measures.summary import Row, faults_of

_ROUNDING = 1e-9


@dataclass(frozen=True)
class Floor:
    measure: Measure
    bound: float

    def admits(self, figure: float | None) -> bool:
        return figure is not None and self.measure.better * (figure - self.bound) >= -_ROUNDING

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


def shortfalls(rows: Sequence[Row], floor: Floor) -> list[str]:
    """The baseline is only a yardstick, unless it ran alone."""
    return [
        f"{row.series}{'' if row.length is None else f' at length {row.length}'}: {why}"
        for row in [row for row in rows if not row.spec.is_baseline] or rows
        if (why := floor.shortfall(row))
    ]
