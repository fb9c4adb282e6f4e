"""A strategy inside a hand-built graph. The middleware is a thin layer over this."""

import asyncio
import threading
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage, SystemMessage
from langgraph.graph import MessagesState

from ctxsweep.errors import InputError
from ctxsweep.history.counters import check_counter, make_counter
from ctxsweep.strategies.base import State, View
from ctxsweep.strategies.copies import same
from ctxsweep.strategies.registry import parse_strategy
from ctxsweep.strategies.users.guard import unguarded
from ctxsweep.strategies.viewer import Viewer, deletions

STATE_KEY = "ctxsweep"
_WARM_CONVERSATIONS = 64


def _latest(old: State, new: State) -> State:
    return new


class ManagedState(MessagesState):
    """`MessagesState`, and a key where the strategy keeps its cut points and summaries."""

    # With a reducer the key is there from the first turn, so a schema that lacks it can be told.
    ctxsweep: Annotated[dict[str, Any], _latest]


@dataclass(frozen=True)
class PreparedCall:
    view: View
    """What to send to the model, system prompt included."""
    _edits: list[BaseMessage]
    _state: State

    def update(self, *replies: BaseMessage) -> dict[str, Any]:
        """What the node returns: the model's reply, any deletions, and the strategy's state."""
        return {"messages": [*self._edits, *replies], STATE_KEY: self._state}


class HistoryManager:
    """Makes each turn's view. One manager serves any number of threads at once.

    `model` writes the summaries, and counts the tokens where `counter` is `model`.
    """

    def __init__(
        self, spec: str, *, counter: str = "approximate", model: BaseChatModel | None = None
    ) -> None:
        self._strategy = parse_strategy(spec, trusted=True)
        check_counter(counter, live=True)
        self._counter, self._model = counter, model
        self._viewers: OrderedDict[tuple[str | None, int], Viewer] = OrderedDict()
        self._lock = threading.Lock()

    def prepare(
        self, state: Mapping[str, Any], system_prompt: str | SystemMessage | None = None
    ) -> PreparedCall:
        if STATE_KEY not in state:
            raise InputError(
                f"the state has no {STATE_KEY!r} key, so the strategy would forget between turns: "
                "derive the graph's state, and the node's annotation, from ctxsweep.ManagedState"
            )
        system = SystemMessage(system_prompt) if isinstance(system_prompt, str) else system_prompt
        return self._turn(state, system, state["messages"], self._model)

    async def aprepare(
        self, state: Mapping[str, Any], system_prompt: str | SystemMessage | None = None
    ) -> PreparedCall:
        """`prepare`, off the event loop: a summary or an embedding can take seconds."""
        return await asyncio.to_thread(self.prepare, state, system_prompt)

    def _turn(
        self,
        state: Mapping[str, Any],
        system: SystemMessage | None,
        messages: Sequence[BaseMessage],
        model: BaseChatModel | None,
    ) -> PreparedCall:
        """`messages` may hold some that the state does not, added for this call alone."""
        stored = {message.id for message in state["messages"]} - {None}
        # What is not stored is made anew on each call, and would have another id every time.
        given = [
            message if message.id in stored else message.model_copy(update={"id": f"ctxsweep-{i}"})
            for i, message in enumerate([system, *messages] if system else messages)
        ]
        label = self._strategy.label
        # The key only finds a warm viewer, which checks for itself that the messages have grown.
        key = (next((message.id for message in given if message.id in stored), None), id(model))
        with self._lock:
            viewer = self._viewers.pop(key, None)
        viewer = viewer or Viewer(self._strategy, make_counter(self._counter, model), model)
        with unguarded():
            viewing = viewer.view(given, (state.get(STATE_KEY) or {}).get(label, {}))
        with self._lock:
            self._viewers[key] = viewer
            if len(self._viewers) > _WARM_CONVERSATIONS:
                self._viewers.popitem(last=False)
        edits = _edits(state["messages"], given, viewing.view) if self._strategy.deletes else []
        return PreparedCall(viewing.view, edits, {label: viewing.state})


def _edits(stored: list[BaseMessage], given: View, view: View) -> list[BaseMessage]:
    """Do to the stored messages what the strategy did, and no more."""
    by_id = {message.id: message for message in stored}
    unchanged = {message.id: message for message in given}
    kept = []
    for message in view:
        if message.id not in unchanged:
            kept.append(message)
        elif message.id in by_id:
            kept.append(by_id[message.id] if same(message, unchanged[message.id]) else message)
    return deletions([message for message in stored if message.id in unchanged], kept)
