"""The records that conversations are rebuilt from, sorted out: one for each call or state."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

from ctxsweep.logs.draft import Draft, LogEntry, Shows, SideRequest, Span

_DISTINCTIVE_TOKENS = 4
"""A reply this long is unlikely to have been given word for word in another conversation."""


@dataclass(eq=False)
class Piece:
    draft: Draft
    span: Span

    @property
    def is_call(self) -> bool:
        return self.span.shows is Shows.CALL and bool(self.draft.entries)

    @property
    def order(self) -> tuple[float, int]:
        """With no time, the order of the log stands."""
        time = self.span.call.timestamp
        return (time, len(self.draft.entries)) if time else (0, 0)


@dataclass(eq=False)
class ReplyNode:
    """A reply in the tree of a conversation. Its parent is the reply before it."""

    piece: Piece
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
    """Bare lists of messages are states of one thread where each is the last one, moved on."""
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
                draft.span = Span(Shows.STATE, trace=f"window {number}")


def is_distinctive(reply: LogEntry) -> bool:
    return bool(reply.invocations) or reply.least_tokens >= _DISTINCTIVE_TOKENS


def without_wrappers(pieces: list[Piece]) -> list[Piece]:
    """One piece for each id, and of calls inside one another only the innermost."""
    by_id: dict[object, Piece] = {}
    for piece in pieces:
        known = by_id.setdefault(
            (piece.span.trace, piece.span.id) if piece.span.id else piece, piece
        )
        if known is not piece:
            if len(piece.draft.entries) > len(known.draft.entries):
                known.draft, piece.draft = piece.draft, known.draft
                known.span, piece.span = piece.span, known.span
            known.draft.thread = known.draft.thread or piece.draft.thread
            _fill(known, piece)
            known.span = replace(known.span, parent=known.span.parent or piece.span.parent)
    inside: dict[Piece, list[Piece]] = defaultdict(list)
    for piece in by_id.values():
        if piece.span.shows is Shows.CALL:
            for outer in _ancestors(piece, by_id):
                if outer.span.shows is Shows.CALL:
                    inside[outer].append(piece)
    unseen = {p for p in by_id.values() if p.span.shows is Shows.CALL and not p.is_call}
    for outer, inner in inside.items():
        shown = [piece for piece in inner if piece.is_call]
        if shown:
            unseen.discard(outer)
            if len(inner) == 1:
                _fill(shown[0], outer)
            outer.span, outer.draft.entries = replace(outer.span, shows=Shows.NOTHING), []
        elif outer.is_call:
            unseen -= set(inner)
            _fill(outer, inner[-1])
    for piece in filter(unseen.__contains__, by_id.values()):
        text = "a model call was logged without its messages, and was left out"
        piece.draft.origin.warn_of_lost_call(text, place=piece.draft.place)
    return list(by_id.values())


def _ancestors(piece: Piece, by_id: dict[object, Piece]) -> Iterator[Piece]:
    seen = {piece}
    while (outer := by_id.get((piece.span.trace, piece.span.parent))) and outer not in seen:
        seen.add(piece := outer)
        yield outer


def _fill(piece: Piece, other: Piece) -> None:
    piece.span = replace(piece.span, call=piece.span.call.filled_from(other.span.call))
    piece.draft.tools = piece.draft.tools or other.draft.tools
