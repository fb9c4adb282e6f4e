"""The Sweep page on a stored sweep. Its sliders stop where it has runs, and start nothing."""

import streamlit as st

from ctxsweep.agent.scenarios.registry import available_scenarios
from ctxsweep.report.charts.curves import without_budget
from ctxsweep.report.names import budget_of
from ctxsweep.sweeps.store.sweeps import Sweep
from ctxsweep.ui import controls, data
from ctxsweep.ui.navigation import link_to, selection, settle
from ctxsweep.ui.selection import Changes
from ctxsweep.ui.sweep.layout import Areas, ShownSweep
from ctxsweep.ui.sweep.scenario import describe
from ctxsweep.ui.sweep.settings import beyond_sliders, with_settings_of
from ctxsweep.ui.sweep.sliders import budget_slider
from ctxsweep.ui.text import plain
from ctxsweep.ui.widgets import first_series, named, price_control, sweep_picker


def explore_stored(areas: Areas) -> ShownSweep | None:
    with areas.about:
        if not (selection().sweep or data.listed_sweeps()):
            st.info("No sweep is stored yet. Choose a simulation or your own logs above.")
            return None
        sweep = sweep_picker(label_visibility="collapsed")
        if scenario := available_scenarios().get(sweep.scenario_name):
            st.markdown(describe(scenario))
    linked = selection().series
    focus = linked if linked and linked in sweep.series else first_series(sweep)
    settle(series=focus)
    with areas.sliders, st.container(border=True):
        _sliders(sweep, focus)
        price = price_control()
        if sweep.kind.traces or sweep.scenario_name:
            st.caption("These sliders stop where the stored sweep has results, and run nothing.")
            again = with_settings_of(sweep, selection())
            link_to("sweep", ":primary[Try other settings on this data]", again)
            if lacking := beyond_sliders(sweep):
                st.caption(f"The dashboard cannot run {plain(', '.join(lacking))} again.")
    return ShownSweep(sweep, focus, price)


def _sliders(sweep: Sweep, focus: str) -> None:
    curves: dict[str, dict[int, str]] = {}
    for series in sweep.series:
        curves.setdefault(without_budget(series), {})[budget_of(series) or 0] = series
    bold, budget = without_budget(focus), budget_of(focus) or 0
    if budget:
        budget_slider(list(curves[bold]), budget, lambda new: {"series": curves[bold][new]})

    def at_nearest_budget(strategy: str) -> Changes:
        other = curves[strategy]
        return {"series": other[min(other, key=lambda stop: abs(stop - budget))]}

    if len(curves) > 1:
        shown = controls.following("stored_strategy", bold, instead=at_nearest_budget)
        st.select_slider("Strategy", list(curves), bold, named, **shown)
