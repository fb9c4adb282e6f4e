import streamlit as st

from ctxsweep.sweeps.plan import make_plan
from ctxsweep.ui import data
from ctxsweep.ui.navigation import settle
from ctxsweep.ui.progress import show_status, sweep_for
from ctxsweep.ui.replay.controls import replay_controls
from ctxsweep.ui.replay.sources import chosen_logs, link_logs, show_reading
from ctxsweep.ui.replay.view import show_replay
from ctxsweep.ui.sliders import beyond_sliders
from ctxsweep.ui.tables import download_spec
from ctxsweep.ui.text import plain
from ctxsweep.ui.widgets import price_control

st.subheader("Replay: compare strategies on your own agent's logs", anchor=False)
settle(sweep=None, via="replay", curve=None)
controls, results = st.columns([1, 3])

with controls, st.container(border=True):
    logs = chosen_logs()
    reading = logs.reading
with results, st.container():
    show_reading(reading)
    if logs.is_sample:
        st.info("This is the built-in sample, a made-up conversation. Upload logs of your own.")
    if logs.source and (lacking := beyond_sliders(logs.source)):
        st.caption(f"These logs are replayed here without {plain(', '.join(lacking))}.")
if not reading.traces:
    st.stop()

with controls, st.container(border=True):
    spec, live = replay_controls(reading.traces)
    price = price_control()
    download_spec(spec, price, reading)
with results:
    with st.container():
        sweep = sweep_for(make_plan(spec, reading.traces), logs.source, live)
        if sweep:
            link_logs(logs, sweep)
            show_status(sweep)
    if sweep:
        show_replay(data.results_of(sweep, price))
