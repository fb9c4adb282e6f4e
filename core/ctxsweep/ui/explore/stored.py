"""The Sweep page on a stored sweep. Its sliders stop where it has runs, and start nothing."""

from dataclasses import replace

import streamlit as st

from ctxsweep.report.charts.curves import without_budget
from ctxsweep.runtime.strategies.spec import Spec
from ctxsweep.sweeps.store.sweeps import Sweep
from ctxsweep.ui import controls
from ctxsweep.ui.explore.sliders import budget_slider
from ctxsweep.ui.navigation import link_to, selection, settle
from ctxsweep.ui.selection import Changes, Selection
from ctxsweep.ui.sliders import beyond_sliders, spec_of, with_settings_of
from ctxsweep.ui.strategy_controls import strategy_names
from ctxsweep.ui.sweep_view import Areas, Shown
from ctxsweep.ui.text import plain
from ctxsweep.ui.widgets import price_control, series_control, sweep_picker


def explore_stored(areas: Areas) -> Shown:
    settle(via=None)
    with areas.sliders, st.container(border=True):
        sweep, sliders = sweep_picker(), st.container()
        focus, price = series_control(sweep), price_control()
        with sliders:
            _sliders(sweep, focus)
        if sweep.kind.traces or sweep.scenario_name:
            again = replace(with_settings_of(sweep, selection()), sweep=None)
            again = _on_its_logs(again, focus) if sweep.kind.traces else again
            link_to("sweep", "Back to the sliders", again, price=price or sweep.spec.own_price)
            if lacking := beyond_sliders(sweep):
                st.caption(f"The sliders go without {plain(', '.join(lacking))}.")
        link_to("sweep", "Start afresh", Selection(price=price))
    return Shown(sweep, focus, price)


def _sliders(sweep: Sweep, focus: str) -> None:
    curves: dict[str, dict[int, str]] = {}
    for series in sweep.series:
        curves.setdefault(without_budget(series), {})[_budget(series)] = series
    own, budget = curves[without_budget(focus)], _budget(focus)
    if budget:
        budget_slider(list(own), budget, lambda new: {"series": own[new]})

    def nearest(strategy: str) -> Changes:
        other = curves[strategy]
        return {"series": other[min(other, key=lambda stop: abs(stop - budget))]}

    if len(curves) > 1:
        bold = without_budget(focus)
        shown = controls.following("stored_strategy", bold, instead=nearest)
        st.select_slider("Strategy", list(curves), bold, plain, **shown)


def _budget(series: str) -> int:
    text = Spec(spec_of(series)).value("max_tokens") or ""
    return int(text) if text.isdecimal() else 0


def _on_its_logs(again: Selection, focus: str) -> Selection:
    """`again` has the Replay page's settings, whose strategies become the pins here."""
    name = without_budget(focus)
    bold = {
        "strategy": name if name in strategy_names() else None,
        "max_tokens": _budget(focus) or None,
    }
    pins = {
        "pin": again.settings.get("strategies"),
        "budgets": again.settings.get("replay_budgets"),
    }
    return again.changed({"data": "logs", **bold, **pins})
