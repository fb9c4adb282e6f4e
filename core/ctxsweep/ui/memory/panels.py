"""Beside the chat: the thread's state, the view that the model got, and the stored facts."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import streamlit as st
from langchain_core.messages import BaseMessage
from streamlit.delta_generator import DeltaGenerator

from ctxsweep.agent.facts import StoredFact
from ctxsweep.runtime.history.counters import make_counter
from ctxsweep.runtime.history.messages import role_of, text_of
from ctxsweep.runtime.strategies.viewer import TurnView
from ctxsweep.ui.text import plain

if TYPE_CHECKING:
    from ctxsweep.ui.memory.conversation import Conversation

HEIGHT = 360
MOST_SHOWN = 40
_FEW = 5


def state_panel(conversation: "Conversation") -> bool:
    """Whether the user asks to delete the thread."""
    messages = conversation.messages()
    st.markdown("**Thread's state**", help="What the checkpointer holds now: `get_state`.")
    if conversation.memory.checkpointer is None:
        st.caption("There is none between calls, and `get_state` would raise.")
        return False
    named = f"thread_id {plain(conversation.thread_id)}"
    if not messages:
        st.caption(f"Nothing yet under {named}.")
        return False
    st.caption(f"{_size(messages, make_counter().total(messages))}; {named}")
    with _scrolling(len(messages), "state", HEIGHT - 40):
        list_messages(messages)
    meaning = "Deletes all of its checkpoints. Stored facts stay."
    return st.button("Delete this thread", icon=":material/delete:", help=meaning)


def view_panel(viewing: TurnView | None) -> None:
    st.markdown(
        "**Model's view**", help="All that was sent on the last turn, stored facts included."
    )
    if viewing is None:
        st.caption("Send a message to see what the model gets.")
        return
    budget = ""
    if viewing.cap is not None:
        over = viewing.tokens > viewing.cap
        budget = f", :red[past the cap of {viewing.cap:,}]" if over else f" of {viewing.cap:,}"
    st.caption(f"Last turn: {_size(viewing.view, viewing.tokens)}{budget}")
    with _scrolling(len(viewing.view), "view"):
        list_messages(viewing.view)


def facts_panel(conversation: "Conversation") -> None:
    st.markdown("**Stored facts**", help="What the store holds for this user, in every thread.")
    if conversation.facts is None:
        st.caption("There is no store, so nothing reaches another thread.")
        return
    facts = conversation.facts.all()
    st.caption(f"{_count(len(facts), 'fact')} about this user")
    if deleted := st.session_state.pop("deleted_fact", None):
        _explain_deletion(deleted, conversation)
    with _scrolling(len(facts), "facts"):
        for fact in facts[::-1][:MOST_SHOWN]:
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                st.text(fact.text, width="stretch")
                if st.button("Delete", key=f"delete {fact.order} {fact.topic}", type="tertiary"):
                    conversation.facts.delete(fact.topic)
                    st.session_state["deleted_fact"] = fact
                    st.rerun()
        if len(facts) > MOST_SHOWN:
            st.caption(f"The {len(facts) - MOST_SHOWN:,} oldest are not shown.")


def list_messages(messages: Sequence[BaseMessage]) -> None:
    hidden = max(len(messages) - MOST_SHOWN, 0)
    with st.container(gap="xxsmall"):
        for place, message in enumerate([*messages[:1], *messages[1 + hidden :]]):
            if place == 1 and hidden:
                st.caption(f"… {_count(hidden, 'message')} not shown …")
            with st.container(horizontal=True, wrap=False, gap="xsmall"):
                st.caption(plain(role_of(message)), width=62)
                st.text(text_of(message), width="stretch")


def _scrolling(entries: int, key: str, height: int = HEIGHT) -> DeltaGenerator:
    """A few entries take only their own room, which matters where the panels are stacked."""
    few = entries <= _FEW
    return st.container(height="content" if few else height, border=False, gap="xsmall", key=key)


def _explain_deletion(fact: StoredFact, conversation: "Conversation") -> None:
    words = fact.text.rstrip(".").casefold()
    if any(words in text_of(message).casefold() for message in conversation.messages()):
        st.info(
            "Deleted from the store. This thread's own messages still say it: "
            "ask in a new thread, or delete this one."
        )


def _size(messages: Sequence[BaseMessage], tokens: int) -> str:
    return f"{_count(len(messages), 'message')}, {_count(tokens, 'token')}"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
