"""smolagents' messages, whose calls and results are text under `tool-call` and `tool-response`."""

import ast
from dataclasses import replace
from typing import Any

from ctxsweep.logs.content import plain_text, word
from ctxsweep.logs.cursor import Cursor, Record
from ctxsweep.logs.draft import LogEntry
from ctxsweep.logs.formats import chat

_CALL, _RESPONSE = "tool-call", "tool-response"


def is_message(record: Record) -> bool:
    return _role(record) in (_CALL, _RESPONSE) or word(record.get("role")).startswith("messagerole")


def _role(record: Record) -> str:
    """Some exporters write the name of the enum member, such as `MessageRole.TOOL_CALL`."""
    return word(record.get("role")).removeprefix("messagerole.").replace("_", "-")


def entries_of(record: Record, cursor: Cursor) -> list[LogEntry]:
    role = _role(record)
    if role == _RESPONSE:
        return chat.entries_of({**record, "role": "tool"}, cursor)
    if role != _CALL:
        return chat.entries_of({**record, "role": role or None}, cursor)
    if calls := _calls_in(plain_text(record.get("content"))):
        return chat.entries_of({"role": "assistant", "content": "", "tool_calls": calls}, cursor)
    return chat.entries_of({**record, "role": "assistant"}, cursor)


def _calls_in(text: str) -> list[Any]:
    try:
        calls = ast.literal_eval(text.removeprefix("Calling tools:").strip())
        for function in (call["function"] for call in calls):
            # A CodeAgent's one argument is its code.
            if isinstance(function["arguments"], str):
                function["arguments"] = {"code": function["arguments"]}
    except (ValueError, SyntaxError, TypeError, LookupError, MemoryError, RecursionError):
        return []
    return list(calls)


def with_paired_results(entries: list[LogEntry]) -> list[LogEntry]:
    """One response answers all the calls of a step. Any other is sent as the user's message."""
    paired: list[LogEntry] = []
    open_calls: list[str] = []
    for entry in entries:
        if entry.role == "assistant":
            open_calls = [call.id for call in entry.tool_calls]
        if entry.role != "tool":
            paired.append(entry)
        elif open_calls:
            paired.append(replace(entry, answers=open_calls[0]))
            paired += [LogEntry("tool", entry.place, answers=other) for other in open_calls[1:]]
            open_calls = []
        else:
            paired.append(replace(entry, role="user"))
    return paired
