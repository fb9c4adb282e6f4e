"""One run, from its verdict down to its items and messages."""

import pandas as pd
import streamlit as st

from ctxsweep.analysis.diagnosis import is_miss, miss_in_words
from ctxsweep.analysis.results import Results
from ctxsweep.analysis.summary import Run, prices_of
from ctxsweep.runs.records import Evidence, RunResult
from ctxsweep.runtime.records import Ending
from ctxsweep.ui.inspect.causes import show_causes
from ctxsweep.ui.inspect.choice import Opened, open_run
from ctxsweep.ui.inspect.message_list import show_messages
from ctxsweep.ui.inspect.parting import show_parting
from ctxsweep.ui.inspect.turns import reply_to, show_map, show_turn
from ctxsweep.ui.rereads_view import show_rereads
from ctxsweep.ui.tables import download_csv
from ctxsweep.ui.text import plain
from ctxsweep.ui.widgets import evidence_note


def show_run(results: Results, chosen: Run) -> None:
    opened = open_run(results.sweep, chosen)
    run = opened.run
    st.markdown(f"**{plain(_verdict(run))}**")
    evidence_note(chosen.kind, prices_of([chosen]))
    if flagged := [turn for turn in run.turns if turn.invalid or turn.empty or turn.over_budget]:
        st.warning(
            f"Flagged on {len(flagged):,} of {len(run.turns):,} turns, first on turn "
            f"{flagged[0].turn}: {plain(flagged[0].finding)}.",
            icon=":material/flag:",
        )
    if (run.items or run.needs) and not (opened.findings or run.rereads):
        st.success("Nothing was missed.", icon=":material/check_circle:")
    # One container whatever it holds, so that the map below keeps its place.
    with st.container():
        parts_at = (
            show_parting(results, chosen, opened) if chosen.kind.compares_with_baseline else None
        )
        show_causes(results, chosen, opened)
        if run.needs is not None:
            show_rereads(chosen, run)
    if run.turns:
        with st.container(border=True):
            show_map(opened)
        with st.container(border=True):
            show_turn(opened, parts_at)
    if run.items:
        with st.container(border=True):
            show_items(opened)


def _verdict(run: RunResult) -> str:
    turns = f"{len(run.turns):,} turn{'s' * (len(run.turns) != 1)}"
    graded = [item for item in run.items if item.kind != "need"]
    right = sum(item.correct for item in graded)
    if run.needs is None:
        ended = f"This run {run.ending.words} after {turns}"
        if run.evidence is Evidence.EVALUATED:
            ended = f"This run ended after {turns}" if run.ending is Ending.DONE else ended
            ended += f" ({run.reason})" * bool(run.reason)
            return ended + ("." if run.quality is None else f", and scored {run.quality:.2f}.")
        return f"{ended}, and got {right} of {len(graded)} items right." if graded else f"{ended}."
    live = f" The model made {right} of {len(graded)} sampled calls as recorded." if graded else ""
    if not run.needs:
        return f"No tool call reuses an earlier value, so retention is not measurable.{live}"
    return (
        f"Over {turns}, {run.needs_kept:,} of {run.needs:,} needs were in view, "
        f"{run.needs_in_context:,} of them with their line.{live}"
    )


def show_items(opened: Opened) -> None:
    run = opened.run
    are_needs = all(item.kind == "need" for item in run.items)
    st.markdown("**The needs that were lost**" if are_needs else "**Each graded item**")
    table = _table(opened, are_needs=are_needs)
    st.dataframe(table, hide_index=True, placeholder="")
    download_csv(table.assign(evidence=run.evidence), "items.csv")
    turns = sorted({item.turn for item in run.items if item.turn and item.turn <= len(run.turns)})
    replies = [reply for turn in turns if (reply := reply_to(opened.presence, turn))]
    if replies and run.trace is None:
        with st.container(key="report"):
            st.markdown("**What the agent wrote**")
            show_messages(replies, unfolded=True)


def _table(opened: Opened, *, are_needs: bool) -> pd.DataFrame:
    causes = {id(m.item): miss_in_words(m) for found in opened.findings for m in found.misses}
    rows = [
        {"value": item.answer, "given to": item.question, "its line": item.fact}
        if are_needs
        else {
            "result": "✗ wrong" if is_miss(item) else "✓ right",
            "kind": item.kind.replace("_", " "),
            "question": item.question,
            "answer": item.answer,
            "given": item.given,
        }
        for item in opened.run.items
    ]
    table = pd.DataFrame(rows).assign(
        turn=pd.array([item.turn for item in opened.run.items], dtype="Int64"),
        why=pd.Series([causes.get(id(item)) for item in opened.run.items]),
    )
    return table.sort_values("why", key=pd.isna, kind="stable")
