"""Where threads and facts are kept, for whom, and within what limits."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import streamlit as st

from ctxsweep.agent.memory import Memory
from ctxsweep.runtime.errors import InputError, StoreError
from ctxsweep.ui import data
from ctxsweep.ui.guard import current_access, require_owner
from ctxsweep.ui.hosting.rates import Rate
from ctxsweep.ui.hosting.sessions import current_viewer
from ctxsweep.ui.hosting.sign_ins import take_earlier_id

if TYPE_CHECKING:
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.store.memory import InMemoryStore

NOWHERE, IN_PROCESS, ON_DISK = "None", "In memory", "SQLite"
THREADS_FILE, FACTS_FILE = "checkpoints.sqlite", "store.sqlite"

MESSAGE_CHARACTERS = 20_000
VISITOR_MESSAGE_CHARACTERS = 500
VISITOR_MESSAGES = 50
VISITOR_CHARACTERS = 20_000
MOST_VISITORS = 50
VISITOR_SECONDS = 3600

_messages = Rate(each=20, overall=200, seconds=60)


class ProcessMemory:
    """One person's in-memory checkpointer and store. No id that they type reaches another's."""

    saver: "InMemorySaver"
    store: "InMemoryStore"

    def __init__(self) -> None:
        self.lock = threading.Lock()
        """Two browser tabs may share this, and LangGraph's in-memory classes take no lock."""
        self.clear()

    def clear(self) -> None:
        from langgraph.checkpoint.memory import InMemorySaver
        from langgraph.store.memory import InMemoryStore

        self.saver, self.store = InMemorySaver(), InMemoryStore()
        self.messages = self.characters = 0


def process_memory() -> ProcessMemory:
    access = current_access()
    if not access.is_owner:
        return _visitors_memory(access.owner)
    own = _owners_memory()
    # Chats from before the sign-in come along, unless they would replace the owner's own.
    if (earlier_id := take_earlier_id(current_viewer().id)) and not own.messages:
        earlier = _visitors_memory(earlier_id)
        own.saver, own.store, own.messages = earlier.saver, earlier.store, earlier.messages
        earlier.clear()
    return own


def choices() -> list[str]:
    return [NOWHERE, IN_PROCESS, ON_DISK] if current_access().is_owner else [NOWHERE, IN_PROCESS]


def file_path(name: str) -> Path:
    require_owner("keep chats on disk")
    return data.store().folder("memory") / name


def longest_message() -> int:
    return MESSAGE_CHARACTERS if current_access().is_owner else VISITOR_MESSAGE_CHARACTERS


def admit_message(own: ProcessMemory, text: str) -> None:
    """Count a message against the limits, or refuse it. The browser's own checks can be skipped."""
    if len(text) > longest_message():
        raise InputError(f"A message can have at most {longest_message():,} characters.")
    if current_access().is_owner:
        own.messages += 1
        return
    if own.messages >= VISITOR_MESSAGES or own.characters + len(text) > VISITOR_CHARACTERS:
        raise InputError(
            f"A visitor's chats are limited to {VISITOR_MESSAGES} messages and "
            f"{VISITOR_CHARACTERS:,} characters. Press “Simulate a restart” to clear yours."
        )
    if not _messages.take(current_access().owner):
        raise InputError("Too many messages at once. Wait a minute, and send it again.")
    own.messages += 1
    own.characters += len(text)


@contextmanager
def opened(own: ProcessMemory, checkpointer: str, store: str) -> Iterator[Memory]:
    saver: Any = own.saver if checkpointer == IN_PROCESS else None
    facts: Any = own.store if store == IN_PROCESS else None
    with own.lock, ExitStack() as files:
        if checkpointer == ON_DISK:
            saver = files.enter_context(sqlite_saver(file_path(THREADS_FILE)))
        if store == ON_DISK:
            facts = files.enter_context(sqlite_store(file_path(FACTS_FILE)))
        try:
            yield Memory(saver, facts)
        except sqlite3.Error as error:
            folder = file_path(THREADS_FILE).parent
            raise StoreError(f"cannot use the files in {folder}: {error}") from None


def sqlite_saver(path: Path) -> AbstractContextManager[Any]:
    from langgraph.checkpoint.sqlite import SqliteSaver

    return _in_file(SqliteSaver, path)


def sqlite_store(path: Path) -> AbstractContextManager[Any]:
    from langgraph.store.sqlite import SqliteStore

    return _in_file(SqliteStore, path, isolation_level=None)  # It begins its own transactions.


@contextmanager
def _in_file(kind: type, path: Path, **options: Any) -> Iterator[Any]:
    try:
        connection = sqlite3.connect(path, timeout=30, check_same_thread=False, **options)
        with closing(connection):
            connection.execute("PRAGMA secure_delete = ON")  # What is deleted is overwritten.
            kept = kind(connection)
            kept.setup()
            yield kept
    except sqlite3.Error as error:
        raise StoreError(f"cannot use {path}: {error}") from None


@st.cache_resource(show_spinner=False)
def _owners_memory() -> ProcessMemory:
    return ProcessMemory()


@st.cache_resource(max_entries=MOST_VISITORS, ttl=VISITOR_SECONDS, show_spinner=False)
def _visitors_memory(browser_id: str) -> ProcessMemory:
    return ProcessMemory()
