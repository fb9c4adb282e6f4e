"""Shows how far a sweep has got, with the buttons that cancel and resume it."""

from collections.abc import Callable
from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from ctxsweep.runs.spec import EvaluationSpec
from ctxsweep.sweeps import launch
from ctxsweep.sweeps.store.sweeps import Status, Sweep
from ctxsweep.ui import data
from ctxsweep.ui.guard import current_access
from ctxsweep.ui.live_controls import resume_controls
from ctxsweep.ui.navigation import redraw
from ctxsweep.ui.text import plain


def show_status(sweep: Sweep) -> None:
    """Progress and Cancel while a sweep runs, and Resume once it has stopped short."""
    if sweep.status == Status.RUNNING:
        st.session_state[f"drawn_{sweep.id}"] = data.store().stamp()
        cancel = partial(_cancel, sweep) if data.may_steer(sweep) else None
        with beside_cancel(f"cancel_{sweep.id}", cancel):
            _progress(sweep)
    elif sweep.status != Status.DONE:
        _show_stopped(sweep)


def finished_runs(sweep: Sweep) -> str:
    """Such as "12 of 40 runs"."""
    return f"{data.finished_count(sweep):,} of {sweep.planned:,} runs"


def stopped_in_words(sweep: Sweep) -> str:
    """Why a sweep is unfinished, and how far it got. Plain text."""
    # The message can name the server's paths and endpoints.
    why = f": {sweep.message.rstrip('.')}" if sweep.message and current_access().is_owner else ""
    if sweep.status == Status.CANCELLED:
        return f"This sweep was cancelled after {finished_runs(sweep)}."
    if sweep.status == Status.PAUSED or sweep.message:
        return f"This sweep stopped after {finished_runs(sweep)}{why}."
    return f"So far, {finished_runs(sweep)} of this sweep have finished."


def _show_stopped(sweep: Sweep) -> None:
    is_only_unfinished = sweep.status == Status.INTERRUPTED and not sweep.message
    tell = st.caption if is_only_unfinished else st.warning
    tell(f"{plain(stopped_in_words(sweep))} The figures below come from those runs.")
    if isinstance(sweep.spec, EvaluationSpec):
        if sweep.local and current_access().is_owner:
            how = f"ctxsweep resume {sweep.id}"
            how = how if sweep.spec.agent.file else f"evaluate(..., resume={sweep.id!r})"
            st.caption(f"The dashboard never runs your agent. To run the rest, use `{how}`.")
    elif data.may_steer(sweep) and not sweep.is_imported_live:
        changes, api_key = resume_controls(sweep)
        if st.button("Resume", icon=":material/play_arrow:", key=f"resume_{sweep.id}"):
            data.resume(sweep, changes, api_key)
            st.rerun()


def beside_cancel(key: str, cancel: Callable[[], None] | None) -> DeltaGenerator:
    """The place for a progress bar's fragment. The button must stay out of that fragment.

    A redraw can give a fragment another id, and Streamlit drops a click that names the old one.
    """
    row = st.container(horizontal=True, vertical_alignment="center")
    place = row.container()
    if cancel:
        row.button("Cancel", key=key, on_click=cancel)
    return place


def _cancel(sweep: Sweep) -> None:
    if data.may_steer(sweep):  # They can have signed out in another tab.
        data.cancel(sweep)


@st.fragment(run_every=0.4)
def _progress(sweep: Sweep) -> None:
    data.check_again()
    job = launch.running(sweep.id)
    finished = job.runner.progress.finished if job else data.finished_count(sweep)
    text = f"{finished:,} of {sweep.planned:,} runs"
    if job and job.runner.is_ahead:
        text = f"Trying other budgets in the background: {text}"
    elif job and (left := job.runner.progress.seconds_left):
        text += f", about {left:.0f} s left"
    st.progress(min(finished / max(sweep.planned, 1), 1.0), text)
    has_news = st.session_state.get(f"drawn_{sweep.id}") != data.store().stamp()
    if has_news or (job is None and data.get_sweep(sweep.id).status != Status.RUNNING):
        redraw()
