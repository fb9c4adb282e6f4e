import streamlit as st

from ctxsweep.ui import data
from ctxsweep.ui.explore.logs import explore_logs
from ctxsweep.ui.explore.scenario import explore_scenario
from ctxsweep.ui.explore.sliders import Source, source_control
from ctxsweep.ui.explore.stored import explore_stored
from ctxsweep.ui.progress import show_status
from ctxsweep.ui.sweep_view import Areas, show_results

st.subheader("Context Sweep: which strategy, at what budget, at what cost?", anchor=False)
source = source_control()
explore = {Source.LOGS: explore_logs, Source.SCENARIO: explore_scenario}.get(source, explore_stored)
areas = Areas.laid_out()
if shown := explore(areas):
    with areas.status:
        show_status(shown.sweep)
    show_results(data.results_of(shown.sweep, shown.price), shown.focus, areas)
