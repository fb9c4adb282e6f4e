"""The one table of rows, for the terminal, the pages and the report."""

from collections.abc import Sequence
from dataclasses import dataclass

from ctxsweep.analysis.evaluation import compared_in, difference_in
from ctxsweep.analysis.summary import Row
from ctxsweep.runs.measures.measure import (
    COST_WITH_REREADS,
    MEASURES,
    QUALITY,
    SCORE,
    SHIPPED_COST,
    Measure,
    Unit,
)

DIFFERENCES = "Minus the baseline, task by task, with 95% intervals"


@dataclass(frozen=True)
class Column:
    """One column of a table: its title and a cell for each row."""

    title: str
    cells: Sequence[float | str | None]
    unit: Unit | None = None
    """None for text."""
    missing: str = "-"

    def texts(self) -> list[str]:
        shown = self.unit.text if self.unit else str
        return [
            c if isinstance(c, str) else self.missing if c is None else shown(c) for c in self.cells
        ]


def columns_of_rows(rows: Sequence[Row]) -> list[Column]:
    columns = [Column("strategy", [row.series for row in rows])]
    if any(row.length is not None for row in rows):
        columns.append(Column("length", [row.length for row in rows], Unit.COUNT))
    columns.append(Column("runs", [row.runs for row in rows], Unit.COUNT))
    scores = [m for row in rows for m in row.figures if m.key.startswith(SCORE)]
    for measure in dict.fromkeys([QUALITY, *scores, *MEASURES.values()]):
        if not (measure.title and any(measure in row.figures for row in rows)):
            continue
        cells = [row[measure] for row in rows]
        if measure is SHIPPED_COST and cells == [row[COST_WITH_REREADS] for row in rows]:
            continue
        none_at_all = measure.unmeasurable and set(cells) == {None} and any(r.sound for r in rows)
        missing = "not measurable" if none_at_all else "-"
        if any(measure in row.not_measured for row in rows):
            missing = "not measured"
        columns.append(Column(measure.title, cells, measure.unit, missing))
        bounds = [row.bounds(measure) for row in rows]
        if any(bounds) and not measure.per and any(measure is row.kind.main for row in rows):
            columns.append(
                Column("95% interval", [b and f"{b[0]:.2f} to {b[1]:.2f}" for b in bounds])
            )
    return [*columns, Column("flagged", [row.flagged_turns_total for row in rows], Unit.COUNT)]


def columns_of_differences(rows: Sequence[Row]) -> list[Column]:
    """The columns of differences from the baseline. Empty where no row has any."""
    rows = [row for row in rows if difference_in(QUALITY) in row.figures]
    columns = [Column("strategy", [row.series for row in rows])] if rows else []
    for measure in dict.fromkeys(m for row in rows for m in compared_in(row)):
        own = difference_in(measure)
        if any(row[own] is not None for row in rows):
            columns.append(Column(measure.title, [_with_bounds(row, own) for row in rows]))
    return columns


def _with_bounds(row: Row, measure: Measure) -> str | None:
    if (figure := row[measure]) is None:
        return None
    low_high = " to ".join(measure.unit.text(end, "+") for end in row.bounds(measure) or ())
    text = measure.unit.text(figure, "+")
    return f"{text} ({low_high})" if low_high else text
