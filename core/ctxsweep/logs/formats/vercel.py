"""The Vercel AI SDK's model messages and UI messages, versions 4 to 6."""

from typing import Any

from ctxsweep.logs.content import has_block, media_block, string
from ctxsweep.logs.cursor import Cursor, Record
from ctxsweep.logs.draft import LogEntry
from ctxsweep.logs.formats import chat
from ctxsweep.pricing.fields import dig, first

_UNSEEN = ("data-", "source", "tool-approval-", "step-start")
"""Parts for the user's screen, which no model is sent."""


def is_message(record: Record) -> bool:
    parts = record.get("parts") if "role" in record else None
    typed = isinstance(parts, list) and any(dig(part, "type") for part in parts)
    return typed or "toolInvocations" in record or has_block(record, ("tool-call", "tool-result"))


def entries_of(record: Record, cursor: Cursor) -> list[LogEntry]:
    """The entries of one message. A UI message holds several replies and their tools' results."""
    parts = record.get("parts") or record.get("content")
    if not record.get("parts") and (used := record.get("toolInvocations")):
        parts = [{"type": "tool-invocation", "toolInvocation": use} for use in used]
        parts.append({"type": "text", "text": record.get("content")})
    if not isinstance(parts, list):
        return chat.entries_of({**record, "content": parts}, cursor)
    steps: list[tuple[list[Any], list[Record]]] = [([], [])]
    marked = any(dig(part, "type") == "step-start" for part in parts)
    for part in parts:
        kind = string(dig(part, "type"))
        blocks, results = steps[-1]
        if blocks and (kind == "step-start" or (not marked and results and kind == "text")):
            steps.append(([], []))
        if not kind.startswith(_UNSEEN):
            _add(part, kind, *steps[-1])
    message = {key: record.get(key) for key in ("role", "createdAt")}
    if len(steps) == 1:  # An application's own usage is that of the whole message.
        own = {**cursor.record(record.get("metadata"), "`metadata`"), **record}
        message |= {key: own.get(key) for key in ("usage", "model", "cost")}
    entries = []
    for blocks, results in steps:
        if blocks:
            entries += chat.entries_of({**message, "content": blocks}, cursor)
        if results:
            entries += chat.entries_of({"role": "tool", "content": results}, cursor)
    return entries


def _add(part: Any, kind: str, blocks: list[Any], results: list[Record]) -> None:
    if kind == "file":
        data = string(first(part, "url", "data"))
        inline = None if ":" in data[:10] else data
        blocks.append(media_block(first(part, "mediaType", "mimeType"), inline, data))
    elif not kind.startswith("tool-") and kind != "dynamic-tool":
        blocks.append(part)
    elif part.get("providerExecuted"):
        blocks.append({**part, "type": "server_tool_use"})
    elif kind == "tool-result":
        results.append(_result(part, part.get("output"), part.get("result")))
    else:
        use = part.get("toolInvocation") or {"toolName": kind.removeprefix("tool-"), **part}
        blocks.append({**use, "type": "tool_call"})
        if use.get("state") in ("result", "output-available", "output-error", "output-denied"):
            failed = use["state"] in ("output-error", "output-denied")
            value = first(use, "output", "result", "errorText")
            results.append(_result({**use, "isError": failed}, None, value))


def _result(part: Record, output: Any, plain: Any) -> Record:
    kind = string(dig(output, "type"))
    typed = kind in ("text", "json", "error-text", "error-json", "content", "execution-denied")
    value = first(output, "value", "reason") if typed else plain if output is None else output
    if kind == "content" and isinstance(value, list):
        value = [
            media_block(item.get("mediaType"), item.get("data"), item.get("url"))
            if dig(item, "type") != "text"
            else item
            for item in value
        ]
    return {
        "type": "tool_result",
        "call_id": part.get("toolCallId"),
        "name": part.get("toolName"),
        "content": value if kind == "content" else string(value),
        "is_error": bool(part.get("isError"))
        or (typed and kind.startswith(("error", "execution"))),
    }
