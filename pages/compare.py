import streamlit as st

from ctxsweep.sweep.catalogue import catalogue
from ctxsweep.ui import data
from ctxsweep.ui.compare_view import show_comparison
from ctxsweep.ui.widgets import IN_URL, price_control, protocol_key, stop_without

st.subheader("Compare stored configurations", anchor=False)
sweeps = data.visible_sweeps()
stop_without(sweeps)
stored = catalogue(sweeps)
if "curve" not in st.query_params and "curve" not in st.session_state:
    # Set as a value and not as a default, which would be left out of the URL.
    last = next((s for s in sweeps if s.id == st.session_state.get("current_sweep")), sweeps[0])
    st.session_state["curve"] = st.query_params["curve"] = list(catalogue([last]))[:8]

curves, prices = st.columns([3, 1])
labels = curves.multiselect(
    "Configurations",
    list(stored),
    max_selections=16,
    wrap=True,
    key="curve",
    bind=IN_URL,
    help="Those with the same four-character tag were run under the same protocol.",
)
with prices:
    price = price_control()
chosen = {label: stored[label] for label in labels if label in stored}
if not chosen:
    st.info("Choose configurations above. Each budget that you try on the Sweep page is here.")
    st.stop()
st.caption(protocol_key(chosen.values()))
show_comparison(chosen, price)
