import streamlit as st

from ctxsweep.report.names import data_title
from ctxsweep.ui.compare.choice import configurations_control
from ctxsweep.ui.compare.view import show_comparison
from ctxsweep.ui.navigation import selection
from ctxsweep.ui.progress import show_status
from ctxsweep.ui.text import plain
from ctxsweep.ui.widgets import price_control, selected_sweep

st.subheader("Compare: is the difference real?", anchor=False)
# A link that names only configurations has no sweep.
sweep = selected_sweep() if selection().sweep or selection().curve is None else None
configurations, prices = st.columns([3, 1])
with configurations:
    chosen = configurations_control(sweep)
with prices:
    price = price_control()
with st.container():
    if sweep and any(stored.is_in(sweep) for stored in chosen.values()):
        st.caption(f":blue-badge[{sweep.evidence}] Run on: {plain(data_title(sweep))}")
        show_status(sweep)
if chosen:
    show_comparison(chosen, sweep, price)
else:
    st.info("Choose two or more configurations above.")
