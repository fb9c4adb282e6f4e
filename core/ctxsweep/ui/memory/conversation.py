"""One user's thread with the agent, a message at a time."""

import uuid
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage
from langgraph.types import Durability, StateSnapshot

from ctxsweep.agent.facts import FactStore
from ctxsweep.agent.graph import Respond, build_graph, record_message
from ctxsweep.agent.memory import Memory, config_for, thread_id
from ctxsweep.runtime.history.counters import make_counter
from ctxsweep.runtime.strategies.base import Strategy
from ctxsweep.runtime.strategies.viewer import TurnView, Viewer


@dataclass(frozen=True)
class Answer:
    reply: BaseMessage
    viewing: TurnView


class _Latest:
    """An observer that keeps the latest reply and prompt. Its ids are unique across restarts."""

    message: BaseMessage
    viewing: TurnView

    def next_id(self) -> str:
        return uuid.uuid4().hex[:12]

    def add(self, message: BaseMessage) -> None:
        self.message = message

    def viewed(self, viewing: TurnView) -> None:
        self.viewing = viewing


class Conversation:
    """A chat with the agent in one thread. All that it remembers is in `memory`."""

    def __init__(
        self,
        respond: Respond,
        system: str,
        strategy: Strategy,
        memory: Memory,
        user: str = "user",
        thread: str = "first",
    ) -> None:
        self.memory, self.thread_id = memory, thread_id(user, thread)
        self.facts = None if memory.store is None else FactStore(memory.store, user)
        self._system, self._spec, self._config = system, strategy.spec, config_for(user, thread)
        self._latest = _Latest()
        viewer = Viewer(strategy, make_counter())
        self._graph = build_graph(respond, (), viewer, self._latest, memory)

    def say(self, text: str, durability: Durability | None = None) -> Answer:
        state = self._state()
        opening = [] if state and state.values.get("messages") else [SystemMessage(self._system)]
        update: Any = {
            "messages": [record_message(m, self._latest) for m in [*opening, HumanMessage(text)]]
        }
        if state and state.metadata and state.metadata.get("strategy") != self._spec:
            update["strategy_state"] = {}  # One strategy cannot read another's.
        config = self._config | {"metadata": {"strategy": self._spec}}
        self._graph.invoke(update, config, durability=durability)
        return Answer(self._latest.message, self._latest.viewing)

    def messages(self) -> list[BaseMessage]:
        """What the thread's state holds between calls."""
        state = self._state()
        return list(state.values.get("messages", [])) if state else []

    def delete_thread(self) -> None:
        """Delete the thread with all its checkpoints. Stored facts stay."""
        if self.memory.checkpointer is not None:
            self.memory.checkpointer.delete_thread(self.thread_id)

    def _state(self) -> StateSnapshot | None:
        return None if self.memory.checkpointer is None else self._graph.get_state(self._config)
