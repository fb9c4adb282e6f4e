"""A sweep as one HTML file, whose charts work offline."""

import base64
import hashlib
from importlib.resources import files
from typing import Any

import jinja2
from plotly.offline import get_plotlyjs

from ctxsweep.analysis.advice.today import with_today
from ctxsweep.analysis.deltas import turn_deltas
from ctxsweep.analysis.paired import with_baseline
from ctxsweep.analysis.results import Results, load_turns
from ctxsweep.analysis.summary import Row, faults_of, is_sound, measured, notes_of, of_series
from ctxsweep.report.advice_report import AdviceReport
from ctxsweep.report.bill.summary import BillSummary
from ctxsweep.report.charts.bill import parts_chart
from ctxsweep.report.charts.curves import against_cost, budget_curves, length_curves
from ctxsweep.report.charts.rereads import BOTH_COSTS, has_rereads, on_one_scale
from ctxsweep.report.charts.style import colour_of
from ctxsweep.report.charts.turns import dollar_deltas, token_deltas
from ctxsweep.report.evaluation import CHECKS_SCORE
from ctxsweep.report.headline import headline
from ctxsweep.report.names import series_title
from ctxsweep.report.table import DIFFERENCES, columns_of_differences, columns_of_rows, key_to
from ctxsweep.runs.measures.measure import COST, COST_WITH_REREADS, INPUT_TOKENS, REREADS
from ctxsweep.sweeps.store.database import Store

_DRAWING = """
function draw(element) {
  const {data, layout} = JSON.parse(element.dataset.figure);
  const colour = name => getComputedStyle(document.body).getPropertyValue(name).trim();
  for (const axis of [layout.xaxis, layout.yaxis])
    Object.assign(axis, {gridcolor: colour("--rule"), zerolinecolor: colour("--quiet")});
  layout.font = {color: colour("--ink"), family: "system-ui, sans-serif"};
  layout.paper_bgcolor = layout.plot_bgcolor = colour("--paper");
  const modeBarButtons = [["toImage", "zoom2d", "pan2d", "resetScale2d"]];
  Plotly.react(element, data, layout, {displaylogo: false, responsive: true, modeBarButtons});
}
const drawOpen = () => document.querySelectorAll("[data-figure]").forEach(element => {
  if (!element.closest("details:not([open])")) draw(element);
});
document.addEventListener("toggle", drawOpen, true);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawOpen);
drawOpen();
"""


def html_report(
    store: Store,
    results: Results,
    advice: AdviceReport | None,
    bill: BillSummary | None,
    bold: str | None = None,
) -> str:
    sweep, rows = results.sweep, results.rows
    compared = list(dict.fromkeys(row.series for row in rows if not row.spec.is_baseline))
    compared.sort(key=lambda series: series != bold)
    rows = advice.rows if advice else rows
    listed = with_today(rows)
    columns, differences = columns_of_rows(listed), columns_of_differences(rows)
    template = files("ctxsweep.report.exports").joinpath("report.html").read_text(encoding="utf-8")
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    # The page may run these two scripts and nothing else, and may fetch nothing.
    scripts = [get_plotlyjs(), _DRAWING]
    page = environment.from_string(template).render(
        sweep=sweep,
        finished=len(results.runs),
        prices=results.prices,
        notes=notes_of(rows),
        advice=advice,
        bill=bill,
        bill_chart=parts_chart(bill.bill).to_json(validate=False) if bill else None,
        curves=_curves(rows, sweep.length_unit, bold) if rows else [],
        configurations=[_configuration(store, results, series) for series in compared],
        headings=[column.title for column in columns],
        table=zip(*(column.texts() for column in columns), map(faults_of, listed), strict=True),
        key=key_to(columns, sweep.kind),
        differences=differences,
        differences_title=DIFFERENCES,
        difference_rows=zip(*(column.texts() for column in differences), strict=True),
        settings=_settings(results),
        scripts=scripts,
        hashes=[base64.b64encode(hashlib.sha256(s.encode()).digest()).decode() for s in scripts],
    )
    return page.encode(errors="replace").decode()


def _curves(rows: list[Row], unit: str, bold: str | None) -> list[tuple[str, str]]:
    main = rows[0].kind.main
    measures = (main, INPUT_TOKENS, COST)
    if rows[0].length is None:
        figures, where = [budget_curves(rows, measure) for measure in measures], ""
    else:
        figures = [length_curves(rows, unit, measure, bold) for measure in measures]
        longest = max(row.length or 0 for row in rows)
        rows, where = [row for row in rows if row.length == longest], f", at {longest} {unit}"
    titles = [measure.axis.partition(" (")[0].capitalize() for measure in measures]
    if has_rereads(rows):
        figures[2:] = on_one_scale(rows, lambda cost: budget_curves(rows, cost)).values()
        titles[2:] = BOTH_COSTS.values()
        figures.append(budget_curves(rows, REREADS))
        titles.append(REREADS.axis.capitalize())
    figures.append(against_cost(rows, main, COST_WITH_REREADS if has_rereads(rows) else COST))
    titles.append(f"{main.title.capitalize()} against cost{where}")
    if rows[0].kind.tasks:
        for figure in (figures[0], figures[-1]):
            figure.update_yaxes(title_text=CHECKS_SCORE)
    return [
        (title, figure.to_json(validate=False))
        for title, figure in zip(titles, figures, strict=True)
    ]


def _configuration(store: Store, results: Results, series: str) -> dict[str, Any]:
    """A configuration's sentence, and its turns at the longest length or on the longest trace."""
    runs, unit = measured(of_series(results.runs, series)), results.sweep.length_unit
    described: dict[str, Any] = {"series": series_title(series), "charts": []}
    described["headline"] = headline(results.runs, series, unit)
    if not runs:
        return described
    longest = max(runs, key=lambda run: (run.length or 0, run.history_tokens))
    own = [run for run in runs if (run.length, run.trace) == (longest.length, longest.trace)]
    if matched := with_baseline(own, results.runs):
        turns = load_turns(store, [run for pair in matched for run in pair])
        drawn = (turn_deltas(turns, matched), longest.kind.evidence, colour_of(longest.strategy))
        described["charts"] = [
            draw(*drawn).to_json(validate=False) for draw in (token_deltas, dollar_deltas)
        ]
        trace = longest.trace_name
        described["where"] = f"on {trace}" if trace else f"at {longest.length} {unit}"
        described["sound"] = is_sound(own)
    return described


def _settings(results: Results) -> dict[str, str]:
    sweep = results.sweep
    values = sweep.kind.settings() | {"code": sweep.conditions.get("code")}
    return {name: _words(value) for name, value in values.items() if value}


def _words(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{key} {item}" for key, item in value.items() if item is not None)
    return "; ".join(map(str, value)) if isinstance(value, list) else str(value)
