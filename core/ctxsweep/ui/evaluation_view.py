"""An evaluation on the Sweep page: its verdicts, its tasks and its curves."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from ctxsweep.analysis.evaluation import compared_in
from ctxsweep.analysis.results import Results
from ctxsweep.analysis.summary import Row
from ctxsweep.analysis.tasks import Outcome, task_results
from ctxsweep.report.charts.curves import budget_curves
from ctxsweep.report.charts.tasks import task_grid
from ctxsweep.report.evaluation import CHECKS_SCORE, OUTCOMES
from ctxsweep.report.names import series_title
from ctxsweep.report.table import columns_of_differences
from ctxsweep.runs.measures.measure import COST, COST_PER_SOLVED, INPUT_TOKENS, QUALITY, Measure
from ctxsweep.runtime.wording import counted
from ctxsweep.ui.controls import choice
from ctxsweep.ui.guard import current_access
from ctxsweep.ui.navigation import go_to, link_to
from ctxsweep.ui.selection import Selection
from ctxsweep.ui.tables import download_csv, name_column, rows_table
from ctxsweep.ui.widgets import CHART_CONFIG, chart, evidence_note, flag_warnings, named

MOST_TASKS = 60


def show_evaluation(results: Results, focus: str) -> None:
    if not (rows := results.rows):
        return
    _show_verdicts(rows)
    flag_warnings(rows)
    with st.container(border=True):
        _show_tasks(results, focus)
    with st.container(border=True):
        left, right = st.columns(2, vertical_alignment="bottom")
        with left:
            st.markdown("**Quality at each budget**")
            curves = budget_curves(rows, QUALITY, focus)
            chart(curves.update_yaxes(title_text=CHECKS_SCORE), "curves")
        with right:
            chart(budget_curves(rows, _second_measure(results), focus), "second_curves")
        evidence_note(results.sweep.kind, results.prices)
    with st.expander("All figures, as averages per task"):
        rows_table(rows, results.runs, "evaluation.csv")
    if current_access().is_owner:
        label = ":primary[Replay the baseline's runs with other strategies, at no cost]"
        link_to("sweep", label, Selection(traces=results.sweep.id), data="logs")


def _show_verdicts(rows: Sequence[Row]) -> None:
    """The table of differences from the baseline. Its verdict comes first, to fit on a phone."""
    if not (columns := columns_of_differences(rows)):
        return
    name, verdict, *figures = columns
    titles = list(map(series_title, name.texts()))
    table = {"Verdict on quality": verdict.texts(), "Configuration": titles}
    table |= {column.title.capitalize(): column.texts() for column in figures}
    with st.container(border=True, gap="xsmall"):
        st.markdown("**Each strategy compared with the baseline (keeps everything)**")
        st.dataframe(table, hide_index=True, column_config={"Configuration": name_column(titles)})
        st.caption("Each figure is the average difference per task, with its 95% interval.")


def _second_measure(results: Results) -> Measure:
    """The measure for the second chart. It starts as the cost, or with no price the tokens."""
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
    outcomes = [result.outcome for result in found if result.series == focus]
    st.markdown(
        f"**Task by task.** With {named(focus)}, the agent did worse than the baseline on "
        f"{outcomes.count(Outcome.WORSE):,} of {counted(len(outcomes), 'task')}."
    )
    shown = [result for result in found if result.task in tasks[:MOST_TASKS]]
    grid = task_grid(shown, [row.series for row in results.rows], focus)
    event = st.plotly_chart(
        grid, key="tasks", on_select="rerun", selection_mode="points", config=CHART_CONFIG
    )
    for point in event["selection"]["points"]:
        series, task, repeat = point["customdata"]
        go_to("inspect", series=series, trace=task, seed=repeat)
    caption = "Click a mark to see that run beside the baseline's, and what its prompt lacked."
    if len(tasks) > MOST_TASKS:
        caption += f" Of {len(tasks):,} tasks, the {MOST_TASKS} that failed most often are shown."
    st.caption(caption)
    table = pd.DataFrame(
        [(r.task, r.series, r.quality, OUTCOMES[r.outcome], r.worst.reason) for r in found],
        columns=["task", "series", "quality", "fate", "reason"],
    )
    download_csv(table.assign(evidence=results.sweep.evidence), "tasks.csv")
