"""The threads of a LangGraph checkpointer, wherever it keeps them, as plain data."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import ormsgpack

from ctxsweep.logs.cursor import Cursor, Record
from ctxsweep.logs.draft import Draft
from ctxsweep.logs.formats import langchain
from ctxsweep.logs.formats.messages import is_message
from ctxsweep.logs.formats.thread_history import State, Step, drafts_of, updated
from ctxsweep.logs.json_text import MAX_DEPTH, TOO_DEEP
from ctxsweep.logs.trace import seeded_sample
from ctxsweep.pricing.fields import dig
from ctxsweep.runtime.errors import brief

ThreadKey = tuple[str, str]
"""A thread's id, and the namespace of a subgraph in it."""
# Extension types 0 to 5 hold (module, class, fields, ...). 7 holds a DeltaChannel's snapshot.
_OBJECTS, _SNAPSHOT = range(6), 7
_SUMMARY_EVENT = "_summarization_event"


class Checkpoints(ABC):
    """Read access to a checkpointer's threads. Each kind of storage has a subclass."""

    def __init__(self, cursor: Cursor) -> None:
        self.cursor = cursor
        self.decode = _Decoder(cursor)

    @abstractmethod
    def threads(self) -> list[ThreadKey]: ...

    @abstractmethod
    def parents(self, thread: ThreadKey) -> dict[str, str | None]:
        """The id of each checkpoint's parent, by the checkpoint's id."""

    @abstractmethod
    def checkpoint(self, thread: ThreadKey, checkpoint_id: str, channel: str | None) -> Record:
        """A checkpoint with the stored value of at least `channel`, or of all channels for None."""

    @abstractmethod
    def writes(self, thread: ThreadKey, checkpoint_id: str, channel: str) -> list[Any]: ...

    def drafts(self) -> list[Draft]:
        threads = sorted((str(name), str(space)) for name, space in self.threads())
        names = list(dict.fromkeys(name for name, _ in threads))
        # A subgraph shares messages with its parent, which comes first.
        seen = {name: set[str]() for name in seeded_sample(names, self.cursor.sample)}
        if len(seen) < len(names):
            self.cursor.warn("only a seeded sample of its {} threads was read", f"{len(names):,}")
        drafts: list[Draft] = []
        for thread in (thread for thread in threads if thread[0] in seen):
            with self.cursor.at(f"thread {brief(_label(thread))}"):
                segments = drafts_of(
                    self.steps(thread), _label(thread), seen[thread[0]], self.cursor
                )
            for segment in segments:
                segment.thread = thread[0]
            drafts += segments
        return drafts

    def steps(self, thread: ThreadKey) -> Iterator[Step]:
        """The thread at each checkpoint that leads to the latest."""
        self.decode = _Decoder(self.cursor)
        chain = self._chain(thread)
        channel = _messages_channel(self.checkpoint(thread, chain[-1], None))
        if channel is None:
            self.cursor.warn("its state has no list of messages, so it was left out")
            return
        state: State = {}
        event = event_version = None
        for parent, checkpoint_id in zip([None, *chain], chain, strict=False):
            checkpoint = self.checkpoint(thread, checkpoint_id, channel)
            stored = dig(checkpoint, "channel_values", channel)
            if stored is not None:
                state = updated({}, stored)
            elif parent is not None:
                for write in self.writes(thread, parent, channel):
                    state = updated(state, write)
            if (version := dig(checkpoint, "channel_versions", _SUMMARY_EVENT)) != event_version:
                with_event = self.checkpoint(thread, checkpoint_id, _SUMMARY_EVENT)
                event, event_version = dig(with_event, "channel_values", _SUMMARY_EVENT), version
            yield Step(
                state, checkpoint.get("ts"), event if dig(event, "summary_message") else None
            )

    def _chain(self, thread: ThreadKey) -> list[str]:
        parents = self.parents(thread)
        chain: list[str] = []
        latest: str | None = max(parents)
        while latest and latest in parents:
            chain.append(latest)
            latest = parents.pop(latest)
        if parents:
            text = "checkpoints that do not lead to the latest one were left out: {}"
            self.cursor.warn_of_lost_call(text, len(parents))
        return chain[::-1]


def _label(thread: ThreadKey) -> str:
    nodes = [part.partition(":")[0] for part in thread[1].split("|") if part]
    return "-".join([thread[0], *nodes])


def _messages_channel(checkpoint: Record) -> str | None:
    values = checkpoint.get("channel_values") or {}
    names = [str(name) for name in [*values, *(checkpoint.get("channel_versions") or {})]]
    if "messages" in names:
        return "messages"
    for name, value in values.items():
        if isinstance(value, list) and any(map(is_message, value)):
            return str(name)
    return next((name for name in names if name.endswith("messages") and ":" not in name), None)


class _Decoder:
    """Decodes serialised values to plain data, without importing or calling any class."""

    def __init__(self, cursor: Cursor) -> None:
        self._cursor = cursor
        self._depth = 0
        # Every checkpoint repeats the messages of the one before.
        self._messages: dict[bytes, Record] = {}

    def __call__(self, kind: str, blob: bytes | str) -> Any:
        data = blob.encode() if isinstance(blob, str) else blob
        if kind in ("null", "empty"):
            return None
        if kind == "json":
            return next(self._cursor.parse(data))[1]
        if kind != "msgpack":
            raise self._cursor.error(
                f"a value is stored as `{brief(kind)}`. Only msgpack and JSON are read: "
                "a pickle could run code, and an encrypted value needs its key"
            )
        try:
            return self._unpack(data)
        except ValueError:
            raise self._cursor.error(f"the msgpack is damaged, or {TOO_DEEP}") from None

    def _unpack(self, data: bytes) -> Any:
        if self._depth >= MAX_DEPTH:
            raise ValueError
        self._depth += 1
        try:
            options = ormsgpack.OPT_NON_STR_KEYS
            return ormsgpack.unpackb(data, ext_hook=self._extension, option=options)
        finally:
            self._depth -= 1

    def _extension(self, code: int, data: bytes) -> Any:
        if code not in _OBJECTS:
            return self._unpack(data) if code == _SNAPSHOT else None
        if known := self._messages.get(data):
            return known
        fields = self._unpack(data)[2]
        if isinstance(fields, dict) and langchain.is_message(fields):
            self._messages[data] = fields
        return fields
