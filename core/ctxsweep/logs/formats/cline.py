"""Cline's API history: Anthropic's messages, with tools' results as the user's text."""

import re
from dataclasses import replace

from ctxsweep.logs.content import plain_text, text_blocks
from ctxsweep.logs.cursor import Cursor, Record
from ctxsweep.logs.draft import LogEntry, ToolCall
from ctxsweep.logs.formats import chat
from ctxsweep.pricing.fields import dig

_RESULT = re.compile(r"\[(\w+)(?: (?:for|in|to) .{0,2000}?)?\] Result:", re.DOTALL)
_TAG = re.compile(r"<(\w+)>")


def is_message(record: Record) -> bool:
    if "role" not in record:
        return False
    content = record.get("content")
    texts = [dig(block, "text") for block in content] if isinstance(content, list) else []
    has_result = record["role"] == "user" and any(
        isinstance(t, str) and _RESULT.match(t) for t in texts
    )
    return has_result or "modelInfo" in record or dig(record, "metrics", "tokens") is not None


def entries_of(record: Record, cursor: Cursor) -> list[LogEntry]:
    own = {
        "usage": dig(record, "metrics", "tokens"),
        "cost": dig(record, "metrics", "cost"),
        "model": dig(record, "modelInfo", "modelId"),
        "timestamp": record.get("ts"),
    }
    return chat.entries_of(own | record, cursor)


def with_results(entries: list[LogEntry]) -> list[LogEntry]:
    """Turn the results in the user's text into tool messages. Each runs to the next heading."""
    paired: list[LogEntry] = []
    for entry in entries:
        reply = paired[-1] if paired and paired[-1].role == "assistant" else None
        if not reply or entry.role != "user":
            paired.append(entry)
            continue
        results: list[LogEntry] = []
        others: list[Record] = []
        for block in entry.blocks:
            heading = _RESULT.match(plain_text([block]))
            if heading and (call := _call_of(reply, heading[1], results)):
                results.append(LogEntry("tool", entry.place, answers=call.id, name=call.name))
            (results[-1].blocks if results else others).append(block)
        if not results and len(reply.tool_calls) == 1:  # A refusal or an error has no heading.
            results, others = [replace(entry, role="tool", answers=reply.tool_calls[0].id)], []
        paired += results + ([replace(entry, blocks=others)] if others else [])
    return paired


def _call_of(reply: LogEntry, tool: str, results: list[LogEntry]) -> ToolCall | None:
    """Take a tool call out of a reply's text, where the model wrote it as XML."""
    answered = sum(result.name == tool for result in results)
    if calls := [call for call in reply.tool_calls if call.name == tool][answered:]:
        return calls[0]
    for at, block in enumerate(reply.blocks):
        before, found, rest = plain_text([block]).partition(f"<{tool}>")
        if found:
            inner, _, after = rest.partition(f"</{tool}>")
            reply.blocks[at : at + 1] = text_blocks((before + after).strip())
            reply.tool_calls.append(ToolCall("", tool, _parameters(inner)))
            return reply.tool_calls[-1]
    return None


def _parameters(text: str) -> Record:
    parameters, at = {}, 0
    while tag := _TAG.search(text, at):
        end = text.find(f"</{tag[1]}>", tag.end())
        at = end if end >= 0 else len(text)
        parameters[tag[1]] = text[tag.end() : at].strip()
    return parameters
