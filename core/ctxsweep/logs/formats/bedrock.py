"""Bedrock's Converse API, whose blocks are named by their one key."""

from typing import Any

from ctxsweep.logs.content import media_block, string
from ctxsweep.logs.cursor import Cursor, Record
from ctxsweep.logs.draft import LogEntry
from ctxsweep.logs.formats import chat
from ctxsweep.pricing.fields import dig

_MEDIA = ("image", "document", "video", "audio")
_OWN = {
    "toolUse",
    "toolResult",
    "reasoningContent",
    "cachePoint",
    "guardContent",
    "citationsContent",
    *_MEDIA,
}


def is_message(record: Record) -> bool:
    content = record.get("content") if "role" in record else None
    return isinstance(content, list) and any(
        isinstance(part, dict) and "type" not in part and not _OWN.isdisjoint(part)
        for part in content
    )


def entries_of(record: Record, cursor: Cursor) -> list[LogEntry]:
    # Strands keeps a reply's usage with the message.
    usage = record.get("usage") or dig(record, "metadata", "usage")
    return chat.entries_of(
        {**record, "content": _blocks(record.get("content")), "usage": usage}, cursor
    )


def _blocks(content: Any) -> Any:
    return [_block(part) for part in content] if isinstance(content, list) else content


def _block(part: Any) -> Any:
    if not isinstance(part, dict) or "type" in part or not part:
        return part
    kind, value = next(iter(part.items()))
    if kind == "toolUse":
        return {**value, "type": "tool_use"}
    if kind == "toolResult":
        content = _blocks(value.get("content"))
        return {
            **value,
            "type": "tool_result",
            "call_id": value.get("toolUseId"),
            "content": content,
        }
    if kind == "reasoningContent":
        if thought := value.get("reasoningText"):
            return {
                "type": "thinking",
                "thinking": thought.get("text"),
                "signature": thought.get("signature"),
            }
        return {"type": "redacted_thinking", "data": string(value.get("redactedContent"))}
    if kind in _MEDIA:
        media = f"{'application' if kind == 'document' else kind}/{dig(value, 'format')}"
        source = dig(value, "source")
        return dig(source, "text") or media_block(
            media, dig(source, "bytes"), dig(source, "s3Location", "uri")
        )
    if kind == "citationsContent":
        return "".join(string(dig(cited, "text")) for cited in value.get("content") or [])
    if kind == "guardContent":
        return string(dig(value, "text", "text"))
    if kind in ("text", "json"):
        return string(value)
    return None if kind == "cachePoint" else {**part, "type": kind}
