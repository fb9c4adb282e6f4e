"""A sweep's curves, and under them the per-turn cost of one configuration."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import plotly.graph_objects as go
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from ctxsweep.analysis.advice.recommendation import ranking_cost
from ctxsweep.analysis.results import Results
from ctxsweep.analysis.summary import Run, is_sound, longest, measured, of_series
from ctxsweep.report.charts.curves import budget_curves, length_curves
from ctxsweep.report.charts.style import colour_of
from ctxsweep.report.charts.turns import both_deltas
from ctxsweep.report.headline import headline
from ctxsweep.runs.measures.measure import (
    COST,
    INPUT_TOKENS,
    QUALITY,
    QUOTE_RETENTION,
    REREADS,
    RETENTION,
    USER_TEXT_KEPT,
    Measure,
)
from ctxsweep.sweeps.store.sweeps import Status, Sweep
from ctxsweep.ui import data
from ctxsweep.ui.controls import choice, number
from ctxsweep.ui.evaluation_view import show_evaluation
from ctxsweep.ui.navigation import go_to, link_to, selection
from ctxsweep.ui.text import plain
from ctxsweep.ui.widgets import (
    CHART_CONFIG,
    cell_control,
    chart,
    evidence_note,
    flag_warnings,
    priced,
)

_FORGOTTEN = {
    "Re-reads": REREADS,
    "Needs": RETENTION,
    "Quotes": QUOTE_RETENTION,
    "User's words": USER_TEXT_KEPT,
}
_segments = partial(st.segmented_control, required=True, label_visibility="collapsed")


@dataclass(frozen=True)
class Areas:
    sliders: DeltaGenerator
    status: DeltaGenerator
    curves: DeltaGenerator
    settings: DeltaGenerator
    deltas: DeltaGenerator

    @classmethod
    def laid_out(cls) -> Self:
        # Two rows, so that on a narrow screen the curves come right after their sliders.
        (sliders, curves), (settings, deltas) = st.columns([1, 3]), st.columns([1, 3])
        # The status is one container whatever it holds, so that the charts keep their place.
        return cls(sliders, curves.container(), curves, settings, deltas)


@dataclass(frozen=True)
class Shown:
    sweep: Sweep
    focus: str
    """The series in bold."""
    price: str | None


def show_results(results: Results, focus: str, areas: Areas) -> None:
    sweep, runs = results.sweep, measured(of_series(results.runs, focus))
    if not results.rows:
        return
    with areas.curves:
        charts = {"scenario": _show_lengths, "replay": _show_budgets, "evaluation": show_evaluation}
        charts[sweep.kind.name](results, focus)
    if sweep.kind.traces:
        with areas.settings, st.container(border=True):
            runs = cell_control(sweep, runs, quiet=True)
    shown = selection()
    chosen = [run for run in runs if (run.length, run.trace_name) == (shown.length, shown.trace)]
    with areas.deltas:
        show_deltas(results, chosen or longest(runs))


def _show_lengths(results: Results, focus: str) -> None:
    sweep, rows = results.sweep, results.rows
    st.markdown(f"**{plain(headline(results.runs, focus, sweep.length_unit))}**")
    with st.container(border=True):
        figure = length_curves(rows, sweep.length_unit, _figure_control(results), focus)
        clickable_chart(figure, "curves")
        evidence_note(sweep.kind, results.prices)
    flag_warnings(rows)


def _show_budgets(results: Results, focus: str) -> None:
    """A mean over only some of the traces cannot be set beside the others, and is not drawn."""
    sweep, most = results.sweep, max(row.runs for row in results.rows)
    whole = len(sweep.kind.traces) if sweep.status == Status.RUNNING else most
    rows = [row for row in results.rows if row.runs == whole]
    if not rows:
        return
    sentence, cost = st.container(), ranking_cost(rows)
    with st.container(border=True):
        dear, lossy = st.columns([3, 2])
        with dear:
            with st.container(horizontal=True, vertical_alignment="center"):
                st.markdown("Conversations a month", width="content")
                count = monthly_control(label_visibility="collapsed", width=150)
            clickable_chart(budget_curves(rows, cost, focus, sweep.spec.max_tokens), "curves")
        with lossy:
            offered = {"Quality": QUALITY} | _FORGOTTEN
            known = {n: m for n, m in offered.items() if any(row[m] is not None for row in rows)}
            known = known or {"Needs": RETENTION}
            measure = known[
                choice("Forgotten", "forgotten", list(known), widget=_segments, quiet=True)
            ]
            figure = budget_curves(rows, measure, focus, sweep.spec.max_tokens)
            clickable_chart(figure.update_layout(showlegend=False), "forgotten_curves")
        if any(row.series == focus for row in rows):
            st.markdown(plain(headline(results.runs, focus)))
        evidence_note(sweep.kind, results.prices)
    if advice := data.advice_of(results, monthly=count):
        sentence.markdown(f"**{plain(' '.join(advice.answer))}**")
    flag_warnings(rows)


def monthly_control(**look: Any) -> int:
    return number("Conversations a month", "monthly", 1000, 1, 10**9, step=100, **look)


def clickable_chart(figure: go.Figure, key: str) -> None:
    """A click on a point opens its runs."""
    if point := clicked_point(figure, key):
        go_to("inspect", series=point[0], length=point[1])


def clicked_point(figure: go.Figure, key: str) -> tuple[str, int | None] | None:
    """Draw a chart of rows, and return the series and the length of a point that was clicked."""
    event = st.plotly_chart(
        figure, key=key, on_select="rerun", selection_mode="points", config=CHART_CONFIG
    )
    clicked = [
        point["customdata"] for point in event["selection"]["points"] if "customdata" in point
    ]
    return (clicked[0][0], clicked[0][1]) if clicked else None


def show_deltas(results: Results, runs: list[Run]) -> None:
    """For runs of one configuration, at one length."""
    deltas = data.deltas_of(results, runs)
    if deltas.empty:
        return
    first, sweep = runs[0], results.sweep
    where = "" if first.length is None else f" at {first.length} {sweep.length_unit}"
    if first.trace_name and all(run.trace == first.trace for run in runs):
        where = f" on {plain(first.trace_name)}"
    colour = colour_of(first.strategy)
    with st.container(border=True):
        st.markdown(f"**Each turn of {plain(first.series)}{where}, against the baseline**")
        chart(both_deltas(deltas, sweep.evidence, colour), "turn_deltas")
        reading = "Below zero is saved" if is_sound(runs) else "Flagged: below zero is no saving"
        st.caption(
            f"{reading}. A turn that only one of the two runs took counts in full. {priced(runs)}"
        )
        link_to("costs", "See the running total and what grows", series=first.series)


def _figure_control(results: Results) -> Measure:
    kinds = [m for row in results.rows for m in row.figures if m.key.startswith("quality_")]
    figures = {"Quality": QUALITY} | {plain(m.axis.partition(" (")[0]): m for m in kinds}
    figures |= {"Tokens": INPUT_TOKENS, "Dollars": COST}
    return figures[choice("Show", "figure", list(figures), widget=_segments, quiet=True)]
