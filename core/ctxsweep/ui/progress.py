"""Gets a plan's sweep going, and shows how far it is."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from ctxsweep.runs.spec import EvaluationSpec
from ctxsweep.sweeps import launch
from ctxsweep.sweeps.plan import Plan
from ctxsweep.sweeps.store.runs import measured_among
from ctxsweep.sweeps.store.sweeps import Status, Sweep
from ctxsweep.ui import data
from ctxsweep.ui.guard import current_access
from ctxsweep.ui.live_controls import LiveChoice, live_preview, resume_controls
from ctxsweep.ui.navigation import redraw, settle
from ctxsweep.ui.text import plain

AUTOMATIC_TURNS = 15_000
"""A sweep with about this much left to run starts by itself; a larger one waits for a button."""
_QUICK_TURNS, _QUICK_SECONDS = 2000, 2.5


def sweep_for(plan: Plan, source: Sweep | None, live: LiveChoice | None) -> Sweep | None:
    """The stored sweep of this plan, started now if need be. None while it waits for a button."""
    if sweep := data.sweep_of(plan):
        settle(sweep=sweep.id)
        return sweep
    if live:
        if not live_preview(plan, live):
            return None
        sweep = data.start(plan, source, api_key=live.api_key)
        settle(sweep=sweep.id)
        return sweep
    runs, turns = _left_to_run(plan, lambda spec: True)
    if not _is_agreed(runs, turns):
        return None
    sweep = data.start(plan, source)
    settle(sweep=sweep.id)
    # A quick sweep is drawn once and whole, with no flash of a progress bar.
    if turns <= _QUICK_TURNS and (job := launch.running(sweep.id)):
        job.thread.join(_QUICK_SECONDS)
    return data.get_sweep(sweep.id)


def may_start(plan: Plan, is_asked: Callable[[str], bool]) -> bool:
    """For a sweep that works ahead, only what is asked for counts."""
    return _is_agreed(*_left_to_run(plan, is_asked))


def _is_agreed(runs: int, turns: int) -> bool:
    if turns <= AUTOMATIC_TURNS:
        return True
    st.info(f"This sweep has {runs:,} new runs, of about {turns:,} turns in all. It is free.")
    return st.button("Run the sweep", type="primary", icon=":material/play_arrow:")


def show_status(sweep: Sweep) -> None:
    """Progress and Cancel while it runs, and Resume once it has stopped short."""
    if sweep.status == Status.RUNNING:
        st.session_state[f"drawn_{sweep.id}"] = data.store().stamp()
        cancel = partial(_cancel, sweep) if data.may_steer(sweep) else None
        with beside_cancel(f"cancel_{sweep.id}", cancel):
            _progress(sweep)
    elif sweep.status != Status.DONE:
        # The message can name the server's paths and endpoints.
        why = f": {plain(sweep.message)}" if sweep.message and current_access().is_owner else ""
        st.warning(f"This sweep is {sweep.status}{why}. What had finished is shown.")
        if isinstance(sweep.spec, EvaluationSpec):
            if sweep.local and current_access().is_owner:
                own = f"ctxsweep resume {sweep.id}"
                own = own if sweep.spec.agent.file else f"evaluate(..., resume={sweep.id!r})"
                st.caption(f"No page runs your agent. Go on with `{own}`.")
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
    if job:
        finished, left = job.runner.progress.finished, job.runner.progress.seconds_left
    else:
        finished, left = len(data.results_of(sweep).runs), None
    text = f"{finished:,} of {sweep.planned:,} runs" + (
        f", about {left:.0f} s left" if left else ""
    )
    if job and job.runner.is_ahead:
        text = f"Working out the slider's other stops: {text}"
    st.progress(min(finished / max(sweep.planned, 1), 1.0), text)
    has_news = st.session_state.get(f"drawn_{sweep.id}") != data.store().stamp()
    if has_news or (job is None and data.get_sweep(sweep.id).status != Status.RUNNING):
        redraw()


def _left_to_run(plan: Plan, is_asked: Callable[[str], bool]) -> tuple[int, int]:
    """A rough count, only to tell a small sweep from a large one."""
    asked = replace(plan, configurations=[c for c in plan.configurations if is_asked(c.spec)])
    sizes = {job.key: plan.turns_in(job.length, job.trace) for job in asked.jobs()}
    left = sizes.keys() - measured_among(data.store(), list(sizes))
    return len(left), sum(sizes[key] for key in left)
