"""A conversation as its log has it, before any repair."""

from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Self

from ctxsweep.traces.cursor import Cursor, Record
from ctxsweep.traces.trace import Call


@dataclass
class Invocation:
    """A tool call. Its id is empty where the log has none."""

    id: str
    name: str
    arguments: Record


@dataclass
class LogEntry:
    role: str
    place: str
    blocks: list[Record] = field(default_factory=list)
    invocations: list[Invocation] = field(default_factory=list)
    answers: str = ""
    """The id of the call that a tool result is for."""
    name: str | None = None
    failed: bool = False
    call: Call = field(default_factory=Call)
    carried: bool = False
    """Repeated from an earlier trace, which holds its usage and its warnings."""

    @property
    def is_turn(self) -> bool:
        return self.role == "assistant" and not self.carried

    def carry(self) -> Self:
        return replace(self, call=Call(), carried=True)

    def says_the_same(self, other: "LogEntry") -> bool:
        mine = (self.role, self.blocks, self.invocations, self.answers)
        return mine == (other.role, other.blocks, other.invocations, other.answers)

    def absorb(self, other: "LogEntry") -> None:
        """Take in another piece of the same reply."""
        self.blocks += other.blocks
        self.invocations += other.invocations


def extend(entries: list[LogEntry], more: list[LogEntry], *, join: bool) -> None:
    """`join` lets a piece of a reply continue the reply that `entries` ends on."""
    for entry in more:
        if join and entries and entry.role == entries[-1].role == "assistant":
            entries[-1].absorb(entry)
        else:
            entries.append(entry)


@dataclass(eq=False)
class Draft:
    format: str
    entries: list[LogEntry] = field(default_factory=list)
    label: str = ""
    """Tells it from the file's other conversations."""
    model: str | None = None
    tools: list[Record] = field(default_factory=list)
    place: str = ""

    def system_prompt(self) -> list[LogEntry]:
        """The system messages that it opens with."""
        return list(takewhile(lambda entry: entry.role == "system", self.entries))

    def sequel(self, entries: list[LogEntry], place: str) -> Self:
        """The same conversation, going on from `entries` after a compaction or a rewind."""
        return replace(self, entries=entries, place=place)


class Branches:
    """A session that was rewound or compacted, as drafts in which each call is a turn once."""

    def __init__(self, cursor: Cursor) -> None:
        self.cursor = cursor
        self.drafts: list[Draft] = []
        self.points: dict[str, tuple[Draft, int]] = {}
        """For a record's id: its draft, and the draft's length once the record was read."""

    def add(self, draft: Draft) -> Draft:
        self.drafts.append(draft)
        return draft

    def follow(self, draft: Draft, entries: list[LogEntry]) -> Draft:
        """A new segment of `draft`, which opens with `entries`."""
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
