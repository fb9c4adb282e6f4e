"""The kinds of memory that the graph can have. Importing this does not load LangGraph."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import quote

from langchain_core.messages import BaseMessage, RemoveMessage

from ctxsweep.runtime.history.history import History

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel
    from langchain_core.runnables import RunnableConfig
    from langgraph.checkpoint.base import BaseCheckpointSaver
    from langgraph.store.base import BaseStore


@dataclass(frozen=True)
class StateCut:
    """A rule that cuts the state's messages when a round ends. The system prompt is not counted."""

    unit: Literal["messages", "rounds"] = "messages"
    past: int = 15
    keep: int = 10

    def __str__(self) -> str:
        return f"past {self.past} {self.unit}, the state is cut to the last {self.keep}"

    def removals(self, messages: Sequence[BaseMessage]) -> list[RemoveMessage]:
        history = History(messages)
        opening = history.system_count
        starts = history.human_indices if self.unit == "rounds" else range(opening, len(history))
        if len(starts) <= self.past:
            return []
        start = starts[-self.keep]
        block = history.block_at(start)
        stop = start if start == block.start else min(block.stop, history.block_starts[-1])
        return [RemoveMessage(id=str(message.id)) for message in history[opening:stop]]


@dataclass(frozen=True)
class Memory:
    """The checkpointer, the store and the cutting rule that a graph runs with."""

    checkpointer: "BaseCheckpointSaver[Any] | None" = None
    store: "BaseStore | None" = None
    cut: StateCut | None = None
    keeper: "BaseChatModel | None" = None
    """The real model that maintains the store; None for the rules."""
    delta_channel: bool = False
    """Checkpoint the changes to the messages, and not all of them each time."""


@dataclass(frozen=True)
class Preset:
    """A named kind of memory that a sweep can compare with others."""

    checkpointer: bool = True
    store: bool = True
    cut: StateCut | None = None


PRESETS = {
    "none": Preset(checkpointer=False, store=False),
    "thread": Preset(store=False),
    "store": Preset(),
    "dual": Preset(cut=StateCut()),
    "dual-rounds": Preset(cut=StateCut("rounds")),
}
"""The values of the memory axis."""


def thread_id(user: str, thread: str) -> str:
    """A thread's id, which includes its user since two users may choose the same name."""
    return f"{quote(user, safe='@ ')}/{thread}"


def config_for(user: str, thread: str) -> "RunnableConfig":
    return {"configurable": {"thread_id": thread_id(user, thread), "user_id": user}}
