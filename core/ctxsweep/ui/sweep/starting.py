"""Finds or starts the sweep that the sliders ask for, and stops the one that they have left."""

import time
from dataclasses import replace

import streamlit as st

from ctxsweep.report.names import sweep_title
from ctxsweep.sweeps import launch
from ctxsweep.sweeps.job_order import JobOrder
from ctxsweep.sweeps.plan import Plan
from ctxsweep.sweeps.store.runs import measured_among
from ctxsweep.sweeps.store.sweeps import Purpose, Status, Sweep
from ctxsweep.ui import data
from ctxsweep.ui.guard import current_access
from ctxsweep.ui.hosting import limits
from ctxsweep.ui.live_controls import LiveChoice, live_preview
from ctxsweep.ui.progress import show_status
from ctxsweep.ui.text import plain

AUTOMATIC_TURNS = 15_000
"""A sweep with about this much left to run starts by itself; a larger one waits for a button."""
_QUICK_TURNS, _QUICK_SECONDS = 2000, 2.5
_LAST_SHOWN = "sweep_of_the_sliders"
"""In the session: the id of the sweep that the sliders showed last, and its bold spec."""


def sweep_for(
    plan: Plan,
    source: Sweep | None = None,
    live: LiveChoice | None = None,
    order: JobOrder | None = None,
) -> Sweep | None:
    """The stored sweep of this plan, started now if need be. None while it waits for a button.

    With an `order`, the sweep runs the bold configuration first and the rest in the background.
    """
    sweep, focus = data.sweep_of(plan), order.spec if order else None
    last_id, last_focus = st.session_state.get(_LAST_SHOWN, ("", None))
    has_moved = sweep is None or (sweep.id, focus) != (last_id, last_focus)
    if sweep is None or sweep.id != last_id:
        _stop_left_behind(last_id)
    _show_paid_sweeps(but=sweep)
    if sweep is None:
        sweep = _start(plan, source, live, order)
    elif data.may_steer(sweep) and not live:
        _follow(sweep, plan, order, has_moved=has_moved)
    if sweep is None:
        return None
    st.session_state[_LAST_SHOWN] = (sweep.id, focus)
    if has_moved:
        _wait_briefly(sweep, plan, order)
    return data.get_sweep(sweep.id)


def _start(
    plan: Plan, source: Sweep | None, live: LiveChoice | None, order: JobOrder | None
) -> Sweep | None:
    if live:
        return data.start(plan, source, api_key=live.api_key) if live_preview(plan, live) else None
    if not current_access().is_owner:
        limits.check_size(plan)  # Before a button offers what would be refused.
    runs, turns = _left_to_run(plan, order)
    if turns <= AUTOMATIC_TURNS:
        return data.start(plan, source, purpose=Purpose.SLIDERS, job_order=order)
    st.info(
        f"These settings need {runs:,} new runs, about {turns:,} turns in all, which will take "
        "a while. They run offline and cost nothing."
    )
    if st.button("Run the sweep", type="primary", icon=":material/play_arrow:"):
        return data.start(plan, source, job_order=order)
    return None


def _follow(sweep: Sweep, plan: Plan, order: JobOrder | None, *, has_moved: bool) -> None:
    """Have a running sweep do the bold configuration next, or take up one that was left."""
    if job := launch.running(sweep.id):
        if order and (running := job.runner.job_order):
            running.spec, running.budget = order.spec, order.budget
    elif has_moved and sweep.status == Status.INTERRUPTED and not sweep.message:
        data.start_in(sweep, plan, job_order=order)


def _stop_left_behind(sweep_id: str) -> None:
    """Its finished runs are reused, and it goes on if the sliders come back to it."""
    job = launch.running(sweep_id)
    if job and not job.runner.sweep.kind.spends and data.may_steer(job.runner.sweep):
        job.runner.interrupt()
        job.thread.join(_QUICK_SECONDS)


def _show_paid_sweeps(but: Sweep | None) -> None:
    """A sweep on a real model is never stopped by a slider, so it must stay in sight."""
    for sweep in (job.runner.sweep for job in launch.all_running()):
        if sweep.kind.spends and data.is_own(sweep) and not (but and but.id == sweep.id):
            st.caption(f"Still running, with other settings: {plain(sweep_title(sweep))}")
            show_status(data.get_sweep(sweep.id))


def _wait_briefly(sweep: Sweep, plan: Plan, order: JobOrder | None) -> None:
    """What is quick to run is drawn once and whole, with no flash of a progress bar."""
    job = launch.running(sweep.id)
    if job is None or plan.kind.spends or _left_to_run(plan, order)[1] > _QUICK_TURNS:
        return
    deadline = time.monotonic() + _QUICK_SECONDS
    while job.thread.is_alive() and time.monotonic() < deadline:
        if job.runner.is_ahead and not _left_to_run(plan, order)[0]:
            return
        job.thread.join(0.03)


def _left_to_run(plan: Plan, order: JobOrder | None) -> tuple[int, int]:
    """The runs that someone will wait for, and roughly their turns. Background work is left out."""
    awaited = [c for c in plan.configurations if order is None or order.is_asked(c.spec)]
    jobs = replace(plan, configurations=awaited).jobs()
    sizes = {job.key: plan.turns_in(job.length, job.trace) for job in jobs}
    left = sizes.keys() - measured_among(data.store(), list(sizes))
    return len(left), sum(sizes[key] for key in left)
