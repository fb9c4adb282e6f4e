"""One user's facts in a LangGraph store, and how they get into a view."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import quote

from langchain_core.messages import BaseMessage, SystemMessage

from ctxsweep.agent.statements import EVERYTHING, topics_asked
from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.history.messages import role_of, text_of, with_text
from ctxsweep.runtime.history.tokens import TokenCounter
from ctxsweep.runtime.strategies.fitting import pinned, size_from
from ctxsweep.runtime.strategies.terms import terms_of

if TYPE_CHECKING:
    from langgraph.store.base import BaseStore

HEADING = "Stored facts, in the user's words. They are current, and overrule older messages:"
MOST_TOKENS = 500
"""Of one view, for stored facts."""

_NOTE_ID = "stored-facts"
_ALL = 1_000_000  # A search returns ten unless told otherwise.


@dataclass(frozen=True)
class StoredFact:
    """A fact about the user, as it is kept in the store."""

    topic: str
    text: str
    order: int
    """Higher is newer."""


class FactStore:
    """One user's stored facts. Each topic has one, so a newer fact replaces an older one."""

    def __init__(self, store: "BaseStore", user: str) -> None:
        self._store = store
        # A namespace refuses full stops, which every e-mail address has.
        self._namespace = ("facts", quote(user, safe="").replace(".", "%2E"))

    def all(self) -> list[StoredFact]:
        """The user's facts, oldest first."""
        items = self._store.search(self._namespace, limit=_ALL)
        facts = [StoredFact(item.key, item.value["text"], item.value["order"]) for item in items]
        return sorted(facts, key=lambda fact: fact.order)

    def put(self, topic: str, text: str) -> None:
        order = max((fact.order for fact in self.all()), default=0) + 1
        self._store.put(self._namespace, topic, {"text": text, "order": order})

    def delete(self, topic: str) -> None:
        for key in [fact.topic for fact in self.all()] if topic == EVERYTHING else [topic]:
            self._store.delete(self._namespace, key)


def by_relevance(facts: Sequence[StoredFact], request: str) -> list[StoredFact]:
    """The facts, the most relevant to the request first.

    First those asked for by name, then by the words shared with the request, then the newest.
    """
    asked, words = topics_asked(request), set(terms_of(request))

    def relevance(fact: StoredFact) -> tuple[bool, int, int]:
        shared = words.intersection(terms_of(f"{fact.topic} {fact.text}"))
        return fact.topic in asked, len(shared), fact.order

    return sorted(facts, key=relevance, reverse=True)


def with_facts(
    messages: Sequence[BaseMessage],
    facts: Sequence[StoredFact],
    cap: int | None,
    counter: TokenCounter,
) -> list[BaseMessage]:
    """The messages with facts added to the system prompt, for the strategy to fit to its budget.

    All of them go in while they fit, which keeps the provider's cached prefix from turn to turn.
    """
    if not facts:
        return list(messages)
    prompt = messages[0] if role_of(messages[0]) == "system" else None

    def note(chosen: Sequence[StoredFact]) -> BaseMessage:
        lines = [HEADING, *(f"- {fact.text}" for fact in sorted(chosen, key=lambda f: f.order))]
        if prompt is None:
            return SystemMessage("\n".join(lines), id=_NOTE_ID)
        return with_text(prompt, "\n".join([text_of(prompt), "", *lines]))

    history = History(messages, counter)
    bare = counter(prompt) if prompt else 0
    room = 2 * MOST_TOKENS
    if cap is not None:
        room = min(room, cap - size_from(history, pinned(history), history.block_starts[-1]))
    chosen = list(facts)
    if counter.measure(note(chosen)) - bare > room // 2:
        chosen = []
        for fact in by_relevance(facts, text_of(history[history.request_index or 0])):
            # Half of the room is left to the conversation, unless not even one fact fits then.
            allowed = room // 2 if chosen else min(room, MOST_TOKENS)
            if counter.measure(note([*chosen, fact])) - bare > allowed:
                break
            chosen.append(fact)
    return [note(chosen), *messages[1 if prompt else 0 :]] if chosen else list(messages)


def without_facts(view: Sequence[BaseMessage], held: Sequence[BaseMessage]) -> list[BaseMessage]:
    """The view as it may go back into the state, where a fact would outlive its deletion."""
    prompt = held[0] if role_of(held[0]) == "system" else None
    return [prompt if prompt and m.id == prompt.id else m for m in view if m.id != _NOTE_ID]
