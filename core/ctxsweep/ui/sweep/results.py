"""A sweep's curves, and under them what each turn of the bold configuration saved."""

from functools import partial
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from ctxsweep.analysis.advice.recommendation import ranking_cost
from ctxsweep.analysis.results import Results
from ctxsweep.analysis.summary import is_sound, measured, of_series
from ctxsweep.report.charts.curves import budget_curves, length_curves
from ctxsweep.report.charts.style import colour_of
from ctxsweep.report.charts.turns import both_deltas
from ctxsweep.report.headline import headline
from ctxsweep.runs.measures.measure import (
    COST,
    INPUT_TOKENS,
    PASSAGE_RETENTION,
    QUALITY,
    QUOTE_RETENTION,
    REREADS,
    RETENTION,
    USER_TEXT_KEPT,
    Measure,
)
from ctxsweep.sweeps.store.sweeps import Status
from ctxsweep.ui import data
from ctxsweep.ui.controls import choice
from ctxsweep.ui.evaluation_view import show_evaluation
from ctxsweep.ui.navigation import go_to, link_to, selection
from ctxsweep.ui.sweep.conversations import show_conversations
from ctxsweep.ui.sweep.layout import Areas
from ctxsweep.ui.tables import rows_table
from ctxsweep.ui.text import plain
from ctxsweep.ui.widgets import (
    WHAT_A_REREAD_IS,
    cell_control,
    chart,
    clicked_point,
    evidence_note,
    flag_warnings,
    named,
    priced,
)

_CHART_HEIGHT = 290
_LOSSES = {
    "Quality": QUALITY,
    "Re-reads": REREADS,
    "Values kept": RETENTION,
    "Quotes kept": QUOTE_RETENTION,
    "Passages kept": PASSAGE_RETENTION,
    "User text kept": USER_TEXT_KEPT,
}
_FACTS = {
    "early": "Facts from the start of the run",
    "middle": "Facts read a section earlier",
    "recent": "Facts read just before their use",
    "figures": "Facts that are numbers",
    "words": "Facts that are words",
    "same_thread": "Facts from the same conversation",
    "new_thread": "Facts from an earlier conversation",
    "changed": "Facts that the user changed",
    "forgotten": "Facts that the user withdrew",
}
_tabs = partial(st.segmented_control, required=True, label_visibility="collapsed", size="small")


def show_results(results: Results, focus: str, areas: Areas) -> None:
    if not results.rows:
        return
    kind = results.sweep.kind
    charts = {"scenario": _show_lengths, "replay": _show_budgets, "evaluation": show_evaluation}
    with areas.curves:
        charts[kind.name](results, focus)
    with areas.details:
        _show_turns(results, focus)
        if kind.traces:
            show_conversations(results, focus)
        if not kind.tasks:
            flag_warnings(results.rows)
            with st.expander("All figures"):
                rows_table(results.rows, results.runs, "sweep.csv")
            evidence_note(kind, results.prices)


def _show_lengths(results: Results, focus: str) -> None:
    """One chart of a figure against the length of the run."""
    sweep, length = results.sweep, selection().length
    length = length if length in sweep.kind.lengths else max(sweep.kind.lengths)
    with st.container(border=True, gap="xxsmall", height="stretch"):
        with st.container(horizontal=True, vertical_alignment="center"):
            measure = _figure_control(results)
            bands = "Shaded bands are 95% confidence intervals. " if measure.interval else ""
            st.caption(f"{bands}Click a point to inspect its runs.")
        figure = length_curves(results.rows, sweep.length_unit, measure, focus, length)
        _clickable(figure, "curves")
        runs = [run for run in results.runs if run.length == length]
        st.markdown(plain(headline(runs, focus, sweep.length_unit)))


def _figure_control(results: Results) -> Measure:
    figures = {"Quality": QUALITY, "Dollars": COST, "Tokens": INPUT_TOKENS}
    measure = figures[choice("Chart", "figure", list(figures), widget=_tabs, quiet=True)]
    kinds = {
        own.key.removeprefix("quality_"): own
        for row in results.rows
        for own in row.figures
        if own.key.startswith("quality_")
    }
    if measure is not QUALITY or not kinds:
        return measure
    titles = {"all": "All facts"} | {kind: _FACTS.get(kind, kind) for kind in kinds}
    look: dict[str, Any] = {
        "label_visibility": "collapsed",
        "width": 270,
        "format_func": titles.get,
    }
    return kinds.get(choice("Facts", "facts", list(titles), quiet=True, **look), QUALITY)


def _show_budgets(results: Results, focus: str) -> None:
    """Two charts against the budget: the cost, and what was forgotten."""
    sweep, most = results.sweep, max(row.runs for row in results.rows)
    # A mean over only some of the conversations cannot be set beside the others.
    whole = len(sweep.kind.traces) if sweep.status == Status.RUNNING else most
    if not (rows := [row for row in results.rows if row.runs == whole]):
        return
    costs = {"Dollars": ranking_cost(rows), "Without re-reads": COST, "Tokens": INPUT_TOKENS}
    with st.container(border=True, gap="xxsmall", height="stretch"):
        for column, name, key, offered in zip(
            *(st.columns(2), ("figure", "forgotten"), ("curves", "forgotten_curves")),
            (costs, _LOSSES),
            strict=True,
        ):
            known = [n for n, own in offered.items() if any(row[own] is not None for row in rows)]
            with column, st.container(gap="xxsmall"):
                shown = choice("Chart", name, known or ["Values kept"], widget=_tabs, quiet=True)
                _clickable(budget_curves(rows, offered[shown], focus, sweep.spec.max_tokens), key)
        if any(row.series == focus for row in rows):
            st.markdown(plain(headline(results.runs, focus)), help=WHAT_A_REREAD_IS)


def _clickable(figure: go.Figure, key: str) -> None:
    """Draw a chart whose points open their worst run on the Inspect page."""
    point = clicked_point(figure.update_layout(height=_CHART_HEIGHT), key)
    if point:
        go_to("inspect", series=point[0], length=point[1], trace=None, seed=None)


def _show_turns(results: Results, focus: str) -> None:
    """The bold configuration minus the baseline, at one length or on one conversation."""
    if not (runs := measured(of_series(results.runs, focus))):
        return
    with st.container(border=True, gap="xxsmall", key="turns"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"**Turn by turn: {named(focus)}, minus the baseline**", width="stretch")
            runs = cell_control(
                results.sweep, runs, quiet=True, label_visibility="collapsed", width=270
            )
        deltas = data.deltas_of(results, runs)
        if deltas.empty:
            return
        colour = colour_of(runs[0].strategy)
        chart(both_deltas(deltas, results.sweep.evidence, colour), "turn_deltas")
        meaning = "Below zero, the strategy uses less than the baseline."
        if not is_sound(runs):
            meaning = "These runs had problems, so less than the baseline is not a real saving."
        st.caption(f"{meaning} A turn that only one of the two took counts in full. {priced(runs)}")
        link_to("costs", ":primary[See the running total, and what fills the history]")
