"""The facts that the store holds about a user, each with a button that deletes it."""

from typing import TYPE_CHECKING

import streamlit as st

from ctxsweep.agent.facts import StoredFact
from ctxsweep.runtime.history.messages import text_of
from ctxsweep.runtime.wording import counted

if TYPE_CHECKING:
    from ctxsweep.ui.memory.conversation import Conversation

_MOST_SHOWN = 40


def show_facts(conversation: "Conversation") -> None:
    st.markdown("**Stored facts**")
    if conversation.facts is None:
        st.caption("There is no store, so nothing that you say reaches another thread.")
        return
    facts = conversation.facts.all()
    st.caption(
        f"The store has {counted(len(facts), 'fact')} about this user. "
        "Stored facts are added to the prompt in all of this user's threads."
    )
    if deleted := st.session_state.pop("deleted_fact", None):
        _explain_deletion(deleted, conversation)
    with st.container(gap="xsmall", key="facts"):
        for fact in facts[::-1][:_MOST_SHOWN]:
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                st.text(fact.text, width="stretch")
                if st.button("Delete", key=f"delete {fact.order} {fact.topic}", type="tertiary"):
                    conversation.facts.delete(fact.topic)
                    st.session_state["deleted_fact"] = fact
                    st.rerun()
        if len(facts) > _MOST_SHOWN:
            st.caption(f"Only the newest {_MOST_SHOWN} are shown.")


def _explain_deletion(fact: StoredFact, conversation: "Conversation") -> None:
    words = fact.text.rstrip(".").casefold()
    if any(words in text_of(message).casefold() for message in conversation.messages()):
        st.info(
            "The fact was deleted from the store, but it is still in this thread's messages. "
            "To see it forgotten, ask in a new thread or delete this one."
        )
