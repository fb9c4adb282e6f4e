"""The one table of rows, for the terminal, the pages and the report."""

from collections.abc import Sequence
from dataclasses import dataclass

from ctxsweep.analysis.advice.today import TODAY
from ctxsweep.analysis.evaluation import compared_in, difference_in
from ctxsweep.analysis.summary import Row
from ctxsweep.report.evaluation import quality_verdict
from ctxsweep.runs.kinds import Kind
from ctxsweep.runs.measures.measure import (
    COST_WITH_REREADS,
    MEASURES,
    QUALITY,
    SCORE,
    SHIPPED_COST,
    Measure,
    Unit,
)

AVERAGES = "Averages per run (the baseline keeps everything)"
DIFFERENCES = "Each strategy minus the baseline, as an average per task with its 95% interval"
_MEANINGS = {
    "length": "how much unrelated material was added to the task",
    "on figures": "quality on the facts that are numbers",
    "on words": "quality on the facts that are words",
    "retention": "of the values that the agent used later (ids, paths), the share in its prompt",
    "in context": "the share of those values that also kept the text around them",
    "quotes": "of the lines that the agent quoted later, the share in its prompt",
    "passages": "the same for passages of several lines, such as the old text of an edit",
    "re-reads/100": "extra calls to fetch something that had been dropped, per 100 turns",
    "input": "input tokens over all turns",
    "reported": "input tokens as the provider counted them",
    "estimated": "input tokens as they were estimated beforehand",
    "peak": "tokens in the largest prompt",
    "cost": "with the provider's prompt cache",
    "with re-reads": "that cost, with the re-reads added",
    "with caching on": "that cost again, once the middleware has turned caching on",
    "uncached": "the cost without any cache",
    "per solved": "the cost per solved task",
    "repeated calls": "tool calls that the agent had already made with the same arguments",
    "spent": "what was really paid for the calls",
    "faulty": "prompts, in all runs, that were invalid, over budget or lacked a required message",
}


@dataclass(frozen=True)
class Column:
    """One column of a table: its title and a cell for each row."""

    title: str
    cells: Sequence[float | str | None]
    unit: Unit | None = None
    """None for text."""
    why_missing: Sequence[str] = ()
    """For each row, what to show if its cell is None. Without it, that is a dash."""

    def texts(self) -> list[str]:
        shown = self.unit.text if self.unit else str
        missing = self.why_missing or ["-"] * len(self.cells)
        return [
            cell if isinstance(cell, str) else why if cell is None else shown(cell)
            for cell, why in zip(self.cells, missing, strict=True)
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
        why_missing = [_why_missing(row, measure, rows) for row in rows]
        columns.append(Column(measure.title, cells, measure.unit, why_missing))
        bounds = [row.bounds(measure) for row in rows]
        if any(bounds) and not measure.per and any(measure is row.kind.main for row in rows):
            columns.append(
                Column("95% interval", [b and f"{b[0]:.2f} to {b[1]:.2f}" for b in bounds])
            )
    faulty = [None if row.series == TODAY else row.flagged_turns_total for row in rows]
    return [*columns, Column("faulty", faulty, Unit.COUNT)]


def _why_missing(row: Row, measure: Measure, rows: Sequence[Row]) -> str:
    if row.series == TODAY:  # It only has a cost.
        return "-"
    if measure in row.not_measured:
        return "not measured"
    no_row_has_it = all(other[measure] is None for other in rows)
    is_unmeasurable = measure.unmeasurable and no_row_has_it and any(r.sound for r in rows)
    return "not measurable" if is_unmeasurable else "-"


def key_to(columns: Sequence[Column], kind: Kind) -> dict[str, str]:
    """What each column means, by its title, for the titles that do not explain themselves."""
    meanings = _MEANINGS | {QUALITY.title: f"{kind.quality_meaning}, from 0 to 1"}
    return {column.title: meanings[column.title] for column in columns if column.title in meanings}


def columns_of_differences(rows: Sequence[Row]) -> list[Column]:
    """The columns of differences from the baseline. Empty where no row has any."""
    rows = [row for row in rows if difference_in(QUALITY) in row.figures]
    if not rows:
        return []
    columns = [
        Column("strategy", [row.series for row in rows]),
        Column("verdict on quality", list(map(quality_verdict, rows))),
    ]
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
