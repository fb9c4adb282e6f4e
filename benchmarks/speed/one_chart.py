"""The yardstick for the sliders: a page with one slider and one Plotly chart."""

import plotly.graph_objects as go
import streamlit as st

from ctxsweep.runtime.budgets import STOPS

st.set_page_config(layout="wide")
place = st.columns([1, 3])[0]
budget = place.select_slider("max_tokens", STOPS, 3000, "{:,}".format, key="max_tokens")
curve = go.Scatter(x=[0, 10, 25, 50], y=[1, 2, 3, budget], name=f"trimming, {budget:,} tokens")
st.plotly_chart(go.Figure(curve).update_layout(showlegend=True), key="curves")
