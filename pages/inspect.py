import streamlit as st

from ctxsweep.measures.summary import of_series
from ctxsweep.ui import data
from ctxsweep.ui.inspect.choice import run_control
from ctxsweep.ui.inspect.view import show_run
from ctxsweep.ui.progress import show_status
from ctxsweep.ui.widgets import cell_control, series_control, sweep_picker

st.subheader("Inspect: what a run forgot, and why", anchor=False)
which, configuration, cell = st.columns([3, 3, 2])
with which:
    sweep = sweep_picker()
results = data.results_of(sweep)
with configuration:
    series = series_control(sweep)
with cell:
    runs = cell_control(sweep, of_series(results.runs, series))
with st.container():
    show_status(sweep)
if runs:
    show_run(results, run_control(runs))
else:
    st.info("This configuration has no run here yet. Choose another, or let the sweep finish.")
