import streamlit as st

from ctxsweep.runs.plan import make_plan
from ctxsweep.store.sweeps import Sweep
from ctxsweep.ui import data
from ctxsweep.ui.navigation import link_to
from ctxsweep.ui.progress import show_status, sweep_for
from ctxsweep.ui.sweep_controls import sweep_controls
from ctxsweep.ui.sweep_view import show_curves, show_longest_deltas
from ctxsweep.ui.tables import download_spec
from ctxsweep.ui.widgets import price_control, remember, series_control, sweep_picker

st.subheader("Context Sweep: which strategy, at what budget, at what cost?", anchor=False)
# Two rows, so that on a narrow screen the curves come right after their sliders.
sliders, curves = st.columns([1, 3])
settings, deltas = st.columns([1, 3])
# One container whatever it holds, so that the charts below keep their place.
status = curves.container()

sweep: Sweep | None
if "sweep" in st.query_params:
    with sliders, st.container(border=True):
        sweep = sweep_picker()
        focus, price = series_control(sweep), price_control()
        link_to("sweep", "Back to the sliders")
else:
    with status:
        choices = sweep_controls(sliders, settings)
        focus, price, plan = choices.focus, choices.price, make_plan(choices.spec)
        sweep = sweep_for(plan, None, choices.live)
    with settings:
        download_spec(plan.spec, price)

if sweep:
    remember(sweep)
    with status:
        show_status(sweep)
    results = data.results_of(sweep, price)
    with curves:
        show_curves(results, focus)
    with deltas:
        show_longest_deltas(results, focus)
