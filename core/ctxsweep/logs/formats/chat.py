"""A message with a role: OpenAI chat, Anthropic, and the dialects that agents make of them."""

import re
from typing import Any

from ctxsweep.logs.content import (
    CALL_IDS,
    are_blocks,
    blocks_of,
    has_block,
    loaded,
    reasoning_blocks,
    result_blocks,
    string,
    text_blocks,
    tool_call_of,
    word,
)
from ctxsweep.logs.cursor import Cursor, Record
from ctxsweep.logs.draft import LogEntry
from ctxsweep.logs.usage import call_of
from ctxsweep.pricing.fields import dig, first
from ctxsweep.runtime.errors import brief
from ctxsweep.runtime.history.messages import PIN

_ROLES = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model"), "assistant"),
    **dict.fromkeys(("tool", "function", "toolresult"), "tool"),
}
_CALLS = ("tool_use", "tool_call", "toolcall", "function_call", "custom_tool_call")
REPLY_BLOCKS = ("text", "thinking", "redacted_thinking", "reasoning", "tool-call", *_CALLS)
_ANTHROPIC_BLOCKS = ("tool_use", "tool_result", "thinking", "redacted_thinking")
CALL_KEYS = ("tool_calls", "toolCalls", "function_call")
_ABOUT_CALLS = re.compile(r"tool|function|(?<![a-z])(call|result|observation)", re.IGNORECASE)
# What a provider ran within its reply has no result to pair, and stays as a block.
_RUN_BY_THE_PROVIDER = re.compile(r"(server|mcp)_.*|.+_tool_result|.+_call")
_HOLDS_CALLS = re.compile(
    r"(tool|function)s?[_-]?(call|use|result|response|output|call|request|return)s?", re.I
)
_UNREAD_KEY = "`{}` seems to hold a tool call or a result, and was not read"
_UNREAD_CONTENT = ("parts", "text", "value", "message", "body")


def is_anthropic(record: Record) -> bool:
    return has_block(record, _ANTHROPIC_BLOCKS)


def entries_of(record: Record, cursor: Cursor) -> list[LogEntry]:
    """The entries of one message: several if it holds tool results, as Anthropic's do."""
    entries = _entries(record, cursor)
    for entry in entries:
        entry.pinned = bool(record.get(PIN) or dig(record, "additional_kwargs", PIN))
    return entries


def _entries(record: Record, cursor: Cursor) -> list[LogEntry]:
    role = _role(record, cursor)
    content = record.get("content")
    if "content" not in record:
        for key in filter(record.get, _UNREAD_CONTENT):
            raise cursor.error(f"the message has `{key}` where `content` is expected")
    _warn_of_unread_calls(record, role, cursor)
    if role == "assistant":
        reply = _reply(record, cursor)
        for key, value in record.items() if not reply.tool_calls else ():
            if key != "content" and not _HOLDS_CALLS.fullmatch(key) and _has_a_calls_shape(value):
                cursor.warn_of_lost_call(_UNREAD_KEY, key)
        return [reply]
    if record.get("tool_calls"):
        cursor.warn_of_lost_call("tool calls in a {} message were left out", role)
    blocks = blocks_of(content)
    results = [_result(block, cursor) for block in blocks if block["type"] == "tool_result"]
    if role == "tool" and not results:
        return [_result(record, cursor)]
    rest = [block for block in blocks if block["type"] != "tool_result"]
    if results and not rest:
        return results
    name = string(record.get("name"))
    return [*results, LogEntry("user" if results else role, cursor.place, rest, name=name)]


def warn_of_unread_keys(record: Record, cursor: Cursor, read: tuple[str, ...] = ()) -> None:
    for key, value in record.items():
        if (
            value
            and isinstance(value, dict | list)
            and key not in read
            and _HOLDS_CALLS.fullmatch(key)
        ):
            cursor.warn_of_lost_call(_UNREAD_KEY, key)


def _warn_of_unread_calls(record: Record, role: str, cursor: Cursor) -> None:
    warn_of_unread_keys(record, cursor, CALL_KEYS if role == "assistant" else ("tool_calls",))
    content = record.get("content")
    if role == "tool" or not isinstance(content, dict | list):
        return
    parts = content if isinstance(content, list) else [content]
    # Content with any part that is no block is kept whole, as text.
    read = (_CALLS if role == "assistant" else ("tool_result",)) if are_blocks(content) else ()
    for part in (part for part in parts if isinstance(part, dict)):
        kind = word(part.get("type"))
        if kind in read or (kind not in _CALLS and _RUN_BY_THE_PROVIDER.fullmatch(kind)):
            continue
        names = [*filter(_ABOUT_CALLS.search, [kind] if kind else part)]
        names += [key for key in part if part[key] and _HOLDS_CALLS.fullmatch(key)]
        if role == "assistant" and _has_a_calls_shape(part):
            names.append(kind or "content")
        if names:
            text = "a `{}` block seems to be a tool call or a result, and was not read as one"
            cursor.warn_of_lost_call(text, names[0])


def _has_a_calls_shape(value: Any) -> bool:
    return any(
        isinstance(item, dict)
        and any(key in item for key in ("name", "tool", "function_name", "tool_name"))
        and any(key in item for key in ("arguments", "args", "input", "parameters", "tool_input"))
        for item in (value if isinstance(value, list) else [value])
    )


def _role(record: Record, cursor: Cursor) -> str:
    if record.get("role") is None:
        raise cursor.error("the message has no role")
    if word(record["role"]) not in _ROLES:
        known = "system, developer, user, assistant or tool"
        raise cursor.error(f"the role `{brief(record['role'])}` is not {known}")
    return _ROLES[word(record["role"])]


def _reply(record: Record, cursor: Cursor) -> LogEntry:
    blocks = blocks_of(record.get("content")) or text_blocks(record.get("refusal"))
    extra = record.get("additional_kwargs")
    listed: Any = next(filter(None, [*map(record.get, CALL_KEYS), dig(extra, "tool_calls")]), [])
    listed = loaded(listed)
    calls: list[Any] = (
        [listed] if isinstance(listed, dict) else cursor.items(listed, "`tool_calls`")
    )
    tool_calls = [tool_call_of(call, cursor) for call in calls]
    # LangChain keeps each call twice: in the list, and as the provider's block.
    ids = {call.id for call in tool_calls}
    tool_calls += [
        tool_call_of(block, cursor)
        for block in blocks
        if block["type"] in _CALLS and string(first(block, *CALL_IDS)) not in ids
    ]
    blocks = [block for block in blocks if block["type"] not in _CALLS]
    if not any(block["type"] in ("thinking", "reasoning") for block in blocks):
        thinking = blocks_of(record.get("thinking_blocks"))
        blocks[:0] = thinking or reasoning_blocks(first(record, "reasoning_content", "reasoning"))
    time = first(record, "timestamp", "created_at", "created", "createdAt")
    return LogEntry(
        "assistant",
        cursor.place,
        blocks,
        tool_calls,
        name=string(record.get("name")),
        call=call_of(record.get("usage"), record.get("model"), time, record.get("cost")),
        id=string(record.get("id")),
    )


def _result(record: Record, cursor: Cursor) -> LogEntry:
    answers = first(record, "tool_call_id", "tool_use_id", "toolCallId", "call_id")
    failed = first(record, "is_error", "isError") is True or record.get("status") == "error"
    return LogEntry(
        "tool",
        cursor.place,
        result_blocks(record.get("content")),
        answers=string(answers),
        name=string(record.get("name")),
        failed=failed,
    )
