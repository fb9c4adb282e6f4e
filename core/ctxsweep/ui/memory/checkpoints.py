"""Browsing a thread's checkpoints, and what changed from one to the next."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd
import streamlit as st
from langchain_core.messages import BaseMessage

from ctxsweep.ui.memory.panels import list_messages

if TYPE_CHECKING:
    from langgraph.types import StateSnapshot

    from ctxsweep.ui.memory.conversation import Conversation

_MOST_CHECKPOINTS = 200


@dataclass(frozen=True)
class SavedStep:
    number: int
    checkpoint_id: str
    written_by: str
    next: str
    messages: list[BaseMessage]
    strategy_state: dict[str, Any]
    changes: dict[str, list[BaseMessage]]
    """The messages that were added, removed and edited, under those words."""
    state_changed: bool

    @property
    def change(self) -> str:
        words = [f"{len(messages)} {verb}" for verb, messages in self.changes.items()]
        return ", ".join(words + ["strategy_state"] * self.state_changed) or "nothing"


def steps_of(snapshots: Sequence["StateSnapshot"]) -> list[SavedStep]:
    """Newest first, as they come. One whose parent is not among them has nothing to differ from."""
    parents = [*snapshots[1:], None]
    return [
        _step(snapshot, parent)
        for snapshot, parent in zip(snapshots, parents, strict=False)
        if parent or not snapshot.parent_config
    ]


def _step(snapshot: "StateSnapshot", parent: "StateSnapshot | None") -> SavedStep:
    values, earlier = snapshot.values, parent.values if parent else {}
    now, before = ({m.id: m for m in each.get("messages", [])} for each in (values, earlier))
    metadata = snapshot.metadata or {}
    is_input = parent is None or metadata.get("source") == "input"
    changes = {
        "added": [message for key, message in now.items() if key not in before],
        "removed": [message for key, message in before.items() if key not in now],
        "edited": [message for key, message in now.items() if before.get(key, message) != message],
    }
    return SavedStep(
        number=metadata.get("step", 0),
        checkpoint_id=snapshot.config["configurable"]["checkpoint_id"],
        written_by=", ".join(parent.next) if parent and not is_input else "input",
        next=", ".join(snapshot.next) or "(end)",
        messages=list(now.values()),
        strategy_state=values.get("strategy_state", {}),
        changes={verb: messages for verb, messages in changes.items() if messages},
        state_changed=values.get("strategy_state", {}) != earlier.get("strategy_state", {}),
    )


def show_checkpoints(conversation: "Conversation") -> None:
    title = "Checkpoints of this thread: `get_state_history`"
    section = st.expander(title, key="checkpoints", on_change="rerun")
    if not section.open:
        return
    with section:
        steps = steps_of(conversation.snapshots(_MOST_CHECKPOINTS + 1))[:_MOST_CHECKPOINTS]
        if not steps:
            saved = conversation.memory.checkpointer is not None
            st.caption("Send a message to make some." if saved else "Choose a checkpointer first.")
            return
        st.caption(
            "LangGraph saves one on input and one after each node. The first row is what "
            f"`get_state` returns. At most the newest {_MOST_CHECKPOINTS} are listed."
        )
        table, detail = st.columns(2)
        table.dataframe(_table(steps), hide_index=True, height=420)
        with detail:
            labels = {f"Step {step.number}, after {step.written_by}": step for step in steps}
            _show_step(labels[st.selectbox("Checkpoint", list(labels))])


def _table(steps: list[SavedStep]) -> pd.DataFrame:
    rows = [(s.number, s.written_by, s.next, len(s.messages), s.change) for s in steps]
    return pd.DataFrame(rows, columns=["step", "after", "next", "messages", "changed"])


def _show_step(step: SavedStep) -> None:
    st.text(f"Next node: {step.next}\nCheckpoint id: {step.checkpoint_id}")
    with st.container(height=280, border=False, key="checkpoint"):
        if not step.changes:
            st.markdown("**No message changed since the one before**")
        for verb, messages in step.changes.items():
            st.markdown(f"**{verb.title()} since the one before**")
            list_messages(messages)
        st.markdown("**Values: `messages`**")
        list_messages(step.messages)
        st.markdown("**Values: `strategy_state`**")
        st.code(repr(step.strategy_state), language=None, wrap_lines=True)
