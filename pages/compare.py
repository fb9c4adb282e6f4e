import streamlit as st

from ctxsweep.sweeps.catalogue import catalogue
from ctxsweep.ui import data
from ctxsweep.ui.compare_view import show_comparison
from ctxsweep.ui.controls import choices
from ctxsweep.ui.navigation import selection
from ctxsweep.ui.widgets import price_control, protocol_key, selected_sweep, stop_without

st.subheader("Compare stored configurations", anchor=False)
# A link that names only configurations has no sweep.
sweep = selected_sweep() if selection().sweep or selection().curve is None else None
sweeps = data.visible_sweeps()
sweeps += [sweep] if sweep and all(other.id != sweep.id for other in sweeps) else []
stop_without(sweeps)
stored = catalogue(sweeps)
labels = {each.series: label for label, each in stored.items() if sweep and each.is_in(sweep)}

curves, prices = st.columns([3, 1])
with curves:
    names = choices(
        "Configurations",
        "curve",
        list(stored),
        [labels[series] for series in sweep.series] if sweep else [],
        help="Those with the same four-character tag were run under the same protocol.",
    )
with prices:
    price = price_control()
chosen = {label: stored[label] for label in names}
if not chosen:
    st.info("Choose configurations above. Each budget that you try on the Sweep page is here.")
    st.stop()
st.caption(protocol_key(chosen.values()))
show_comparison(chosen, sweep, price)
