"""Conversations and messages as they are read from a log, before any repair."""

import json
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from itertools import accumulate, takewhile
from typing import Self

from ctxsweep.logs.cursor import Cursor, Record
from ctxsweep.logs.trace import Call

_UNKNOWN = Call()
_NOWHERE = Cursor("", "")


@dataclass(slots=True)
class ToolCall:
    """A tool call. Its id is empty where the log has none."""

    id: str
    name: str
    arguments: Record


@dataclass(slots=True)
class LogEntry:
    """One message of a log, in a form that does not depend on the log's format."""

    role: str
    place: str
    blocks: list[Record] = field(default_factory=list)
    tool_calls: list[ToolCall] = field(default_factory=list)
    answers: str = ""
    """The id of the call that a tool result is for."""
    name: str | None = None
    failed: bool = False
    call: Call = _UNKNOWN
    carried: bool = False
    """Repeated from an earlier trace, which holds its usage and its warnings."""
    id: str = ""
    """The message's own id, if the log has one."""
    pinned: bool = False
    request: "Draft | None" = field(default=None, compare=False, repr=False)
    """For a reply, where the log tells: the messages that the model was sent, and the reply."""
    _wording: int | None = field(default=None, init=False, compare=False, repr=False)

    @property
    def wording(self) -> int:
        """A hash of the message's content that ignores ids, spacing and reasoning."""
        if self._wording is None:
            self._wording = self._hashed()
        return self._wording

    def _hashed(self) -> int:
        text = "".join("".join(b["text"].split()) for b in self.blocks if b["type"] == "text")
        others = [b for b in self.blocks if b["type"] != "text" and self.role != "assistant"]
        calls = [(call.name, call.arguments) for call in self.tool_calls]
        return hash(
            (
                self.role,
                text,
                json.dumps([others, calls], sort_keys=True) if others or calls else "",
            )
        )

    @property
    def is_turn(self) -> bool:
        return self.role == "assistant" and not self.carried

    @property
    def least_tokens(self) -> int:
        """A lower bound on the tokens of a reply, for any tokenizer."""
        texts = [block.get("text") or block.get("thinking") or "" for block in self.blocks]
        texts += [json.dumps(call.arguments, ensure_ascii=False) for call in self.tool_calls]
        return sum(len("".join(str(text).split())) for text in texts) // 8

    def carry(self) -> Self:
        return replace(self, call=Call(), carried=True)

    def says_the_same(self, other: "LogEntry") -> bool:
        mine = (self.role, self.blocks, self.tool_calls, self.answers)
        return mine == (other.role, other.blocks, other.tool_calls, other.answers)

    def absorb(self, other: "LogEntry") -> None:
        """Merge in another part of the same reply."""
        self.blocks = self.blocks + other.blocks
        self.tool_calls = self.tool_calls + other.tool_calls
        self.call = self.call.filled_from(other.call)
        self._wording = None


def extend(entries: list[LogEntry], more: list[LogEntry], *, join: bool) -> None:
    """Append entries. With `join`, a part of a reply is merged into the reply before it."""
    for entry in more:
        if join and entries and entry.role == entries[-1].role == "assistant":
            entries[-1].absorb(entry)
        else:
            entries.append(entry)


def fingerprints(entries: list[LogEntry]) -> list[int]:
    """For each entry, a hash of its wording and of the wording of all the entries before it."""
    return list(accumulate((entry.wording for entry in entries), lambda *pair: hash(pair)))


class SpanKind(Enum):
    """What the messages of a span represent."""

    OTHER = auto()
    """No messages: a tool, a node or a wrapper."""
    CALL = auto()
    """A model call's request, and last its reply."""
    STATE = auto()
    """A thread as it stood at one time."""
    FINAL_STATE = auto()
    """The state that a whole run ended in. Its calls, where they are logged, say more."""
    ANSWER = auto()
    """A whole run's question and answer, with nothing of what came between."""


@dataclass(frozen=True, slots=True)
class Span:
    """One record of a tracing tool, or one logged request. Many make a conversation."""

    kind: SpanKind = SpanKind.OTHER
    id: str = ""
    parent: str = ""
    trace: str = ""
    call: Call = field(default_factory=Call)
    """Its start, and whatever else the record says beside the messages."""
    name: str = ""
    response: str = ""
    follows: str = ""
    """The earlier `response` whose history the provider kept, so that the request lacks it."""


@dataclass(frozen=True)
class SideRequest:
    """The request of a call that is not a turn, with its reply as the last entry."""

    draft: "Draft"
    is_summary: bool


@dataclass(eq=False)
class Draft:
    """A conversation, or one logged request, as it was read and before any repair."""

    format: str
    entries: list[LogEntry] = field(default_factory=list)
    label: str = ""
    """Tells it from the file's other conversations."""
    model: str | None = None
    tools: list[Record] = field(default_factory=list)
    place: str = ""
    thread: str = ""
    """Drafts of two threads are never taken for one conversation."""
    span: Span | None = None
    """Set on a draft that is only one call or state, from which `rebuild` makes conversations."""
    origin: Cursor = field(default_factory=lambda: _NOWHERE)
    asks_for_cache: bool | None = None
    """For a request: whether it has a cache mark, where the log can tell."""
    side_calls: tuple[SideRequest, ...] = ()

    @property
    def body(self) -> list[LogEntry]:
        return self.entries[len(self.system_prompt()) :]

    def system_prompt(self) -> list[LogEntry]:
        """The system messages that it opens with."""
        return list(takewhile(lambda entry: entry.role == "system", self.entries))

    def sequel(self, entries: list[LogEntry], place: str) -> Self:
        """The same conversation, going on from `entries` after a compaction or a rewind."""
        return replace(self, entries=entries, place=place)


class Branches:
    """The drafts of a session that was rewound or compacted. Each call is a turn in only one."""

    def __init__(self, cursor: Cursor) -> None:
        self.cursor = cursor
        self.drafts: list[Draft] = []
        self.points: dict[str, tuple[Draft, int]] = {}
        """For a record's id: its draft, and the draft's length once the record was read."""

    def add(self, draft: Draft) -> Draft:
        self.drafts.append(draft)
        return draft

    def follow(self, draft: Draft, entries: list[LogEntry]) -> Draft:
        """Add a draft that continues `draft` and opens with `entries`."""
        return self.add(draft.sequel(entries, self.cursor.place))

    def resume(self, draft: Draft, length: int) -> Draft:
        """The draft that goes on from the first `length` entries of `draft`."""
        abandoned = draft.entries[length:]
        if draft not in self.drafts or any(entry.is_turn for entry in abandoned):
            return self.follow(draft, [entry.carry() for entry in draft.entries[:length]])
        if not abandoned:
            return draft
        text = "a message that was taken back before any reply was left out"
        self.cursor.warn(text, place=abandoned[0].place)
        # A copy, since `points` may still lead into the part that was taken back.
        shorter = replace(draft, entries=draft.entries[:length])
        self.drafts[self.drafts.index(draft)] = shorter
        return shorter
