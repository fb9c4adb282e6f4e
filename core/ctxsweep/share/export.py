"""A stored sweep as a file's text. No export names a folder or an endpoint of this machine."""

from ctxsweep.share.bundle import load_bundle
from ctxsweep.share.csv_text import csv_text, rows_frame
from ctxsweep.share.json_writing import json_text
from ctxsweep.share.redaction import Redaction, redacted
from ctxsweep.store.database import Store
from ctxsweep.store.sweeps import Sweep
from ctxsweep.sweep.results import Results, load_results

MEDIA_TYPES = {"html": "text/html", "csv": "text/csv", "json": "application/json"}


def export_text(store: Store, sweep: Sweep, form: str, price: str | None = None) -> str:
    own, redaction = load_results(store, sweep, price), Redaction(sweep)
    results = Results(redaction.sweep(sweep), list(map(redaction.priced, own.runs)), own.price)
    if form == "csv":
        return _rows_as_csv(results)
    if form == "json":
        figures = {"prices": results.prices, "rows": [row.as_json() for row in results.rows]}
        return json_text(redacted(load_bundle(store, sweep)), figures)
    from ctxsweep.share.report import html_report

    return html_report(store, results)


def _rows_as_csv(results: Results) -> str:
    sweep = results.sweep
    shared = {"sweep": sweep.id, "name": sweep.name, "status": sweep.status}
    shared |= {"evidence": sweep.evidence, "prices": ", ".join(results.prices)}
    return csv_text(rows_frame(results.rows, shared))
