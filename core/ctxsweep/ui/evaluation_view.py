"""An evaluation on the Sweep page: its curves against the budget, and its tasks."""

import pandas as pd
import streamlit as st

from ctxsweep.analysis.evaluation import compared_in
from ctxsweep.analysis.results import Results
from ctxsweep.analysis.tasks import Fate, task_results
from ctxsweep.report.charts.curves import budget_curves
from ctxsweep.report.charts.tasks import task_grid
from ctxsweep.report.headline import headline
from ctxsweep.report.table import DIFFERENCES, columns_of_differences
from ctxsweep.runs.measures.measure import COST, COST_PER_SOLVED, INPUT_TOKENS, QUALITY, Measure
from ctxsweep.ui.controls import choice
from ctxsweep.ui.guard import current_access
from ctxsweep.ui.navigation import go_to, link_to
from ctxsweep.ui.selection import Selection
from ctxsweep.ui.tables import download_csv, name_column, rows_table
from ctxsweep.ui.text import plain
from ctxsweep.ui.widgets import CHART_CONFIG, chart, evidence_note, flag_warnings

MOST_TASKS = 60


def show_evaluation(results: Results, focus: str) -> None:
    if not (rows := results.rows):
        return
    st.markdown(f"**{plain(headline(results.runs, focus))}**")
    with st.container(border=True):
        left, right = st.columns(2, vertical_alignment="bottom")
        with left:
            st.markdown("**Quality against the budget**")
            curves = budget_curves(rows, QUALITY, focus)
            chart(curves.update_yaxes(title_text="quality (your check's score)"), "curves")
        with right:
            chart(budget_curves(rows, _second_measure(results), focus), "second_curves")
        evidence_note(results.sweep.kind, results.prices)
    flag_warnings(rows)
    with st.container(border=True):
        _show_tasks(results, focus)
    with st.container(border=True):
        if columns := columns_of_differences(rows):
            st.markdown(f"**{DIFFERENCES}**")
            frame = pd.DataFrame({column.title: column.texts() for column in columns})
            config = {columns[0].title: name_column(columns[0].texts())}
            st.dataframe(frame, hide_index=True, column_config=config)
        st.markdown("**Means per task**")
        rows_table(rows, results.runs, "evaluation.csv")
    if current_access().is_owner:
        label = "Replay the baseline's runs with other strategies, for free"
        link_to("sweep", label, Selection(traces=results.sweep.id), data="logs")


def _second_measure(results: Results) -> Measure:
    """At first the cost, or with no price the tokens."""
    rows = results.rows
    offered = [COST, COST_PER_SOLVED, INPUT_TOKENS, *(m for row in rows for m in compared_in(row))]
    known = {
        (measure.axis or measure.title).capitalize(): measure
        for measure in offered
        if measure is not QUALITY and any(row[measure] is not None for row in rows)
    } or {INPUT_TOKENS.axis: INPUT_TOKENS}
    return known[choice("Show", "figure", list(known), quiet=True, label_visibility="collapsed")]


def _show_tasks(results: Results, focus: str) -> None:
    if not (found := task_results(results.runs)):
        return
    tasks = list(dict.fromkeys(result.task for result in found))
    lost = sum(result.fate is Fate.LOST for result in found if result.series == focus)
    st.markdown(f"**Each task**: {plain(focus)} did worse than the baseline on {lost:,}")
    shown = [result for result in found if result.task in tasks[:MOST_TASKS]]
    grid = task_grid(shown, [row.series for row in results.rows], focus)
    event = st.plotly_chart(
        grid, key="tasks", on_select="rerun", selection_mode="points", config=CHART_CONFIG
    )
    for point in event["selection"]["points"]:
        series, task, repeat = point["customdata"]
        go_to("inspect", series=series, trace=task, seed=repeat)
    more = f" Of {len(tasks):,} tasks, these are the most often lost." * (len(tasks) > MOST_TASKS)
    st.caption(f"Click a mark to open that run and the baseline's, where they part.{more}")
    table = pd.DataFrame(
        [(own.task, own.series, own.quality, str(own.fate), own.worst.reason) for own in found],
        columns=["task", "series", "quality", "fate", "reason"],
    )
    download_csv(table.assign(evidence=results.sweep.evidence), "tasks.csv")
