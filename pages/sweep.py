import streamlit as st

from ctxsweep.runtime.errors import UserError
from ctxsweep.ui import data
from ctxsweep.ui.guard import show_fault
from ctxsweep.ui.navigation import selection, settle
from ctxsweep.ui.progress import show_status
from ctxsweep.ui.selection import SLIDERS
from ctxsweep.ui.sweep.layout import Areas
from ctxsweep.ui.sweep.logs import explore_logs
from ctxsweep.ui.sweep.recommendation import show_recommendation
from ctxsweep.ui.sweep.results import show_results
from ctxsweep.ui.sweep.scenario import explore_scenario
from ctxsweep.ui.sweep.settings import with_sliders_on_series
from ctxsweep.ui.sweep.source import Source, source_control
from ctxsweep.ui.sweep.stored import explore_stored

with st.container(horizontal=True, vertical_alignment="center"):
    st.subheader("Context Sweep", anchor=False, width="content")
    source = source_control()
    if source is Source.SCENARIO:
        st.caption("A simulation's winner can lose on real logs, so try your own before you ship.")
areas = Areas.laid_out()
if source is Source.STORED:
    settle(via=None)
else:
    settle(**vars(with_sliders_on_series(selection())) | {"via": SLIDERS})
explore = {Source.SCENARIO: explore_scenario, Source.LOGS: explore_logs}.get(source, explore_stored)
try:
    shown = explore(areas)
except UserError as error:
    shown = None
    with areas.status:
        show_fault(error)
if shown:
    with areas.status:
        show_status(shown.sweep)
    results = data.results_of(shown.sweep, shown.price)
    with areas.answer:
        show_recommendation(results, searches=shown.searches)
    show_results(results, shown.focus, areas)
