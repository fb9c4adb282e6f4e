"""The Memory page's controls: who is talking, in which thread, and where memory is kept."""

from dataclasses import dataclass

import streamlit as st

from ctxsweep.runtime.errors import InputError
from ctxsweep.ui import controls
from ctxsweep.ui.guard import current_access
from ctxsweep.ui.memory import places
from ctxsweep.ui.memory.places import IN_PROCESS, NOWHERE, ON_DISK
from ctxsweep.ui.text import plain

_LONGEST_ID = 80


@dataclass(frozen=True)
class MemorySetup:
    user: str
    thread: str
    checkpointer: str
    store: str


def setup_controls() -> MemorySetup:
    user, thread, checkpointer, store = st.columns(4)
    with user:
        user_id = _id("User", "ana", "Each user has their own threads and stored facts.")
    with thread:
        thread_name = _id("Thread", "first", "One conversation. Type a new name to start another.")
    with checkpointer:
        saver = _place("Checkpointer", "Saves a thread's messages from one call to the next.")
    with store:
        facts = _place("Store", "Saves facts about the user, which all of their threads share.")
    for what, typed in (("user", user_id), ("thread", thread_name)):
        if not 0 < len(typed) <= _LONGEST_ID:
            raise InputError(f"Give the {what} a name of at most {_LONGEST_ID} characters.")
    return MemorySetup(user_id, thread_name, saver, facts)


def show_storage(setup: MemorySetup) -> None:
    """Say what is kept where, and what a restart would lose."""
    lines = [
        f"Messages are {_storage_in_words(setup.checkpointer, places.THREADS_FILE)}",
        f"Facts are {_storage_in_words(setup.store, places.FACTS_FILE)}",
    ]
    if not current_access().is_owner:
        lines.append(
            "Your chats and facts are private and never written to disk. "
            "They are deleted after an hour, or sooner if the server is busy."
        )
    st.caption("  \n".join(lines))
    if setup.checkpointer == NOWHERE:
        st.warning(
            "Without a checkpointer, LangGraph silently ignores the `thread_id`. "
            "The agent starts afresh on every message, and cannot see the chat shown below.",
            icon=":material/warning:",
        )


def _storage_in_words(place: str, file: str) -> str:
    if place == ON_DISK:
        return f"saved in {plain(places.file_path(file))}, so they survive a restart."
    if place == IN_PROCESS:
        return "kept in the server's memory, so a restart loses them."
    return "not saved."


def _id(name: str, default: str, meaning: str) -> str:
    return controls.text(name, name.lower(), default, max_chars=_LONGEST_ID, help=meaning)


def _place(name: str, meaning: str) -> str:
    return controls.choice(name, name.lower(), places.choices(), IN_PROCESS, help=meaning)
