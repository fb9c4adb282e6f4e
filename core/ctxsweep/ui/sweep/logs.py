"""The Sweep page on logs. One sweep holds all the slider's budgets, and runs them in advance."""

import math
from collections.abc import Sequence
from contextlib import suppress

import streamlit as st

from ctxsweep.logs.trace import Trace
from ctxsweep.runs.log_budgets import budget_stops
from ctxsweep.runs.log_tools import with_tools
from ctxsweep.runs.spec import REPLAYED_STRATEGIES, ReplaySpec
from ctxsweep.runtime.errors import InputError
from ctxsweep.sweeps import launch
from ctxsweep.sweeps.job_order import JobOrder
from ctxsweep.sweeps.plan import Plan, make_plan
from ctxsweep.ui import controls
from ctxsweep.ui.guard import current_access
from ctxsweep.ui.hosting import limits
from ctxsweep.ui.live_controls import live_controls
from ctxsweep.ui.navigation import settle
from ctxsweep.ui.strategy_controls import counter_control
from ctxsweep.ui.sweep.layout import Areas, ShownSweep
from ctxsweep.ui.sweep.log_sources import chosen_logs, store_logs
from ctxsweep.ui.sweep.sliders import further_budgets, strategy_sliders
from ctxsweep.ui.sweep.starting import sweep_for
from ctxsweep.ui.tables import download_spec
from ctxsweep.ui.widgets import price_control


def explore_logs(areas: Areas) -> ShownSweep | None:
    with areas.about:
        logs = chosen_logs()
    traces = logs.reading.traces
    stops = _stops(traces, tuple(trace.digest for trace in traces))
    middle = stops[len(stops) // 2]
    with areas.settings:
        price = price_control()
        sliders = strategy_sliders(
            *(areas.sliders, st.container(), stops, middle),
            *(REPLAYED_STRATEGIES, REPLAYED_STRATEGIES[-1]),
            pins_every_budget=True,
        )
        with st.expander("More"):
            further, counter = further_budgets(), counter_control()
            live, download = live_controls(replay=True), st.container()
    with areas.status:
        strategies = with_tools(sliders.strategies, traces, controls.warn)
    fitted = dict(zip(sliders.strategies, strategies, strict=True))
    focus = sliders.filled(fitted.get(sliders.bold, sliders.bold))
    values = {"strategies": strategies, "window": sliders.window, "counter": counter}
    spec = ReplaySpec.checked(
        values | {"max_tokens": sliders.max_tokens}, "These settings cannot be run"
    )
    with download:
        download_spec(spec, price, logs.reading)

    nearest_first = sorted({*stops, *further}, key=lambda n: (abs(math.log(n / middle)), n))
    order = JobOrder(focus, sliders.max_tokens, launch.nobody_waits)
    if logs.is_new:
        store_logs(logs, _largest_allowed(spec, traces, nearest_first), order)
    with areas.status:
        if live:
            paid = spec.model_copy(update={"live": live.spec})
            sweep = sweep_for(make_plan(paid, traces), logs.source, live)
        else:
            sweep = sweep_for(
                _largest_allowed(spec, traces, nearest_first), logs.source, None, order
            )
    settle(sweep=sweep and sweep.id, series=focus)
    return ShownSweep(sweep, focus, price, searches=True) if sweep else None


@st.cache_resource(max_entries=16, show_spinner=False)
def _stops(_traces: Sequence[Trace], digests: tuple[str, ...]) -> list[int]:
    return budget_stops(_traces)


def _largest_allowed(spec: ReplaySpec, traces: Sequence[Trace], stops: list[int]) -> Plan:
    """The plan with the spec's own budget, and as many of the first stops as the limits allow."""

    def plan_with(count: int) -> Plan:
        budgets = tuple(sorted({*spec.max_tokens, *stops[:count]}))
        return make_plan(spec.model_copy(update={"max_tokens": budgets}), traces)

    for count in range(len(stops), 0, -1):
        with suppress(InputError):
            plan = plan_with(count)
            if not current_access().is_owner:
                limits.check_size(plan)
            return plan
    return plan_with(0)
