import streamlit as st

from ctxsweep.ui import data
from ctxsweep.ui.advise_view import show_advice
from ctxsweep.ui.navigation import settle
from ctxsweep.ui.progress import show_status
from ctxsweep.ui.text import plain
from ctxsweep.ui.widgets import price_control, sweep_picker, sweep_title

st.subheader("Advise: which budget, and which strategy", anchor=False)
which, prices = st.columns([3, 2])
with which:
    sweep = sweep_picker()
# The sweep that a search ran in holds only its last step.
if (source := sweep.advises_on) and source in {visible.id for visible in data.visible_sweeps()}:
    sweep = data.get_sweep(source)
    settle(sweep=source)
    st.caption(f"This is advice on {plain(sweep_title(sweep))}, which that search was for.")
with prices:
    results = data.results_of(sweep, price_control())
with st.container():
    show_status(sweep)
show_advice(results)
