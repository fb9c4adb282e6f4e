"""The span records that conversations are rebuilt from, reduced to one for each call or state."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

from ctxsweep.logs.draft import Draft, LogEntry, SideRequest, Span, SpanKind

_DISTINCTIVE_TOKENS = 4
"""A reply this long is unlikely to have been given word for word in another conversation."""


@dataclass(eq=False)
class SpanRecord:
    """A draft that holds one logged call or state, with its span."""

    draft: Draft
    span: Span

    @property
    def is_call(self) -> bool:
        return self.span.kind is SpanKind.CALL and bool(self.draft.entries)

    @property
    def order(self) -> tuple[float, int]:
        """The sort key. Records with no time keep the order of the log."""
        time = self.span.call.timestamp
        return (time, len(self.draft.entries)) if time else (0, 0)


@dataclass(eq=False)
class ReplyNode:
    """A reply in the tree of a conversation. Its parent is the reply before it."""

    record: SpanRecord
    parent: "ReplyNode | None"
    before: list[LogEntry]
    """What came since the parent's reply."""
    reply: LogEntry
    number: int
    size: int
    """Of the history that ends with the reply."""
    logged: bool = False
    """Whether the log has the call itself, and not only its reply in later histories."""
    in_state: bool = False
    """Whether a logged state of the thread holds the reply."""
    cut: bool = False
    """Whether the agent had cut the history before it."""
    request: Draft | None = None
    side_calls: list[SideRequest] = field(default_factory=list)
    after: list[LogEntry] = field(default_factory=list)
    """What followed, where no reply did."""
    children: "list[ReplyNode]" = field(default_factory=list)


def link_windows(drafts: list[Draft]) -> None:
    """Mark lists of messages as states of one thread, where each is a later window on it."""
    chains: list[list[Draft]] = []
    by_end: dict[tuple[int, ...], list[Draft]] = {}
    for draft in (draft for draft in drafts if not draft.span and not draft.thread):
        body = draft.body
        turns = [at for at, entry in enumerate(body) if entry.is_turn and at][-2:]
        ends = [(id(draft.origin), body[at - 1].wording, body[at].wording) for at in turns]
        chain = by_end.get(ends[0]) if len(ends) == 2 and is_distinctive(body[turns[0]]) else None
        known = {entry.wording for entry in chain[-1].body} if chain else set()
        if chain and all(e.wording in known for e in body[: turns[0]] if e.role != "tool"):
            by_end.pop(ends[0]).append(draft)
        else:
            chains.append(chain := [draft])
        by_end.update(dict.fromkeys(ends[-1:], chain))
    for number, chain in enumerate(chains):
        if any(len(a.body) + 2 > len(b.body) for a, b in pairwise(chain)):
            for draft in chain:
                draft.span = Span(SpanKind.STATE, trace=f"window {number}")


def is_distinctive(reply: LogEntry) -> bool:
    return bool(reply.tool_calls) or reply.least_tokens >= _DISTINCTIVE_TOKENS


def without_wrappers(records: list[SpanRecord]) -> list[SpanRecord]:
    """Keep one record for each id, and only the innermost of calls that are nested."""
    by_id: dict[object, SpanRecord] = {}
    for record in records:
        known = by_id.setdefault(
            (record.span.trace, record.span.id) if record.span.id else record, record
        )
        if known is not record:
            if len(record.draft.entries) > len(known.draft.entries):
                known.draft, record.draft = record.draft, known.draft
                known.span, record.span = record.span, known.span
            known.draft.thread = known.draft.thread or record.draft.thread
            _fill(known, record)
            known.span = replace(known.span, parent=known.span.parent or record.span.parent)
    inside: dict[SpanRecord, list[SpanRecord]] = defaultdict(list)
    for record in by_id.values():
        if record.span.kind is SpanKind.CALL:
            for outer in _ancestors(record, by_id):
                if outer.span.kind is SpanKind.CALL:
                    inside[outer].append(record)
    unseen = {p for p in by_id.values() if p.span.kind is SpanKind.CALL and not p.is_call}
    for outer, inner in inside.items():
        shown = [record for record in inner if record.is_call]
        if shown:
            unseen.discard(outer)
            if len(inner) == 1:
                _fill(shown[0], outer)
            outer.span, outer.draft.entries = replace(outer.span, kind=SpanKind.OTHER), []
        elif outer.is_call:
            unseen -= set(inner)
            _fill(outer, inner[-1])
    for record in filter(unseen.__contains__, by_id.values()):
        text = "a model call was logged without its messages, and was left out"
        record.draft.origin.warn_of_lost_call(text, place=record.draft.place)
    return list(by_id.values())


def _ancestors(record: SpanRecord, by_id: dict[object, SpanRecord]) -> Iterator[SpanRecord]:
    seen = {record}
    while (outer := by_id.get((record.span.trace, record.span.parent))) and outer not in seen:
        seen.add(record := outer)
        yield outer


def _fill(record: SpanRecord, other: SpanRecord) -> None:
    record.span = replace(record.span, call=record.span.call.filled_from(other.span.call))
    record.draft.tools = record.draft.tools or other.draft.tools
