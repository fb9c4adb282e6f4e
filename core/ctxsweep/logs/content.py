"""Content blocks and tool calls of every provider, converted to one shape."""

import base64
import json
from contextlib import suppress
from typing import Any

from ctxsweep.logs.cursor import Cursor, Record
from ctxsweep.logs.draft import ToolCall
from ctxsweep.logs.json_text import TOO_DEEP, too_deep
from ctxsweep.pricing.fields import dig, first

_TEXTS = ("text", "input_text", "output_text", "summary_text", "reasoning_text")
CALL_IDS = ("call_id", "tool_call_id", "toolCallId", "toolUseId", "id")
_IMAGES = ("image", "image_url", "input_image", "computer_screenshot")


def word(value: Any) -> str:
    """A role or a type in lower case, or nothing if the value is not text."""
    return value.strip().lower() if isinstance(value, str) else ""


def loaded(value: Any) -> Any:
    """The JSON that a text holds, even if it was encoded twice. Other values stay as they are."""
    inner = value
    with suppress(ValueError, RecursionError):
        for _ in range(3):
            if isinstance(inner, str) and inner.lstrip().startswith(("{", "[", '"')):
                inner = json.loads(inner, strict=False)
    return value if inner is value or too_deep(inner) else inner


def as_json(value: object) -> str:
    """The text for a value that JSON has no type for: bytes, a time, a decimal or an id."""
    return base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)


def string(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def text_blocks(text: Any) -> list[Record]:
    return [{"type": "text", "text": string(text)}] if string(text) else []


def reasoning_blocks(text: Any) -> list[Record]:
    return [{"type": "reasoning", "reasoning": string(text)}] if text else []


def blocks_of(content: Any) -> list[Record]:
    """A message's content as blocks. Data that is not blocks becomes one block of JSON."""
    if isinstance(content, dict) and word(content.get("type")) in (*_TEXTS, *_IMAGES):
        content = [content]
    if not are_blocks(content):
        return text_blocks(content)
    return [block for part in content for block in _block(part)]


def result_blocks(content: Any) -> list[Record]:
    """A tool result's content as blocks. Rows of data stay text, even with a `type` column."""
    blocks = blocks_of(content)
    known = ("text", "image_url", "file", "input_file", "document", "audio", "video")
    if blocks and not any(block["type"] in known for block in blocks):
        return text_blocks(content)
    return blocks


def has_block(message: Record, kinds: tuple[str, ...]) -> bool:
    content = message.get("content") if "role" in message else None
    return isinstance(content, list) and any(dig(block, "type") in kinds for block in content)


def media_block(kind: Any, data: Any = None, address: Any = None) -> Record:
    """An image or a file, by its media type, with its base64 data or its address."""
    kind = string(kind) or "application/octet-stream"
    url = f"data:{kind};base64,{string(data)}" if data else string(address)
    if kind.startswith("image"):
        return {"type": "image_url", "image_url": {"url": url}}
    return {"type": "file", "file": {"file_data": url}}


def plain_text(content: Any) -> str:
    return "\n".join(block["text"] for block in blocks_of(content) if block["type"] == "text")


def are_blocks(content: Any) -> bool:
    return isinstance(content, list) and all(map(_is_block, content))


def _is_block(part: Any) -> bool:
    if isinstance(part, dict):
        return bool(word(part.get("type"))) or part.keys() == {"text"}
    return part is None or isinstance(part, str)


def _block(part: Record | str | None) -> list[Record]:
    if not isinstance(part, dict):
        return text_blocks(part)
    kind = word(part.get("type")) or "text"
    if kind in (*_TEXTS, "refusal"):
        return text_blocks(first(part, "text", "refusal", "content"))
    if kind in _IMAGES:
        return [{"type": "image_url", "image_url": {"url": _image_url(part)}}]
    if kind == "thinking":
        signature = string(first(part, "signature", "thinkingSignature"))
        if part.get("redacted"):
            return [{"type": "redacted_thinking", "data": signature}]
        return [{"type": kind, "thinking": string(part.get("thinking")), "signature": signature}]
    if kind in ("reasoning", "reasoning_content"):
        readable = None if part.get("redacted") else first(part, "reasoning", "text")
        readable = readable or dig(part, "reasoning_content", "text")
        return reasoning_blocks(
            readable or plain_text(part.get("content")) or plain_text(part.get("summary"))
        )
    return [{key: value for key, value in part.items() if key != "cache_control"} | {"type": kind}]


def _image_url(part: Record) -> str:
    source = first(part, "image_url", "source", "image") or part
    if not isinstance(source, dict):
        return string(source)
    if data := first(source, "data", "base64"):
        media = first(source, "media_type", "mime_type", "mimeType") or "image/png"
        return f"data:{media};base64,{data}"
    return string(first(source, "url", "path", "file_id"))


def tool_call_of(value: Any, cursor: Cursor) -> ToolCall:
    call = cursor.record(value, "a tool call")
    inner = first(call, "function", "custom")
    body = inner if isinstance(inner, dict) else call
    name = string(first(body, "name", "function_name", "toolName", "tool_name", "function"))
    if not name:
        cursor.warn("a tool call has no name, and was named `unknown`")
    arguments = first(body, "arguments", "args", "input")
    if word(call.get("type")) in ("custom", "custom_tool_call") and isinstance(arguments, str):
        arguments = {"input": arguments}
    call_id = string(first(call, *CALL_IDS))
    return ToolCall(call_id, name or "unknown", _arguments(arguments, name, cursor))


def _arguments(raw: Any, name: str, cursor: Cursor) -> Record:
    value = raw
    try:
        # Some loggers encode the arguments twice.
        for _ in range(2):
            if isinstance(value, str):
                value = json.loads(value, strict=False) if value.strip() else None
    except (ValueError, RecursionError):
        value = raw
    if value is None:
        return {}
    if isinstance(value, dict):
        if too_deep(value):
            raise cursor.error(f"the JSON of a call's arguments {TOO_DEEP}")
        return value
    cursor.warn("the arguments of a call to {} are no JSON object, and were kept as text", name)
    return {"arguments": string(raw)}
