"""pi's session files: a list in version 1, and from version 2 a tree."""

from ctxsweep.logs.content import blocks_of, string, text_blocks, word
from ctxsweep.logs.cursor import Cursor, Placed, Record
from ctxsweep.logs.draft import Branches, Draft, LogEntry
from ctxsweep.logs.formats import chat
from ctxsweep.logs.usage import call_of
from ctxsweep.pricing.fields import count, dig, first

_SETTINGS = ("model_change", "thinking_level_change", "label", "session_info", "custom")
_GATEWAY_MODELS = ("gateway-injected", "delivery-mirror")


def is_record(record: Record) -> bool:
    return word(record.get("type")) == "message" and isinstance(record.get("message"), dict)


def read(lines: Placed, cursor: Cursor) -> list[Draft]:
    lines = list(lines)
    branches = Branches(cursor)
    draft = branches.add(Draft("pi"))
    order = {place: index for index, (place, _) in enumerate(lines)}
    indices: dict[str, int] = {}
    summaries: set[str] = set()
    for index, line in enumerate(cursor.visit(lines)):
        record = cursor.record(line, "a record")
        kind = word(record.get("type"))
        if kind == "session":
            draft = branches.add(Draft("pi", model=string(record.get("modelId")) or None))
            continue
        if point := branches.points.get(string(record.get("parentId"))):
            draft = branches.resume(*point)
        elif record.get("parentId", "") is None:
            draft = branches.resume(draft, 0)
        if kind == "compaction":
            start = count(record.get("firstKeptEntryIndex")) or index
            start = indices.get(string(record.get("firstKeptEntryId")), start)
            kept = [
                e for e in draft.entries if order[e.place] >= start and e.place not in summaries
            ]
            summaries.add(cursor.place)
            summary = LogEntry("user", cursor.place, text_blocks(record.get("summary")))
            draft = branches.follow(draft, [summary, *(entry.carry() for entry in kept)])
        elif _is_status_line(record, draft):
            cursor.warn("a status line that no model wrote was left out")
        elif kind not in _SETTINGS:
            draft.entries += _entries(record, kind, cursor)
        if record_id := string(record.get("id")):
            indices[record_id] = index
            branches.points[record_id] = (draft, len(draft.entries))
    return branches.drafts


def _is_status_line(record: Record, draft: Draft) -> bool:
    """Whether a record is a gateway's own notice, which it logs as a reply with zero usage.

    So does a model whose server reports no usage, but that never replies to a finished reply.
    """
    message = record.get("message")
    if dig(message, "role") != "assistant" or count(dig(message, "usage", "input")) != 0:
        return False
    if call_of(dig(message, "usage")).input_tokens or dig(message, "stopReason") != "stop":
        return False
    follows_a_reply = bool(draft.entries) and draft.entries[-1].role == "assistant"
    return follows_a_reply or dig(message, "model") in _GATEWAY_MODELS


def _entries(record: Record, kind: str, cursor: Cursor) -> list[LogEntry]:
    message = cursor.record(record.get("message"), "`message`") if kind == "message" else record
    role = word(message.get("role")) if kind == "message" else kind.replace("_", "")
    if role in ("custom", "custommessage", "hookmessage", "branchsummary", "compactionsummary"):
        return [LogEntry("user", cursor.place, blocks_of(first(message, "content", "summary")))]
    if role == "bashexecution":
        text = f"$ {string(message.get('command'))}\n{string(message.get('output'))}"
        unseen = message.get("excludeFromContext")
        return [] if unseen else [LogEntry("user", cursor.place, text_blocks(text))]
    if kind != "message":
        cursor.warn("a record of the unknown type `{}` was left out", kind)
        return []
    return chat.entries_of({"timestamp": record.get("timestamp"), **message}, cursor)
