"""One run, from its verdict down to its items and messages."""

from typing import Any

import pandas as pd
import streamlit as st

from ctxsweep.analysis.diagnosis import is_miss
from ctxsweep.analysis.results import Results
from ctxsweep.analysis.summary import Run, prices_of
from ctxsweep.report.diagnosis import (
    WHAT_A_LABEL_IS,
    faulty_prompts_in_words,
    miss_in_words,
    run_in_words,
)
from ctxsweep.runs.records import RunResult
from ctxsweep.ui.inspect.beside_baseline import show_beside_baseline
from ctxsweep.ui.inspect.causes import show_causes
from ctxsweep.ui.inspect.choice import DiagnosedRun, open_run
from ctxsweep.ui.inspect.message_list import show_messages
from ctxsweep.ui.inspect.rereads import show_rereads
from ctxsweep.ui.inspect.turns import reply_to, show_map, show_turn
from ctxsweep.ui.tables import download_csv
from ctxsweep.ui.text import plain
from ctxsweep.ui.widgets import evidence_note

_COLUMNS: dict[str, Any] = {
    "value": st.column_config.TextColumn("Value", width=130),
    "result": "Result",
    "why": "What happened",
    "given to": "Needed for the tool",
    "its line": "With its label",
    "question": "Question",
    "answer": "Right answer",
    "given": "The agent's answer",
    "kind": "Kind of fact",
    "turn": "Needed on turn",
}


def show_run(results: Results, chosen: Run) -> None:
    opened = open_run(results.sweep, chosen)
    run = opened.run
    st.markdown(f"**{plain(run_in_words(run))}** :blue-badge[{run.evidence}]")
    if run.needs_kept != run.needs_in_context:
        st.caption(WHAT_A_LABEL_IS)
    if faults := faulty_prompts_in_words(run):
        st.warning(plain(faults), icon=":material/flag:")
    elif (run.items or run.needs) and not (opened.findings or run.rereads or _lost_text(run)):
        st.success("Nothing was missed.", icon=":material/check_circle:")
    # One container whatever it holds, so that the chart below keeps its place.
    with st.container():
        first_turn = None
        if chosen.kind.compares_with_baseline:
            first_turn = show_beside_baseline(results, chosen, opened)
        show_causes(results, chosen, opened)
        if run.needs is not None:
            show_rereads(chosen, run)
    if run.turns:
        with st.container(border=True):
            show_map(opened)
        with st.container(border=True):
            show_turn(opened, first_turn)
    if run.items:
        with st.container(border=True):
            show_items(opened)
    evidence_note(chosen.kind, prices_of([chosen]))


def _lost_text(run: RunResult) -> bool:
    return (run.quotes, run.passages) != (run.quotes_kept, run.passages_kept)


def show_items(opened: DiagnosedRun) -> None:
    run = opened.run
    are_values = all(item.kind == "need" for item in run.items)
    st.markdown("**The values that were lost**" if are_values else "**Every answer, wrong first**")
    table = _table(opened, are_values=are_values)
    st.dataframe(table, hide_index=True, placeholder="", column_config=_COLUMNS)
    download_csv(table.assign(evidence=run.evidence), "items.csv")
    turns = sorted({item.turn for item in run.items if item.turn and item.turn <= len(run.turns)})
    replies = [reply for turn in turns if (reply := reply_to(opened.presence, turn))]
    if replies and run.trace is None:
        with st.container(key="report"):
            st.markdown("**What the agent wrote**")
            show_messages(replies, unfolded=True)


def _table(opened: DiagnosedRun, *, are_values: bool) -> pd.DataFrame:
    """The verdict and its reason come first, so that a phone shows them."""
    causes = {id(m.item): miss_in_words(m) for found in opened.findings for m in found.misses}
    items = opened.run.items
    rows = [
        {
            "value": item.answer,
            "why": causes.get(id(item)),
            "given to": item.question,
            "its line": item.fact,
        }
        if are_values
        else {
            "result": "✗ wrong" if is_miss(item) else "✓ right",
            "why": causes.get(id(item)),
            "question": item.question,
            "answer": item.answer,
            "given": item.given,
            "kind": item.kind.replace("_", " "),
        }
        for item in items
    ]
    table = pd.DataFrame(rows).assign(turn=pd.array([item.turn for item in items], dtype="Int64"))
    return table.sort_values("why", key=pd.isna, kind="stable")
