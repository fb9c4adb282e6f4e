"""Lending messages to code that may change them, and taking its view back."""

import hashlib
from collections.abc import Sequence

from langchain_core.messages import BaseMessage

from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.history.messages import same
from ctxsweep.runtime.strategies.base import Context, View


def lend(history: History, context: Context) -> list[BaseMessage]:
    """Deep copies of the messages. One is copied again only if the borrower has changed it."""
    copies: list[BaseMessage] = context.cache.get("copies", [])
    copies = [
        copies[i] if i < len(copies) and same(copies[i], message) else message.model_copy(deep=True)
        for i, message in enumerate(history)
    ]
    context.cache["copies"] = copies
    return copies[:]


def take_back(view: Sequence[BaseMessage], history: History, context: Context) -> View:
    """The view, sharing nothing with its maker, and with an id on every message.

    A message that equals one of the history or of the last view becomes that very object, which
    the token counter already knows.
    """
    last: dict[str | None, BaseMessage] = context.cache.get("last_view", {})
    taken = []
    for message in _with_ids(view, history):
        index = history.index_of(message.id)
        known = [None if index is None else history[index], last.get(message.id)]
        match = next((m for m in known if m is not None and same(m, message)), None)
        taken.append(message.model_copy(deep=True) if match is None else match)
    context.cache["last_view"] = {message.id: message for message in taken}
    return taken


def _with_ids(view: Sequence[BaseMessage], history: History) -> Sequence[BaseMessage]:
    """A message rebuilt without its id gets it back; a new one is named after its content."""

    def is_anonymous(message: BaseMessage) -> bool:
        # LangChain makes up an id for a message that is given none.
        return history.index_of(message.id) is None and (message.id or "lc_").startswith("lc_")

    if not any(map(is_anonymous, view)):
        return view
    used = {message.id for message in view}
    unclaimed: dict[tuple[str, str], list[str | None]] = {}
    for message in history:
        if message.id not in used:
            unclaimed.setdefault(_likeness(message), []).append(message.id)
    named = []
    for message in reversed(view):
        if is_anonymous(message):
            likeness = _likeness(message)
            digest = hashlib.sha256(ascii(likeness).encode()).hexdigest()[:16]
            new_id = (unclaimed.get(likeness) or [f"written-{digest}"]).pop()
            while new_id in used:
                new_id = f"{new_id}+"
            used.add(new_id)
            message = message.model_copy(update={"id": new_id})
        named.append(message)
    return named[::-1]


def _likeness(message: BaseMessage) -> tuple[str, str]:
    fields = message.__dict__
    calls = [call["id"] for call in fields.get("tool_calls", [])]
    return message.type, str(fields.get("tool_call_id") or calls or message.content)
