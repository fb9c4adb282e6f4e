import streamlit as st

from ctxsweep.ui.guard import current_access
from ctxsweep.ui.share_view import show_import, show_news, show_sign_in, show_sweeps

st.subheader("Share: name, export, publish or delete a sweep", anchor=False)
sweeps, side = st.columns([3, 1])
with side:
    with st.container(border=True):
        show_sign_in()
    if current_access().is_owner:
        with st.container(border=True):
            show_import()
with sweeps:
    with st.container():
        show_news()
    show_sweeps()
