"""Strategies in a row: each takes the view of the one before as its history."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

from langchain_core.messages import BaseMessage, message_to_dict, messages_from_dict

from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.history.messages import same
from ctxsweep.runtime.strategies.base import Context, State, Strategy, View
from ctxsweep.runtime.strategies.tools import ThreadTool

BY_CONTENT = "by_content"
"""The one key of a part's cache that outlives a change to its history."""
_STAGES = "stages"
"""The key of a chain's stages, which notice such a change for themselves."""


def lasting_cache(cache: dict[str, Any]) -> dict[str, Any]:
    """What is still of use in a strategy's cache once its history has been edited."""
    return {key: value for key, value in cache.items() if key in (BY_CONTENT, _STAGES)}


@dataclass
class _Stage:
    """One part's history and caches."""

    history: History
    context: Context
    written: dict[str, tuple[dict[str, Any], BaseMessage]] = field(default_factory=dict)

    def advance(self, messages: View) -> History:
        before, self.history = self.history, self.history.followed_by(messages)
        if self.history is not before:
            self.context.cache = lasting_cache(self.context.cache)
        return self.history

    def after_deletions(self, messages: View, state: State) -> View:
        """What the graph's state would hold, had this part's earlier views replaced it."""
        gone, edited = set(state.get("gone", [])), state.get("edited", {})
        added = state.get("added", {})
        held = []
        for message in messages:
            held += [self._revive(record) for record in added.get(message.id, [])]
            if message.id not in gone:
                held.append(self._revive(edited[message.id]) if message.id in edited else message)
        return held

    def deletions(self, messages: View, view: View) -> State:
        """How `view` differs from `messages`. An added message is filed under the next one."""
        given = {message.id: message for message in messages}
        edited, added = {}, {}
        waiting: list[dict[str, Any]] = []
        for message in view:
            if message.id not in given:
                waiting.append(self._record(message))
                continue
            if waiting:
                added[message.id], waiting = waiting, []
            if not same(message, given[message.id]):
                edited[message.id] = self._record(message)
        kept = {message.id for message in view}
        return {"gone": [i for i in given if i not in kept], "edited": edited, "added": added}

    def _record(self, message: BaseMessage) -> dict[str, Any]:
        known = self.written.get(str(message.id))
        if known is None or not same(known[1], message):
            known = self.written[str(message.id)] = (message_to_dict(message), message)
        return known[0]

    def _revive(self, record: dict[str, Any]) -> BaseMessage:
        known = self.written.get(record["data"]["id"])
        if known is None or known[0] != record:
            known = self.written[record["data"]["id"]] = (record, messages_from_dict([record])[0])
        return known[1]


class Chain(Strategy):
    """Several strategies applied in order.

    It never deletes from the graph's state: what a part deletes is recorded in the chain's own.
    """

    parts: tuple[Strategy, ...]

    def apply(self, history: History, state: State, context: Context) -> tuple[View, State]:
        if _STAGES not in context.cache:
            context.cache[_STAGES] = [
                _Stage(History(counter=history.counter), Context(context.model)) for _ in self.parts
            ]
        view, states = history[:], []
        for i, (part, stage) in enumerate(zip(self.parts, context.cache[_STAGES], strict=True)):
            before = state["parts"][i] if state else {"own": {}}
            is_followed = any(later.axis("max_tokens") for later in self.parts[i + 1 :])
            apply = part.apply_before_another if is_followed else part.apply
            given, stage.context.spending = view, context.spending
            held = stage.after_deletions(given, before) if part.deletes else given
            view, own = apply(stage.advance(held), before["own"], stage.context)
            states.append({"own": own, **(stage.deletions(given, view) if part.deletes else {})})
        return view, {"parts": states}

    def narrowed(self, budget: Callable[[int], int]) -> Self:
        return self.model_copy(update={"parts": tuple(p.narrowed(budget) for p in self.parts)})

    @property
    def added_tools(self) -> tuple[ThreadTool, ...]:
        """The tools of all parts. Where two share a name, the later part's is used."""
        return tuple({t.name: t for part in self.parts for t in part.added_tools}.values())

    @property
    def keeps_text(self) -> bool:
        return any(part.keeps_text or part.deletes for part in self.parts)

    @property
    def repairs_views(self) -> bool:
        return self.parts[-1].repairs_views

    @property
    def cap(self) -> int | None:
        return self.parts[-1].cap

    @property
    def counter_name(self) -> str | None:
        return next(filter(None, (part.counter_name for part in reversed(self.parts))), None)

    @property
    def embedding_model(self) -> str | None:
        return next(filter(None, (part.embedding_model for part in self.parts)), None)

    @property
    def label(self) -> str:
        return "+".join(part.label for part in self.parts)

    @property
    def spec(self) -> str:
        return "+".join(part.spec for part in self.parts)

    def axis(self, name: str) -> int | None:
        return next(filter(None, (part.axis(name) for part in reversed(self.parts))), None)

    def identity(self) -> dict[str, Any]:
        return {"name": self.label, "parts": [part.identity() for part in self.parts]}
