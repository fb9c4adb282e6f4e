"""Who is talking, in which thread, and with what memory."""

from dataclasses import dataclass

import streamlit as st

from ctxsweep.agent.memory import PRESETS, Cut, thread_id
from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.strategies.base import Strategy
from ctxsweep.runtime.strategies.registry import available_strategies, parse_strategy
from ctxsweep.ui import controls
from ctxsweep.ui.guard import current_access
from ctxsweep.ui.live_controls import LiveChoice
from ctxsweep.ui.memory import places
from ctxsweep.ui.memory.places import IN_PROCESS, NOWHERE, ON_DISK
from ctxsweep.ui.memory.real_model import model_controls
from ctxsweep.ui.strategy_controls import strategy_names, strategy_settings
from ctxsweep.ui.text import plain

_LONGEST_ID = 80
_CUTS = {"Off": None} | {f"By {p.cut.unit}": p.cut for p in PRESETS.values() if p.cut}


@dataclass(frozen=True)
class Setup:
    user: str
    thread: str
    checkpointer: str
    store: str
    cut: Cut | None
    strategy: Strategy
    live: LiveChoice | None


def setup_controls() -> Setup:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        user = _id("User", "ana", "Keys the store. Each user has facts and threads of their own.")
        thread = _id("Thread", "first", "Keys the checkpointer. Type a new name for a new thread.")
        checkpointer = _place("Checkpointer", "Keeps a thread's state from one call to the next.")
        store = _place("Store", "Keeps a user's facts, whatever the thread.")
        cut = controls.choice(
            "Dual memory",
            "dual",
            list(_CUTS),
            also=_complete_preset,
            help=f"A checkpointer and a store; {Cut()}. It can count rounds instead.",
        )
        name = controls.choice(
            "Strategy",
            "chat_strategy",
            ["baseline", *strategy_names()],
            help="Makes the view from the state, just before each model call.",
        )
        budget, size = _axes(name)
        with st.popover("More"):
            st.caption(plain(available_strategies()[name].summary.replace("`", "")))
            spec = strategy_settings(name)
            live = model_controls()
    for what, typed in (("user", user), ("thread", thread)):
        if not 0 < len(typed) <= _LONGEST_ID:
            raise InputError(f"Give the {what} a name, of at most {_LONGEST_ID} characters.")
    strategy = parse_strategy(spec, max_tokens=budget, size=size)
    return Setup(user, thread, checkpointer, store, _CUTS[cut], strategy, live)


def say_where(setup: Setup) -> None:
    """What is kept where, and what a restart would lose."""
    lines = [
        f"**Threads:** {_whereabouts(setup.checkpointer, places.THREADS_FILE)}",
        f"**Facts:** {_whereabouts(setup.store, places.FACTS_FILE)}",
    ]
    if setup.cut:
        lacking = NOWHERE in (setup.checkpointer, setup.store)
        caution = " :orange[It needs both a checkpointer and a store.]" if lacking else ""
        lines.append(f"**Dual memory:** {setup.cut}.{caution}")
    if not current_access().is_owner:
        lines.append(
            "**On this hosted copy** your chats and facts are private and never written to disk. "
            "They are dropped after an hour, or sooner if it is busy."
        )
    st.markdown("  \n".join(lines))
    if setup.checkpointer == NOWHERE:
        st.warning(
            f"With no checkpointer, LangGraph silently ignores the `thread_id` "
            f"({plain(thread_id(setup.user, setup.thread))}): every message starts a blank state.",
            icon=":material/warning:",
        )


def _whereabouts(place: str, file: str) -> str:
    if place == ON_DISK:
        return f"in {plain(places.file_path(file))}. A restart loses nothing."
    if place == IN_PROCESS:
        return "in this server's process. A restart loses them."
    return "kept nowhere. Nothing outlives the call."


def _id(name: str, default: str, meaning: str) -> str:
    return controls.text(name, name.lower(), default, max_chars=_LONGEST_ID, help=meaning)


def _place(name: str, meaning: str) -> str:
    return controls.choice(name, name.lower(), places.choices(), IN_PROCESS, help=meaning)


def _axes(name: str) -> tuple[int | None, int | None]:
    """They start small, so that a short chat shows what the strategy does."""
    fields = available_strategies()[name].model_fields
    budget = size = None
    if "max_tokens" in fields:
        budget = controls.one_budget(controls.text("max_tokens", "budget", "200"), 200)
    if "size" in fields:
        unit = (controls.asked(f"{name}.unit") or "messages") if "unit" in fields else "size"
        size = controls.number(f"Window ({plain(unit)})", "size", 4, 1, 1000)
    return budget, size


def _complete_preset(cut: str) -> dict[str, object]:
    lacking = [name for name in ("checkpointer", "store") if controls.asked(name) == NOWHERE]
    return dict.fromkeys(lacking if _CUTS[cut] else [], IN_PROCESS)
