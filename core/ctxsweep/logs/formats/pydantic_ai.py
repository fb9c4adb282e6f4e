"""Pydantic AI's messages, as `all_messages_json` writes them."""

from typing import Any

from ctxsweep.logs.content import media_block, string, text_blocks
from ctxsweep.logs.cursor import Cursor, Record
from ctxsweep.logs.draft import LogEntry
from ctxsweep.logs.formats import chat
from ctxsweep.pricing.fields import dig, first

_INSTRUCTIONS = "instructions"


def is_message(record: Record) -> bool:
    return record.get("kind") in ("request", "response") and "parts" in record


def entries_of(record: Record, cursor: Cursor) -> list[LogEntry]:
    parts = cursor.each(record.get("parts"), "part")
    if record.get("kind") == "response":
        reply = {
            "role": "assistant",
            "content": [_reply_block(part) for part in parts],
            "usage": record.get("usage"),
            "model": record.get("model_name"),
            "timestamp": first(record, "request_timestamp", "timestamp"),
            "id": first(record, "provider_response_id", "vendor_id"),
        }
        return chat.entries_of(reply, cursor)
    entries = [entry for part in parts for entry in _request_entries(part, cursor)]
    if blocks := text_blocks(record.get("instructions")):
        entries.append(LogEntry("system", cursor.place, blocks, id=_INSTRUCTIONS))
    return entries


def with_instructions_once(entries: list[LogEntry]) -> list[LogEntry]:
    """Keep the instructions once, as the system prompt, although every request repeats them."""
    instructions = [entry for entry in entries if entry.id == _INSTRUCTIONS]
    return instructions[:1] + [entry for entry in entries if entry.id != _INSTRUCTIONS]


def _reply_block(part: Record) -> Record:
    kind, content = string(part.get("part_kind")), part.get("content")
    if kind == "text":
        return {"type": "text", "text": content}
    if kind == "thinking":
        return {"type": "reasoning", "reasoning": content}
    if kind == "tool-call":
        return {**part, "type": "tool_call"}
    if kind == "file":
        return media_block(dig(content, "media_type"), dig(content, "data"))
    is_the_providers = kind.startswith(("builtin-tool", "native-tool"))
    return {**part, "type": "server_tool_use" if is_the_providers else kind or "unknown"}


def _request_entries(part: Record, cursor: Cursor) -> list[LogEntry]:
    kind, content = part.get("part_kind"), part.get("content")
    message: Record
    if kind in ("tool-return", "retry-prompt") and part.get("tool_name"):
        failed = kind == "retry-prompt" or part.get("outcome") not in (None, "success")
        message = {"role": "tool", "content": string(content), "is_error": failed}
        message |= {"tool_call_id": part.get("tool_call_id"), "name": part["tool_name"]}
    elif kind == "user-prompt" and isinstance(content, list):
        message = {"role": "user", "content": [_user_block(item) for item in content]}
    elif kind in ("system-prompt", "user-prompt", "retry-prompt"):
        message = {
            "role": "system" if kind == "system-prompt" else "user",
            "content": string(content),
        }
    else:
        cursor.warn("a part of the unknown kind `{}` was left out", kind)
        return []
    return chat.entries_of(message, cursor)


def _user_block(item: Any) -> Any:
    if not isinstance(item, dict) or not (item.get("data") or item.get("url")):
        return dig(item, "content") if isinstance(item, dict) else item
    return media_block(first(item, "media_type", "kind"), item.get("data"), item.get("url"))
