"""Claude Code's session files, and its `stream-json` output."""

from dataclasses import replace

from ctxsweep.logs.content import blocks_of, string, word
from ctxsweep.logs.cursor import Cursor, Placed, Record
from ctxsweep.logs.draft import Branches, Draft, LogEntry
from ctxsweep.logs.formats import chat
from ctxsweep.pricing.fields import dig, first

_SPEAKERS = ("user", "assistant")
_TOKENS_AROUND_A_CALL = 30


def is_record(record: Record) -> bool:
    return word(record.get("type")) in _SPEAKERS and isinstance(record.get("message"), dict)


def read(lines: Placed, cursor: Cursor) -> list[Draft]:
    session = _Session(cursor)
    for line in cursor.visit(lines):
        session.add(cursor.record(line, "a record"))
    for reply in (session.replies[key] for key, ended in session.ended.items() if not ended):
        # A reply's usage is often logged as it starts, with the few tokens streamed by then.
        least = 2 * reply.least_tokens + _TOKENS_AROUND_A_CALL * len(reply.tool_calls)
        if (reply.call.output_tokens or 0) < least:
            reply.call = replace(reply.call, output_tokens=None)
    return session.branches.drafts


class _Session:
    """A session being read, in file order, since `parentUuid` skips some parallel results."""

    def __init__(self, cursor: Cursor) -> None:
        self.cursor = cursor
        self.branches = Branches(cursor)
        self.current: dict[str, Draft] = {}
        """By agent, the main one under the empty name."""
        self.replies: dict[str, LogEntry] = {}
        self.ended: dict[str, bool] = {}
        """By reply: whether a line with its last usage was logged."""
        self.preserved: dict[Draft, list[LogEntry]] = {}
        self.compacted: set[Draft] = set()

    def add(self, record: Record) -> None:
        uuid, points = string(record.get("uuid")), self.branches.points
        if uuid in points:
            if is_record(record):
                self.cursor.warn("a second copy of a message was left out")
            return
        parent = points.get(string(record.get("parentUuid")))
        agent = self._agent(record, parent)
        if agent not in self.current:
            self.current[agent] = self.branches.add(Draft("claude-code", label=agent))
        if record.get("subtype") == "compact_boundary":
            self._compact(record, agent)
        elif entries := self._entries(record):
            if entries[0].role == "user":
                self._rewind(record, parent, agent)
            self._append(entries, record, agent)
        elif parent:
            points[uuid] = parent
        if uuid:
            points.setdefault(uuid, (self.current[agent], len(self.current[agent].entries)))
        points.pop("", None)

    def _agent(self, record: Record, parent: tuple[Draft, int] | None) -> str:
        name = string(first(record, "agentId", "parent_tool_use_id"))
        if not record.get("isSidechain") and not record.get("parent_tool_use_id"):
            return ""
        if not name and parent and parent[0].label:
            return parent[0].label
        return f"agent-{name or sum(map(bool, self.current)) + 1}"

    def _entries(self, record: Record) -> list[LogEntry]:
        kind, cursor = word(record.get("type")), self.cursor
        if kind == "attachment":
            if dig(record, "attachment", "type") == "queued_command":
                return [
                    LogEntry("user", cursor.place, blocks_of(dig(record, "attachment", "prompt")))
                ]
            cursor.warn("an attachment, whose wording in the prompt is not logged, was left out")
        if kind not in _SPEAKERS:
            return []
        message = cursor.record(record.get("message"), "`message`")
        if message.get("model") == "<synthetic>":
            cursor.warn("a notice that no model wrote was left out")
            return []
        return chat.entries_of(
            {"role": kind, "timestamp": record.get("timestamp"), **message}, cursor
        )

    def _append(self, entries: list[LogEntry], record: Record, agent: str) -> None:
        reply_id = string(dig(record, "message", "id")) if entries[0].role == "assistant" else ""
        if reply_id and "stop_reason" in record["message"] and not self.ended.get(reply_id):
            self.ended[reply_id] = bool(record["message"]["stop_reason"])
        if reply := self.replies.get(reply_id):
            # Each block has a line of its own, with the usage so far.
            reply.absorb(entries[0])
            if (entries[0].call.output_tokens or 0) > (reply.call.output_tokens or 0):
                reply.call = replace(entries[0].call, timestamp=reply.call.timestamp)
            return
        if reply_id:
            self.replies[reply_id] = entries[0]
        draft = self.current[agent]
        if record.get("isCompactSummary") and any(entry.is_turn for entry in draft.entries):
            self._compact({}, agent)
            draft = self.current[agent]
        draft.entries += [*entries, *self.preserved.pop(draft, [])]

    def _rewind(self, record: Record, parent: tuple[Draft, int] | None, agent: str) -> None:
        current = self.current[agent]
        if parent is None:
            if record.get("parentUuid", "") is None and any(e.is_turn for e in current.entries):
                self.current[agent] = self.branches.follow(current, [])
            return
        draft, length = parent
        # A rewind always lands just before a prompt. Any other jump is a stale pointer.
        if draft.label == agent and not record.get("isCompactSummary"):
            if length < len(draft.entries):
                if draft.entries[length].role == "user":
                    self.current[agent] = self.branches.resume(draft, length)
            elif draft not in self.compacted:
                self.current[agent] = self.branches.resume(draft, length)

    def _compact(self, record: Record, agent: str) -> None:
        before = self.current[agent]
        self.compacted.add(before)
        after = self.current[agent] = self.branches.follow(before, [])
        head = string(dig(record, "compactMetadata", "preservedSegment", "headUuid"))
        if point := self.branches.points.get(head):
            draft, length = point
            self.preserved[after] = [entry.carry() for entry in draft.entries[max(length - 1, 0) :]]
