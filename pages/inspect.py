import streamlit as st

from ctxsweep.analysis.summary import of_series
from ctxsweep.report.names import series_title
from ctxsweep.ui import data
from ctxsweep.ui.controls import choice
from ctxsweep.ui.inspect.choice import run_control
from ctxsweep.ui.inspect.view import show_run
from ctxsweep.ui.navigation import link_to, selection
from ctxsweep.ui.progress import show_status
from ctxsweep.ui.widgets import cell_control, price_control, series_control, sweep_picker

st.subheader("Inspect: what a run lost, and why", anchor=False)
which, configuration, cell, prices = st.columns([3, 4, 2, 2])
with which:
    sweep = sweep_picker()
with prices:
    price = price_control() or sweep.spec.own_price
if trial := selection().trial:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(
            "You are looking at a change that was tried on this sweep's data.", width="content"
        )
        link_to("inspect", ":primary[Back to the original runs]", trial=None, fix=None)
    sweep = data.get_sweep(trial)
results = data.results_of(sweep, price)
with configuration:
    if trial:
        series = choice("Configuration", "fix", sweep.series[::-1], format_func=series_title)
    else:
        series = series_control(sweep)
with cell:
    runs = cell_control(sweep, of_series(results.runs, series))
with st.container():
    show_status(sweep)
if runs:
    show_run(results, run_control(runs))
else:
    st.info("This configuration has not been run on this yet. Choose another, or wait for it.")
