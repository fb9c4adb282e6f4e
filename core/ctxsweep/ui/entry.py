"""Runs before every page, on every path into the app."""

import streamlit as st

from ctxsweep.runtime.errors import UserError
from ctxsweep.ui.guard import admit, show_fault
from ctxsweep.ui.navigation import open_page

# An emoji is drawn in the browser. A Material icon would be fetched from Google.
st.set_page_config(page_title="Context Sweep", page_icon="✂️", layout="wide")
# A table's own download leaves formulas live, unlike the pages' buttons. The setting that turns
# it off would take the copy button off code, too.
_NO_TABLE_DOWNLOAD = '.stDataFrame button[aria-label="Download as CSV"] {display: none}'
# Outdated charts dim in one step: a fade takes processor time from the running sweep.
_NO_FADE = "[data-stale=true] {transition-duration: 0s !important}"
_TOP_BAR = """
.st-key-top_bar {position: fixed; top: .75rem; left: 1rem; z-index: 999991; flex-wrap: nowrap;
    width: auto; max-width: calc(100vw - 8rem); overflow-x: auto; scrollbar-width: thin}
.st-key-top_bar > div {flex: none}
[data-testid=stMainBlockContainer] {padding-top: 3rem}
@media (max-width: 52rem) {
    .st-key-top_bar {position: static; flex-wrap: wrap; max-width: none; row-gap: 0}
}
"""
# A configuration's name can end in its budget, so it wraps and is never cut.
_WHOLE_NAMES = """
.stMultiSelect [data-tag], .stMultiSelect [data-tag] > span {max-width: 100%; height: auto;
    white-space: normal; overflow-wrap: anywhere; line-height: 1.5}
"""
st.html(f"<style>{_NO_TABLE_DOWNLOAD} {_NO_FADE} {_TOP_BAR} {_WHOLE_NAMES}</style>")
page = open_page()
try:
    admit()
    page.run()
except UserError as error:
    show_fault(error)
