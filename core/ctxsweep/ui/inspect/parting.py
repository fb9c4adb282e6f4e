"""An evaluated run beside the baseline's, on the first turn where they part."""

import streamlit as st

from ctxsweep.analysis.paired import baseline_for
from ctxsweep.analysis.results import Results
from ctxsweep.analysis.summary import Run
from ctxsweep.analysis.tasks import Parting, find_parting
from ctxsweep.ui.inspect.choice import Opened, open_run
from ctxsweep.ui.inspect.message_list import Listed, show_messages
from ctxsweep.ui.inspect.turns import listed_view, reply_to
from ctxsweep.ui.navigation import link_to
from ctxsweep.ui.text import plain

_MOST_NAMED = 8


def show_parting(results: Results, chosen: Run, opened: Opened) -> int | None:
    """Returns that turn."""
    other = next((r for r in baseline_for(chosen, results.runs) if r.cell == chosen.cell), None)
    if other is None or other.key == chosen.key or not opened.run.turns:
        return None
    baseline = open_run(results.sweep, other)
    parting = find_parting(opened.presence, baseline.presence)
    if parting is None:
        if baseline.run.turns:
            st.info("It made the same calls and gave the same last reply as the baseline's run.")
        return None
    with st.container(border=True, key="parting"):
        st.markdown(f"**It parts from the baseline on turn {parting.turn}.** {_why(parting)}")
        for column, run, own in zip(
            st.columns(2), (other, chosen), (baseline, opened), strict=True
        ):
            with column:
                _show_side(run, own, parting)
        if parting.lacked:
            st.markdown("**What the view lacked**")
            messages = opened.presence.transcript.messages
            lacked = [Listed(i + 1, messages[i], own) for i, own in parting.lacked.items()]
            show_messages(lacked, parting.used)
        place = {"series": other.series, "seed": other.seed, "turn": parting.turn}
        link_to("inspect", "Open the baseline's whole run", None, **place)
    return parting.turn


def _why(parting: Parting) -> str:
    if not (count := len(parting.lacked)):
        return "Its view lacked nothing, so that was the model's or a tool's own doing."
    said = f"Its view lacked all or part of {count:,} message{'s' * (count != 1)}"
    used = plain(", ".join(parting.used[:_MOST_NAMED]))
    return f"{said}, from which the baseline's reply took: {used}." if used else f"{said}."


def _show_side(run: Run, opened: Opened, parting: Parting) -> None:
    score = "no score" if run.quality is None else f"scored {run.quality:.2f}"
    st.markdown(f"**{plain(run.series)}** ({score}) replied")
    if reply := reply_to(opened.presence, parting.turn):
        show_messages([reply], unfolded=True)
    else:
        st.caption(f"with nothing: {plain(run.reason or run.ending.words)}.")
    st.caption(f"to this view, of {opened.run.turns[parting.turn - 1].view_tokens:,} tokens:")
    show_messages(listed_view(opened.presence, parting.turn), parting.used)
