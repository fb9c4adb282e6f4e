"""Runs before every page, on every path into the app."""

from pathlib import Path

import streamlit as st

from ctxsweep.runtime.errors import UserError
from ctxsweep.ui.guard import admit, show_fault
from ctxsweep.ui.navigation import open_page

# An emoji is drawn in the browser. A Material icon would be fetched from Google.
st.set_page_config(page_title="Context Sweep", page_icon="✂️", layout="wide")
st.html(Path(__file__).with_name("style.css"))
page = open_page()
try:
    admit()
    page.run()
except UserError as error:
    show_fault(error)
