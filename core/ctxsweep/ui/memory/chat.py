"""The Memory page's chat with a simulated agent, beside the facts that it has stored."""

from typing import TYPE_CHECKING

import streamlit as st
from langchain_core.messages import BaseMessage

from ctxsweep.agent.memory import Memory
from ctxsweep.agent.models.readers import load_reader
from ctxsweep.agent.scenarios.chat.policy import next_reply
from ctxsweep.agent.statements import EXAMPLES
from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.history.messages import role_of, text_of
from ctxsweep.runtime.strategies.registry import parse_strategy
from ctxsweep.ui.memory import places
from ctxsweep.ui.memory.controls import MemorySetup, setup_controls, show_storage
from ctxsweep.ui.memory.facts import show_facts
from ctxsweep.ui.text import plain

if TYPE_CHECKING:
    from ctxsweep.ui.memory.conversation import Conversation

_SYSTEM = "You are Magallanes. Be brief."
_HEIGHT, _MOST_SHOWN = 300, 40
_Lines = list[tuple[str, str]]
"""Each message's role and text."""


def show_chat() -> None:
    setup = setup_controls()
    own = places.process_memory()
    # What this tab has shown of each thread. With no checkpointer, it is the only record.
    shown: dict[tuple[str, str], _Lines] = st.session_state.setdefault("chat_lines", {})
    show_storage(setup)
    chat, facts = st.columns([3, 2], border=True)
    with places.opened(own, setup.checkpointer, setup.store) as memory:
        conversation = _conversation(setup, memory)
        key = (setup.checkpointer, conversation.thread_id)
        lines = shown.get(key) or _lines(conversation.messages())
        with chat:
            if _chat(own, conversation, lines):
                shown[key] = lines
        with facts:
            show_facts(conversation)
        with st.container(horizontal=True):
            if _restart_button():
                own.clear()
                shown.clear()
                st.rerun()
            if lines and _delete_button():
                conversation.delete_thread()
                shown.pop(key, None)
                st.rerun()
    _show_examples()


def _conversation(setup: MemorySetup, memory: Memory) -> "Conversation":
    from ctxsweep.agent.models.simulated import SimulatedModel
    from ctxsweep.ui.memory.conversation import Conversation

    model = SimulatedModel(policy=next_reply, reader=load_reader("perfect"))
    baseline = parse_strategy("baseline")
    return Conversation(model.respond, _SYSTEM, baseline, memory, setup.user, setup.thread)


def _chat(own: places.ProcessMemory, conversation: "Conversation", lines: _Lines) -> bool:
    """Draw the chat, adding any new exchange to `lines`. Return whether there was one."""
    st.markdown("**Chat** :blue-badge[simulated]")
    log = st.container(height=_HEIGHT, border=False, autoscroll=True, key="chat_log")
    typed = st.chat_input("My name is Ana.", max_chars=places.longest_message(), key="chat_input")
    text, answered = (typed or "").strip(), False
    try:
        if text:
            places.admit_message(own, text)
            reply = conversation.say(text).reply
            own.characters += len(text_of(reply))
            lines += [("user", text), *_lines([reply])]
            answered = True
    except InputError as error:
        st.error(f"“{plain(text[:200])}” was not sent. {plain(error)}")
    with log:
        if not lines:
            st.caption(
                "Tell the agent something, such as “I live in Lisbon”, and ask “Where do I live?” "
                "Then change the thread, the user, the checkpointer or the store, and ask again."
            )
        for role, line in lines[-_MOST_SHOWN:]:
            st.chat_message(role).text(line)
    return answered


def _restart_button() -> bool:
    meaning = "Clears your chats and facts from the server's memory. SQLite files are kept."
    return st.button("Simulate a restart", icon=":material/restart_alt:", help=meaning)


def _delete_button() -> bool:
    meaning = "Deletes this thread's messages and checkpoints. Stored facts are kept."
    return st.button("Delete this thread", icon=":material/delete:", help=meaning)


def _lines(messages: list[BaseMessage]) -> _Lines:
    return [(role_of(m), text_of(m)) for m in messages if role_of(m) != "system"]


def _show_examples() -> None:
    with st.expander("What can I say?"):
        st.markdown(
            "The agent is a real LangGraph graph, but its model is a script that understands "
            "only sentences like these. You can use any topic in place of *pet*. "
            "It answers from what it is sent, and knows nothing else."
        )
        st.markdown(
            "\n".join(
                f"- **{kind}:** {' '.join(f'“{example}”' for example in examples)}"
                for kind, examples in EXAMPLES.items()
            )
        )
