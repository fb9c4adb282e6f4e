"""Decides whether a reply in a logged request is one that an earlier record has shown."""

from collections import defaultdict

from ctxsweep.logs.draft import LogEntry
from ctxsweep.logs.spans import ReplyNode, SpanRecord, is_distinctive

_MOST_CANDIDATES = 200
_MOST_SECONDS_APART = 5


class NodeIndex:
    """Finds nodes by a key, within a thread."""

    def __init__(self) -> None:
        self._nodes: dict[tuple[str | None, object], list[ReplyNode]] = defaultdict(list)

    def add(self, record: SpanRecord, key: object, node: ReplyNode) -> None:
        for thread in (record.draft.thread, None):
            self._nodes[thread, key].append(node)

    def find(self, record: SpanRecord, key: object) -> list[ReplyNode]:
        """The latest nodes under a key, leaving out those of other threads."""
        threads = ("", record.draft.thread) if record.draft.thread else (None,)
        return [n for t in threads for n in self._nodes.get((t, key), [])[-_MOST_CANDIDATES:]]


def likeliest(nodes: list[ReplyNode], record: SpanRecord, entry: LogEntry) -> ReplyNode | None:
    def likelihood(node: ReplyNode) -> tuple[bool | int, ...]:
        near = bool(record.span.trace) and node.record.span.trace == record.span.trace
        return _share_an_id(node.reply, entry), near, not node.children, node.number

    return max(nodes, key=likelihood, default=None)


def is_same_reply(node: ReplyNode, record: SpanRecord, body: list[LogEntry], at: int) -> bool:
    """Whether `body[at]`, which reads like the node's reply, is that reply."""
    entry, related = body[at], are_related(node.record, record)
    if not node.logged and ids_differ(node.reply, entry):
        return False
    if _share_an_id(node.reply, entry, least=1 if related else 12):
        return True
    follows = at == 0 or [e.wording for e in node.before[-1:]] == [body[at - 1].wording]
    is_open = record.is_call and node.logged and not node.children
    if related:
        return follows or is_open
    earlier = next((e for e in reversed(body[:at]) if e.role == "assistant"), None)
    in_line = not earlier or (
        node.parent is not None and node.parent.reply.wording == earlier.wording
    )
    return is_open and in_line and (follows or is_distinctive(entry))


def are_related(one: SpanRecord, other: SpanRecord) -> bool:
    """Whether two records share a thread or a trace."""
    pairs = ((one.draft.thread, other.draft.thread), (one.span.trace, other.span.trace))
    return any(mine and mine == theirs for mine, theirs in pairs)


def ids_differ(one: LogEntry, other: LogEntry) -> bool:
    return bool(one.id and other.id and one.id != other.id)


def _share_an_id(one: LogEntry, other: LogEntry, least: int = 1) -> bool:
    mine, theirs = ({e.id, *(call.id for call in e.tool_calls)} for e in (one, other))
    return any(len(shared) >= least for shared in mine & theirs)


def is_one_call(one: SpanRecord, other: SpanRecord) -> bool:
    """Whether two records with the same request and the same reply are the same call."""
    if one.span.response and other.span.response:
        return one.span.response == other.span.response
    mine, theirs = one.span.call.timestamp, other.span.call.timestamp
    if (one.draft.format, one.span.name) != (other.draft.format, other.span.name):
        # Two libraries traced it, each in its own way.
        return not (mine and theirs) or abs(mine - theirs) < _MOST_SECONDS_APART
    has_ids = one.span.id and other.span.id
    return not has_ids and one.draft.origin is not other.draft.origin and mine == theirs
