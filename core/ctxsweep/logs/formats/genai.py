"""Messages in OpenTelemetry's GenAI convention: a role, and parts with a type."""

from typing import Any

from ctxsweep.logs.content import media_block
from ctxsweep.logs.cursor import Cursor, Record
from ctxsweep.logs.draft import LogEntry
from ctxsweep.logs.formats import chat
from ctxsweep.pricing.fields import dig, first


def is_message(record: Record) -> bool:
    parts = record.get("parts") if "role" in record else None
    return isinstance(parts, list) and any(map(_is_part, parts))


def _is_part(part: Any) -> bool:
    kind = dig(part, "type")
    own = ("tool_call", "tool_call_response", "blob", "uri")
    return kind in own or (kind in ("text", "reasoning", "thinking") and "content" in part)


def entries_of(record: Record, cursor: Cursor) -> list[LogEntry]:
    if "parts" not in record:
        return chat.entries_of(record, cursor)
    blocks = [_block(part) for part in cursor.each(record["parts"], "part")]
    return chat.entries_of({**record, "content": blocks}, cursor)


def _block(part: Record) -> Record:
    kind = part.get("type")
    if kind == "tool_call_response":
        content = first(part, "response", "result")
        return {
            "type": "tool_result",
            "call_id": part.get("id"),
            "name": part.get("name"),
            "content": content,
        }
    if kind in ("reasoning", "thinking"):
        return {"type": "reasoning", "reasoning": part.get("content")}
    if kind in ("blob", "uri", "file"):
        media = first(part, "mime_type", "modality")
        return media_block(media, part.get("content"), first(part, "uri", "file_id"))
    return part
