import streamlit as st

from ctxsweep.analysis.summary import measured, of_series
from ctxsweep.ui import data
from ctxsweep.ui.bill_view import show_bill
from ctxsweep.ui.costs_view import show_costs
from ctxsweep.ui.progress import show_status
from ctxsweep.ui.widgets import cell_control, price_control, series_control, sweep_picker

st.subheader("Costs: where the money goes, turn by turn", anchor=False)
which, prices = st.columns([2, 1])
with which:
    sweep = sweep_picker()
with prices:
    results = data.results_of(sweep, price_control())
with st.container():
    if bill := data.bill_of(sweep, results.price):
        show_bill(bill)
        st.subheader("What a strategy saves or adds on each turn", anchor=False)
configuration, cell = st.columns([2, 1])
with configuration:
    series = series_control(sweep)
with cell:
    runs = cell_control(sweep, measured(of_series(results.runs, series)))
with st.container():
    show_status(sweep)
show_costs(results, runs)
