"""What a manager keeps in a thread: under the state's key and, in a subgraph, on the replies."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from langchain_core.messages import BaseMessage

from ctxsweep.runtime.history.growth import Digests
from ctxsweep.runtime.history.messages import role_of
from ctxsweep.runtime.shipping.usage import UsageScale
from ctxsweep.runtime.strategies.base import State

STATE_KEY = "ctxsweep"
SEPARATOR = "|"
"""Between a manager's name and its spec. Keys without it are from release 0.1."""


def field_of(state: Any, name: str, default: Any = None) -> Any:
    """A field of a graph's state, which may be a dict, a dataclass or a Pydantic model."""
    return state.get(name, default) if isinstance(state, Mapping) else getattr(state, name, default)


@dataclass(frozen=True)
class ThreadSnapshot:
    """The thread as it was when the state last changed, which is all that the state can quote."""

    count: int
    digest: str | None
    first: str | None
    last: str | None

    @classmethod
    def of(cls, messages: Sequence[BaseMessage], digests: Digests) -> Self:
        ends = (messages[0].id, messages[-1].id) if messages else (None, None)
        return cls(len(messages), digests.of_first(len(messages)), *ends)


@dataclass(frozen=True)
class SavedState:
    """One manager's entry in a thread's state. Its field names are a stored format."""

    turn: int = 0
    state: State = field(default_factory=dict)
    """The strategy's own."""
    since: int = 0
    """The turn on which it last changed."""
    source: ThreadSnapshot | None = None
    fitting: State = field(default_factory=dict)
    after: str | None = None
    """The thread's newest message at the last call."""
    sent: int = 0
    """The tokens of that call, as they were counted here."""
    gauge: UsageScale | None = None
    limit: int | None = None
    """The size that views stay under, since one was too long for the model's context."""

    @classmethod
    def read(cls, data: Mapping[str, Any]) -> Self:
        source, gauge = data.get("source"), data.get("gauge")
        parts = {
            "source": source and ThreadSnapshot(**source),
            "gauge": gauge and UsageScale(**gauge),
        }
        return cls(**{**data, **parts})

    def is_outdated(self, digests: Digests) -> bool:
        """Whether a message that the state may quote has been removed or edited."""
        return self.source is not None and digests.of_first(self.source.count) != self.source.digest

    def forgotten(self) -> Self:
        return replace(self, turn=self.turn + 1, state={}, since=0, source=None)

    def reply_in(self, messages: Sequence[BaseMessage]) -> BaseMessage | None:
        """The answer to the last call. Later ones may be another agent's."""
        reply = None
        for message in reversed(messages if self.after else []):
            if message.id == self.after:
                return reply
            reply = message if role_of(message) == "assistant" else reply
        return None


def merged(old: State, new: State) -> State:
    """The reducer of the state's key, which keeps the newer copy of each entry.

    A subgraph or a parallel node hands back older copies of other managers' entries.
    """
    if not new:  # How an app starts afresh.
        return {}
    return old | {
        key: entry
        for key, entry in new.items()
        if SEPARATOR not in key or key not in old or entry["turn"] >= old[key]["turn"]
    }


def load(key: str, label: str, entries: State, carriers: Sequence[BaseMessage]) -> SavedState:
    """The newer of the state's entry and the one on the `carriers`."""
    saved = (
        SavedState.read(entries[key])
        if key in entries
        else SavedState(state=entries.get(label, {}))
    )
    carried = _carried(key, carriers)
    if (newest := next(carried, None)) is None or newest["turn"] <= saved.turn:
        return saved
    if "state" not in newest:
        full = next((entry for entry in carried if entry["turn"] == newest["since"]), {})
        newest = {**newest, "state": full.get("state", {})}
    return SavedState.read(newest)


def without_outdated_text(
    entries: State, messages: Sequence[BaseMessage], digests: Digests
) -> State:
    """Every manager's entries, without text from messages that the app removed or edited."""
    tidy: State = {}
    for key, entry in entries.items():
        saved = SavedState.read(entry) if SEPARATOR in key else None
        if saved and saved.source and saved.is_outdated(digests):
            # Another manager of the graph may have a list of messages of its own.
            ends = (saved.source.first, saved.source.last)
            entry = asdict(saved.forgotten()) if any(m.id in ends for m in messages) else entry
        tidy[key] = entry if saved else {}
    return tidy


def carrying(reply: BaseMessage, key: str, saved: SavedState) -> BaseMessage:
    """The reply with the state on it, since only messages pass from a subgraph to its parent.

    A summary is carried once, on the turn that wrote it.
    """
    entry = asdict(saved)
    if saved.since != saved.turn:
        del entry["state"]
    return _with_entries(reply, reply.response_metadata.get(STATE_KEY, {}) | {key: entry})


def outdated_carriers(messages: Sequence[BaseMessage], digests: Digests) -> Iterator[BaseMessage]:
    """Copies of the replies that carry outdated text, without it."""
    for message in messages:
        entries = message.response_metadata.get(STATE_KEY, {})
        sound = {
            key: entry
            for key, entry in entries.items()
            if not (entry.get("state") and SavedState.read(entry).is_outdated(digests))
        }
        if len(sound) < len(entries):
            yield _with_entries(message, sound)


def _carried(key: str, messages: Sequence[BaseMessage]) -> Iterator[State]:
    for message in reversed(messages):
        if entry := message.response_metadata.get(STATE_KEY, {}).get(key):
            yield entry


def _with_entries(message: BaseMessage, entries: State) -> BaseMessage:
    metadata = message.response_metadata | {STATE_KEY: entries}
    return message.model_copy(update={"response_metadata": metadata})
