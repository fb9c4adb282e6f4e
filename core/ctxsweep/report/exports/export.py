"""A stored sweep as a file's text. No export names a folder or an endpoint of this machine."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ctxsweep.analysis.advice.recommendation import recommend
from ctxsweep.analysis.advice.stored import stored_candidates
from ctxsweep.analysis.bill.stored import stored_bill
from ctxsweep.analysis.floor import Floor
from ctxsweep.analysis.results import Results, load_results
from ctxsweep.analysis.summary import Row, faults_of
from ctxsweep.report.advice_report import AdviceReport
from ctxsweep.report.bill.summary import summary_of
from ctxsweep.report.exports.bundle import Redaction, load_bundle, redacted
from ctxsweep.report.exports.json_writing import json_text
from ctxsweep.report.exports.markdown import earlier_results, markdown_report
from ctxsweep.report.exports.numbering import with_numbered_traces, without_errors
from ctxsweep.runtime.errors import InputError
from ctxsweep.sweeps.store.database import Store
from ctxsweep.sweeps.store.sweeps import Sweep


def export_text(
    store: Store,
    sweep: Sweep,
    form: str,
    price: str | None = None,
    against: Path | None = None,
    *,
    bold: str | None = None,
    floors: Sequence[Floor] | None = None,
) -> str:
    """A sweep as the text of a CSV, JSON, Markdown or HTML file.

    `against` is an earlier JSON export, for the Markdown report; `bold`, the HTML's curve;
    `floors`, the thresholds of the recommendation, in place of those of the latest search.
    """
    if against and form != "md":
        raise InputError("--against goes with --format md")
    own, redaction = load_results(store, sweep, price), Redaction(sweep)
    results = Results(redaction.sweep(sweep), list(map(redaction.priced, own.runs)), own.price)
    if form == "csv":
        return _rows_as_csv(results)
    if form == "json":
        figures = results.prices_as_json() | {"rows": [row.as_json() for row in results.rows]}
        return json_text(redacted(load_bundle(store, sweep)), figures)
    bill = stored_bill(store, sweep, price)
    summary = summary_of(bill, redaction.text) if bill else None
    # The reports are passed around, so nothing in them may come from the logs' text.
    results = with_numbered_traces(results)
    stored, advice = stored_candidates(store, own, floors), None
    found = recommend(without_errors(map(redaction.priced, stored.runs)), stored.floors)
    if found and found.has_alternatives:
        advice = AdviceReport(results, found, bill, searched=stored.searched)
    if form == "md":
        return markdown_report(
            results, advice, summary, earlier_results(against, own) if against else None
        )
    from ctxsweep.report.exports.html import html_report

    return html_report(store, results, advice, summary, bold and redaction.text(bold))


def _rows_as_csv(results: Results) -> str:
    sweep = results.sweep
    shared = {"sweep": sweep.id, "name": sweep.name, "status": sweep.status}
    shared |= {"evidence": sweep.evidence, "prices": ", ".join(results.prices)}
    return csv_text(rows_frame(results.rows, shared))


# Where the list separator is a semicolon or a tab, a spreadsheet starts a cell after those too.
_FORMULA_START = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[ "]{0,64}[=+\-@＝＋－＠])|^(?=\s)""")


def rows_frame(rows: Sequence[Row], shared: dict[str, str]) -> pd.DataFrame:
    """Every figure of the rows, after the `shared` columns."""
    records = [
        shared | row.as_json() | {"faults": faults_of(row), "evidence": row.kind.evidence}
        for row in rows
    ]
    # As objects, or a column of whole numbers with one gap would be written as 4000.0.
    frame = pd.DataFrame(records, columns=None if rows else list(shared), dtype=object)
    frame = frame.drop(columns=["endings", "reasons"], errors="ignore")
    lists = [name for name in ("not_measured", "notes") if name in frame]
    return frame.assign(**{name: frame[name].map(" ".join, na_action="ignore") for name in lists})


def csv_text(frame: pd.DataFrame) -> str:
    rows = [list(map(_inert, row)) for row in frame.itertuples(index=False)]
    inert = pd.DataFrame(rows, columns=list(map(_inert, frame.columns)), dtype=object)
    return inert.to_csv(index=False, lineterminator="\r\n")


def _inert(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    return _FORMULA_START.sub("'", cell.encode(errors="replace").decode())
