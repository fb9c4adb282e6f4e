"""The Sweep page on logs: one sweep holds all of the slider's stops, and works ahead of it."""

import math
import time
from collections.abc import Sequence
from contextlib import suppress

import streamlit as st

from ctxsweep.analysis.summary import of_series
from ctxsweep.logs.trace import Trace
from ctxsweep.runs.log_budgets import budget_stops
from ctxsweep.runs.log_tools import with_tools
from ctxsweep.runs.spec import REPLAYED_STRATEGIES, ReplaySpec
from ctxsweep.runtime.errors import InputError
from ctxsweep.sweeps import launch
from ctxsweep.sweeps.job_order import JobOrder
from ctxsweep.sweeps.plan import Plan, make_plan
from ctxsweep.sweeps.store.sweeps import Status, Sweep
from ctxsweep.ui import controls, data
from ctxsweep.ui.explore.sliders import Sliders, strategy_sliders
from ctxsweep.ui.guard import current_access
from ctxsweep.ui.hosting import limits
from ctxsweep.ui.navigation import selection, settle
from ctxsweep.ui.progress import may_start
from ctxsweep.ui.replay.sources import chosen_logs, link_logs, show_reading
from ctxsweep.ui.sliders import with_replay_controls
from ctxsweep.ui.strategy_controls import counter_control
from ctxsweep.ui.sweep_view import Areas, Shown
from ctxsweep.ui.tables import download_spec
from ctxsweep.ui.widgets import price_control, typed_budgets

_QUICK_SECONDS = 2.5
_EXPLORING = "exploring"


def explore_logs(areas: Areas) -> Shown | None:
    with areas.sliders, st.expander("Your logs", expanded=not selection().traces):
        logs = chosen_logs()
    traces = logs.reading.traces
    with areas.status:
        show_reading(logs.reading)
        if logs.is_sample:
            st.info("This is a made-up sample. Upload logs of your own, and they take its place.")
        if not traces:
            return None
        stops = _stops(traces, tuple(trace.digest for trace in traces))
        middle = stops[len(stops) // 2]
        with areas.sliders, st.container(border=True):
            sliders = strategy_sliders(
                stops, middle, REPLAYED_STRATEGIES, REPLAYED_STRATEGIES[-1], pins_curves=True
            )
        with areas.settings, st.container(border=True):
            price = price_control()
            with st.expander("More"):
                further = controls.choices("Further budgets", "budgets", [], typed=True)
                counter = counter_control()
        strategies = with_tools(sliders.strategies, traces, controls.warn)
        bold = strategies[sliders.strategies.index(sliders.bold)]
        sliders = Sliders(strategies, sliders.max_tokens, sliders.window, bold)
        values = {"strategies": strategies, "window": sliders.window, "counter": counter}
        spec = ReplaySpec.checked(values, "These settings cannot be run")
        stops = sorted(
            {*stops, *typed_budgets(further)}, key=lambda n: (abs(math.log(n / middle)), n)
        )
        plan = _largest_allowed(spec, traces, sliders.max_tokens, stops)
        linked = [c for c in plan.configurations if c.spec == selection().series]
        focus = linked[0].spec if linked else sliders.focus
        agenda = JobOrder(focus, sliders.max_tokens, launch.nobody_waits)
        sweep = _sweep_ahead(plan, logs.source, agenda)
        shown = with_replay_controls(sweep, selection()) if sweep else selection()
        own = {"via": "sweep", "series": focus, "length": None, "curve": None}
        settle(**own, sweep=sweep and sweep.id, settings=shown.settings)
        if sweep:
            link_logs(logs, sweep)
            _wait_briefly(sweep, focus, price)
    with areas.settings:
        one = plan.spec.model_copy(update={"max_tokens": (sliders.max_tokens,)})
        download_spec(one, price, logs.reading)
    return Shown(data.get_sweep(sweep.id), focus, price) if sweep else None


@st.cache_resource(max_entries=16, show_spinner=False)
def _stops(_traces: Sequence[Trace], digests: tuple[str, ...]) -> list[int]:
    return budget_stops(_traces)


def _largest_allowed(
    spec: ReplaySpec, traces: Sequence[Trace], budget: int, stops: list[int]
) -> Plan:
    """With as many of the first stops as the limits leave room for."""

    def plan_with(count: int) -> Plan:
        budgets = tuple(sorted({budget, *stops[:count]}))
        return make_plan(spec.model_copy(update={"max_tokens": budgets}), traces)

    for count in range(len(stops), 0, -1):
        with suppress(InputError):
            plan = plan_with(count)
            if not current_access().is_owner:
                limits.check_size(plan)
            return plan
    return plan_with(0)


def _sweep_ahead(plan: Plan, source: Sweep | None, agenda: JobOrder) -> Sweep | None:
    """None while it waits for a button."""
    sweep, last = data.sweep_of(plan), st.session_state.get(_EXPLORING)
    has_moved = sweep is None or sweep.id != last
    if has_moved and (left := launch.running(last or "")):
        left.runner.interrupt()  # Its finished runs are reused, and it goes on if they come back.
    if sweep is None:
        if not may_start(plan, agenda.is_asked):
            return None
        sweep = data.start(plan, source, agenda=agenda)
    elif not data.may_steer(sweep):
        return sweep
    elif job := launch.running(sweep.id):
        if running := job.runner.agenda:
            running.spec, running.budget = agenda.spec, agenda.budget
    elif sweep.status == Status.INTERRUPTED and (has_moved or not _has(sweep, agenda.spec, None)):
        data.start_in(sweep, plan, agenda=agenda)
    st.session_state[_EXPLORING] = sweep.id
    return sweep


def stop_working_ahead(sweep: Sweep) -> None:
    """For a request that needs the sweep at rest. It goes on when they come back to its sliders."""
    job = launch.running(sweep.id)
    if job and job.runner.is_ahead and data.may_steer(sweep):
        job.runner.interrupt()
        st.session_state.pop(_EXPLORING, None)


def _wait_briefly(sweep: Sweep, series: str, price: str | None) -> None:
    """A stop that is quick to work out is drawn at once, with no chart that lacks it first."""
    job, deadline = launch.running(sweep.id), time.monotonic() + _QUICK_SECONDS
    # Only once for each stop: the page is drawn again as results come.
    if job and st.session_state.get("awaited") != (sweep.id, series):
        st.session_state["awaited"] = (sweep.id, series)
        while (
            job.thread.is_alive() and not _has(sweep, series, price) and time.monotonic() < deadline
        ):
            time.sleep(0.03)


def _has(sweep: Sweep, series: str, price: str | None) -> bool:
    runs = data.results_of(sweep, price).runs
    return min(len(of_series(runs, name)) for name in (sweep.series[0], series)) == len(
        sweep.kind.traces
    )
