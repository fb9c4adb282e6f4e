import streamlit as st

from ctxsweep.analysis.summary import measured, of_series
from ctxsweep.ui import data
from ctxsweep.ui.costs_view import show_costs
from ctxsweep.ui.progress import show_status
from ctxsweep.ui.widgets import cell_control, price_control, series_control, sweep_picker

st.subheader("Costs: what each turn gained or lost", anchor=False)
which, configuration, cell, prices = st.columns([3, 4, 2, 2])
with which:
    sweep = sweep_picker()
with prices:
    results = data.results_of(sweep, price_control())
with configuration:
    series = series_control(sweep)
with cell:
    runs = cell_control(sweep, measured(of_series(results.runs, series)))
with st.container():
    show_status(sweep)
show_costs(results, runs)
