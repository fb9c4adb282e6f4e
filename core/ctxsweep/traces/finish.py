"""From a log's drafts to named, valid traces."""

import json
import re
from collections import Counter
from dataclasses import replace
from itertools import takewhile
from typing import Any

from langchain_core.messages import BaseMessage

from ctxsweep.errors import brief, printable
from ctxsweep.history.messages import from_openai
from ctxsweep.traces.cursor import Cursor, Record
from ctxsweep.traces.draft import Draft, LogEntry
from ctxsweep.traces.repair import repair
from ctxsweep.traces.trace import Call, Trace

_HALF_CHARACTER = re.compile("[\ud800-\udfff]")


def finish(drafts: list[Draft], name: str, cursor: Cursor) -> list[Trace]:
    usable = []
    for draft in drafts:
        entries = repair(draft.entries, cursor)
        if any(entry.is_turn for entry in entries[1:]):
            usable.append(replace(draft, entries=entries))
        elif any(not entry.carried and entry.role != "system" for entry in entries):
            text = "this conversation has no model reply to replay, and was left out"
            cursor.warn(text, place=draft.place or entries[0].place)
    if not usable:
        raise cursor.error("it holds no model reply, so there is nothing to replay", "")
    return [
        _trace(draft, name + suffix, cursor)
        for draft, suffix in zip(usable, _suffixes(usable), strict=True)
    ]


def _suffixes(drafts: list[Draft]) -> list[str]:
    if len(drafts) == 1:
        return [""]
    # A label comes from the file, and may be a path.
    labels = [brief(re.sub(r"[/\\]+", "-", printable(d.label)).strip("-")) for d in drafts]
    totals, seen = Counter(labels), Counter[str]()
    suffixes = []
    for label in labels:
        seen[label] += 1
        number = str(seen[label]) if totals[label] > 1 or not label else ""
        suffixes.append("#" + ".".join(filter(None, [label, number])))
    return suffixes


def _trace(draft: Draft, name: str, cursor: Cursor) -> Trace:
    calls = {
        index: entry.call
        for index, entry in enumerate(draft.entries)
        if entry.role == "assistant" and entry.call != Call()
    }
    models = Counter(call.model for call in calls.values() if call.model)
    model = models.most_common(1)[0][0] if models else draft.model
    opening = takewhile(lambda entry: not entry.is_turn, draft.entries)
    return Trace(
        name,
        [_message(entry, f"m{index}", cursor) for index, entry in enumerate(draft.entries)],
        format=draft.format,
        model=printable(model) if model else None,
        tools=_whole_characters(draft.tools, draft.place, cursor),
        calls=calls,
        carried=max((n for n, entry in enumerate(opening, 1) if entry.carried), default=0),
    )


def _message(entry: LogEntry, message_id: str, cursor: Cursor) -> BaseMessage:
    """Built by way of the stored form, so that storing a trace cannot change it."""
    content: str | list[Record] = entry.blocks
    if all(block["type"] == "text" for block in entry.blocks):
        content = "\n".join(block["text"] for block in entry.blocks)
    calls = [
        {
            "id": call.id,
            "function": {
                "name": call.name,
                "arguments": json.dumps(call.arguments, ensure_ascii=False),
            },
        }
        for call in entry.invocations
    ]
    record = {
        "role": entry.role,
        "content": content,
        "name": entry.name or None,
        "tool_calls": calls,
        "tool_call_id": entry.answers,
    }
    message = from_openai(_whole_characters(record, entry.place, cursor), message_id)
    return message.model_copy(update={"status": "error"}) if entry.failed else message


def _whole_characters(value: Any, place: str, cursor: Cursor) -> Any:
    """JavaScript agents cut text inside an emoji, and half of one cannot be stored as UTF-8."""
    text, halves = _HALF_CHARACTER.subn("\ufffd", json.dumps(value, ensure_ascii=False))
    if not halves:
        return value
    cursor.warn("half of a character was replaced by U+FFFD", place=place)
    return json.loads(text)
