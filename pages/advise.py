import streamlit as st

from ctxsweep.advice.advisor import advised_id
from ctxsweep.ui import data
from ctxsweep.ui.advise_view import show_advice
from ctxsweep.ui.progress import show_status
from ctxsweep.ui.widgets import price_control, sweep_picker

st.subheader("Advise: which budget, and which strategy", anchor=False)
which, prices = st.columns([3, 2])
with which:
    sweep = sweep_picker()
# The newest sweep is often the one that a search ran in, which holds only its last step.
source = advised_id(sweep)
if source and source in {visible.id for visible in data.visible_sweeps()}:
    st.query_params["sweep"] = source
    st.rerun()
with prices:
    results = data.results_of(sweep, price_control())
with st.container():
    show_status(sweep)
show_advice(results)
