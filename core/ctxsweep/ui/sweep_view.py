"""A sweep's curves, and under them the per-turn cost of one configuration."""

import time
from functools import partial

import plotly.graph_objects as go
import streamlit as st

from ctxsweep.charts.curves import budget_curves, length_curves
from ctxsweep.charts.style import colour_of
from ctxsweep.charts.turns import dollar_deltas, token_deltas
from ctxsweep.measures.headline import headline
from ctxsweep.measures.measure import COST, INPUT_TOKENS, QUALITY, Measure
from ctxsweep.measures.summary import Run, is_sound, longest, measured, of_series
from ctxsweep.sweep.results import Results
from ctxsweep.ui import data
from ctxsweep.ui.controls import choice
from ctxsweep.ui.navigation import go_to, link_to, selection
from ctxsweep.ui.text import plain
from ctxsweep.ui.widgets import CHART_CONFIG, chart, evidence_note, flag_warnings, priced

_HEAD_START_SECONDS = 0.08
"""Charts that reach the browser together are painted together, which holds up the main one."""


def show_curves(results: Results, focus: str) -> None:
    sweep, rows = results.sweep, results.rows
    if not rows:
        return
    unit = sweep.length_unit
    st.markdown(f"**{plain(headline(results.runs, focus, unit))}**")
    with st.container(border=True):
        if sweep.kind.on_traces:
            figure = budget_curves(rows, sweep.kind.main)
        else:
            figure = length_curves(rows, unit, _figure_control(results), focus)
        clickable_chart(figure, "curves")
        evidence_note(sweep.kind, results.prices)
    flag_warnings(rows)


def show_bold_deltas(results: Results, focus: str) -> None:
    """At the selection's length or on its trace; else at the longest, or over all traces."""
    time.sleep(_HEAD_START_SECONDS)
    runs, shown = measured(of_series(results.runs, focus)), selection()
    chosen = [run for run in runs if (run.length, run.trace_name) == (shown.length, shown.trace)]
    show_deltas(results, chosen or longest(runs))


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
        tokens, dollars = st.columns(2)
        with tokens:
            chart(token_deltas(deltas, sweep.evidence, colour), "token_deltas")
        with dollars:
            chart(dollar_deltas(deltas, sweep.evidence, colour), "dollar_deltas")
        reading = "Below zero is saved" if is_sound(runs) else "Flagged: below zero is no saving"
        st.caption(
            f"{reading}. A turn that only one of the two runs took counts in full. {priced(runs)}"
        )
        link_to("costs", "See the running total and what grows", series=first.series)


def _figure_control(results: Results) -> Measure:
    kinds = [m for row in results.rows for m in row.figures if m.key.startswith("quality_")]
    figures = {"Quality": QUALITY} | {plain(m.axis.partition(" (")[0]): m for m in kinds}
    figures |= {"Tokens": INPUT_TOKENS, "Dollars": COST}
    widget = partial(st.segmented_control, required=True, label_visibility="collapsed")
    return figures[choice("Show", "figure", list(figures), widget=widget, quiet=True)]
