from dataclasses import replace

import streamlit as st

from ctxsweep.records import series_name
from ctxsweep.runs.plan import make_plan
from ctxsweep.store.sweeps import Sweep
from ctxsweep.ui import data
from ctxsweep.ui.navigation import link_to, selection, settle
from ctxsweep.ui.progress import show_status, sweep_for
from ctxsweep.ui.selection import Selection
from ctxsweep.ui.sliders import beyond_sliders, with_settings_of
from ctxsweep.ui.sweep_controls import sweep_controls
from ctxsweep.ui.sweep_view import show_bold_deltas, show_curves
from ctxsweep.ui.tables import download_spec
from ctxsweep.ui.text import plain
from ctxsweep.ui.widgets import price_control, series_control, sweep_picker

st.subheader("Context Sweep: which strategy, at what budget, at what cost?", anchor=False)
# Two rows, so that on a narrow screen the curves come right after their sliders.
sliders, curves = st.columns([1, 3])
settings, deltas = st.columns([1, 3])
# One container whatever it holds, so that the charts below keep their place.
status = curves.container()

sweep: Sweep | None
if selection().sweep:
    settle(via=None)
    with sliders, st.container(border=True):
        sweep = sweep_picker()
        focus, price = series_control(sweep), price_control()
        if sweep.kind.on_traces or sweep.scenario_name:
            again = replace(with_settings_of(sweep, selection()), sweep=None)
            page = "replay" if sweep.kind.on_traces else "sweep"
            link_to(page, "Back to the sliders", again, price=price or sweep.spec.own_price)
            if lacking := beyond_sliders(sweep):
                st.caption(f"The sliders go without {plain(', '.join(lacking))}.")
        link_to("sweep", "Start afresh", Selection(price=price))
else:
    with status:
        choices = sweep_controls(sliders, settings)
        focus, price, plan = choices.focus, choices.price, make_plan(choices.spec)
        # A link can put any of the curves in bold, until a slider moves.
        asked, names = selection(), [series_name(c.spec, c.memory) for c in plan.configurations]
        focus = asked.series if asked.series in names else focus
        length = asked.length if asked.length in plan.spec.lengths else None
        settle(via="sweep", series=focus, length=length, trace=None, curve=None)
        sweep = sweep_for(plan, None, choices.live)
    with settings:
        download_spec(plan.spec, price)

if sweep:
    with status:
        show_status(sweep)
    results = data.results_of(sweep, price)
    with curves:
        show_curves(results, focus)
    with deltas:
        show_bold_deltas(results, focus)
