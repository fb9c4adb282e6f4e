"""The chat, and the one place where it reaches the agent."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import streamlit as st
from langchain_core.messages import BaseMessage

from ctxsweep.agent.memory import Memory
from ctxsweep.agent.models.readers import load_reader
from ctxsweep.agent.scenarios.chat.policy import next_reply
from ctxsweep.agent.statements import EXAMPLES
from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.history.messages import role_of, text_of
from ctxsweep.runtime.records import RunEnded, SweepPaused
from ctxsweep.runtime.strategies.viewer import TurnView
from ctxsweep.ui.memory import panels, places
from ctxsweep.ui.memory.checkpoints import show_checkpoints
from ctxsweep.ui.memory.controls import Setup, say_where, setup_controls
from ctxsweep.ui.memory.real_model import real_model, spent
from ctxsweep.ui.text import plain

if TYPE_CHECKING:
    from ctxsweep.ui.memory.conversation import Conversation

_SYSTEM = "You are Magallanes. Be brief."


@dataclass
class _Screen:
    """What this browser tab has seen of one thread. The agent cannot read it."""

    lines: list[tuple[str, str]] = field(default_factory=list)
    viewing: TurnView | None = None


def show_chat() -> None:
    setup = setup_controls()
    desk = places.desk()
    where, action = st.columns([4, 1])
    with where:
        say_where(setup)
    with action, st.container(horizontal_alignment="right"):
        restart = "Clears what this process holds for you, as a restart would. Files stay."
        if st.button("Simulate a restart", icon=":material/restart_alt:", help=restart):
            with desk.lock:
                desk.clear()
            st.session_state.pop("screens", None)
    with places.opened(desk, setup.checkpointer, setup.store) as memory:
        conversation = _conversation(setup, memory)
        screens = st.session_state.setdefault("screens", {})
        key = (setup.checkpointer, conversation.thread_id)
        screen = screens.get(key) or _Screen(_lines(conversation.messages()))
        chat, state, view, facts = st.columns([7, 6, 6, 5], border=True)
        with chat:
            if _chat(setup, desk, conversation, screen):
                screens[key] = screen
        with state:
            if panels.state_panel(conversation):
                conversation.delete_thread()
                screens.pop(key, None)
                st.rerun()
        with view:
            panels.view_panel(screen.viewing)
        with facts:
            panels.facts_panel(conversation)
        if setup.live is None:
            _show_what_is_understood()
        show_checkpoints(conversation)


def _conversation(setup: Setup, memory: Memory) -> "Conversation":
    from ctxsweep.agent.models.simulated import SimulatedModel
    from ctxsweep.ui.memory.conversation import Conversation

    model = real_model(setup.live) if setup.live else None
    simulated = SimulatedModel(policy=next_reply, reader=load_reader("perfect"))
    return Conversation(
        simulated.respond if model is None else model.invoke,
        _SYSTEM,
        setup.strategy,
        replace(memory, cut=setup.cut, keeper=model),
        setup.user,
        setup.thread,
    )


def _chat(setup: Setup, desk: places.Desk, conversation: "Conversation", screen: _Screen) -> bool:
    """Whether a message was answered on this run."""
    who = f"live: {plain(setup.live.spec.model)}" if setup.live else "simulated"
    st.markdown(f"**Chat** :blue-badge[{who}]")
    log = st.container(height=panels.HEIGHT, border=False, autoscroll=True, key="chat_log")
    typed = st.chat_input("My name is Ana.", max_chars=places.longest_message(), key="chat_input")
    text, answered = (typed or "").strip(), False
    try:
        if text:
            places.admit_message(desk, text)
            answer = conversation.say(text)
            desk.characters += len(text_of(answer.reply))
            screen.lines += [("user", text), *_lines([answer.reply])]
            screen.viewing, answered = answer.viewing, True
    except (InputError, RunEnded, SweepPaused) as error:
        st.error(f"No reply to “{plain(text[:200])}”: {plain(error)}")
    if setup.live:
        st.caption(spent())
    with log:
        if not screen.lines:
            st.caption(
                "Tell the agent something about yourself, and ask for it back. "
                "Then change the thread, the user or the checkpointer, and ask again."
            )
        for role, line in screen.lines[-panels.MOST_SHOWN :]:
            st.chat_message(role).text(line)
    return answered


def _lines(messages: list[BaseMessage]) -> list[tuple[str, str]]:
    return [(role_of(m), text_of(m)) for m in messages if role_of(m) != "system"]


def _show_what_is_understood() -> None:
    kinds = [
        f"**{kind}:** {' '.join(f'“{example}”' for example in examples)}"
        for kind, examples in EXAMPLES.items()
    ]
    opening = (
        "The simulated model and the store's rules understand forms like these, with any topic in "
        "place of *pet*. All else is small talk. The model answers from its view and nothing else."
    )
    st.markdown("  \n".join([opening, *kinds]))
