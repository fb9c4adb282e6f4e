import streamlit as st

from ctxsweep.runs.plan import make_plan
from ctxsweep.ui import data
from ctxsweep.ui.progress import show_status, sweep_for
from ctxsweep.ui.replay.controls import replay_controls
from ctxsweep.ui.replay.sources import chosen_traces, show_reading
from ctxsweep.ui.replay.view import show_replay
from ctxsweep.ui.tables import download_spec
from ctxsweep.ui.widgets import price_control, remember

st.subheader("Replay: compare strategies on your own agent's logs", anchor=False)
controls, results = st.columns([1, 3])

with controls, st.container(border=True):
    reading, is_sample = chosen_traces()
with results, st.container():
    show_reading(reading)
    if is_sample:
        st.info("This is the built-in sample, a made-up conversation. Upload logs of your own.")
if not reading.traces:
    st.stop()

with controls, st.container(border=True):
    spec, live = replay_controls(reading.traces)
    price = price_control()
    download_spec(spec, price, paths=reading.files)
with results:
    with st.container():
        source = data.get_sweep(linked) if (linked := st.query_params.get("traces")) else None
        sweep = sweep_for(make_plan(spec, reading.traces), source, live)
        if sweep:
            show_status(sweep)
    if sweep:
        remember(sweep)
        if not is_sample and "traces" not in st.query_params:
            # A URL cannot hold the logs, so it names a sweep that has stored them.
            st.query_params["traces"] = sweep.id
        show_replay(data.results_of(sweep, price))
