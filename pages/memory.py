import streamlit as st

from ctxsweep.ui.controls import asked, following
from ctxsweep.ui.memory.chat import show_chat
from ctxsweep.ui.memory.lessons import show_growth, show_walk_through

st.subheader("Memory: what a checkpointer and a store each remember", anchor=False)
st.markdown(
    "In LangGraph, a **checkpointer** saves the messages of one thread. "
    "A **store** saves facts that all of a user's threads share."
)
tabs = ["Chat", "With and without a checkpointer", "Checkpoint size"]
shown = asked("tab") if asked("tab") in tabs else tabs[0]
chat, walk_through, growth = st.tabs(tabs, default=shown, **following("tab", shown))
if walk_through.open:
    with walk_through:
        show_walk_through()
if growth.open:
    with growth:
        show_growth()
# Drawn even while hidden, so that its controls keep their values.
with chat:
    show_chat()
