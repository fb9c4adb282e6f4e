"""The table of conversations on the Sweep page, the worst first."""

import pandas as pd
import streamlit as st

from ctxsweep.analysis.advice.recommendation import ranking_cost
from ctxsweep.analysis.paired import baseline_for
from ctxsweep.analysis.results import Results
from ctxsweep.analysis.summary import Run, faults_of, is_sound, of_series, summarise
from ctxsweep.runs.measures.measure import TURNS, Measure
from ctxsweep.ui.navigation import go_to
from ctxsweep.ui.tables import download_csv
from ctxsweep.ui.widgets import WHAT_A_REREAD_IS, named, worst_first

_COLUMNS = {
    "Conversation": st.column_config.TextColumn(width=170),
    "Re-reads": st.column_config.NumberColumn(width=70, help=WHAT_A_REREAD_IS),
    "Saving": st.column_config.NumberColumn(
        width=70, format="%d%%", help="Against the baseline, with re-reads."
    ),
    "Values lost": st.column_config.NumberColumn(
        help="Ids, paths and figures that the agent used later, but that were not in its prompt."
    ),
    "History (tokens)": st.column_config.NumberColumn(format="%,d"),
}


def show_conversations(results: Results, focus: str) -> None:
    """What the bold configuration did on each conversation. A click on a row opens Inspect."""
    if not (runs := worst_first(of_series(results.runs, focus))):
        return
    cost = ranking_cost(results.rows)
    baselines = {run.cell: run for run in baseline_for(runs[0], results.runs)}
    table = pd.DataFrame([_row(run, baselines.get(run.cell), cost) for run in runs])
    table = table.dropna(axis="columns", how="all")
    with st.container(border=True, gap="xsmall"):
        st.markdown(f"**Each conversation with {named(focus)}, worst first**")
        st.caption("Click a row to see what the strategy dropped from that conversation, and when.")
        event = st.dataframe(
            table,
            key="conversations",
            hide_index=True,
            placeholder="",
            column_config=_COLUMNS,
            on_select="rerun",
            selection_mode="single-cell",
        )
        download_csv(
            table.assign(series=focus, evidence=results.sweep.evidence), "conversations.csv"
        )
    for row, _ in event["selection"]["cells"]:
        go_to("inspect", series=focus, trace=runs[row].trace_name)


def _row(run: Run, baseline: Run | None, cost: Measure) -> dict[str, object]:
    own, whole = run[cost], baseline[cost] if baseline else None
    is_comparable = own is not None and whole and is_sound([run])
    return {
        "Conversation": run.trace_name,
        "Re-reads": run.rereads,
        "Saving": round(100 * (1 - (own or 0) / (whole or 1))) if is_comparable else None,
        "Values lost": None if run.needs is None else run.needs - (run.needs_kept or 0),
        "Values used": run.needs,
        "Turns": run[TURNS],
        "History (tokens)": run.history_tokens,
        "Problems": None if is_sound([run]) else faults_of(*summarise([run])),
    }
