"""Turns a log's drafts into named, valid traces."""

import json
import re
import sys
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import takewhile
from typing import Any

from langchain_core.messages import BaseMessage

from ctxsweep.logs.cursor import Cursor, Record
from ctxsweep.logs.draft import Draft, LogEntry, SideRequest
from ctxsweep.logs.formats.conversation import add_system_prompt
from ctxsweep.logs.repair import repair
from ctxsweep.logs.request_changes import requests_of
from ctxsweep.logs.trace import Call, ReadOptions, SideCall, Trace, seeded_sample
from ctxsweep.runtime.errors import brief, printable
from ctxsweep.runtime.history.messages import PIN, from_openai
from ctxsweep.runtime.history.tokens import TokenCounter

_HALF_CHARACTER = re.compile("[\ud800-\udfff]")


def finish(drafts: list[Draft], options: ReadOptions) -> tuple[list[Trace], int]:
    """Build the traces, and count how many there were before sampling. It empties `drafts`."""
    by_file: dict[Cursor, list[Draft]] = defaultdict(list)
    for draft in drafts:
        draft.entries = entries = repair(draft.entries, draft.origin)
        if has_turn(draft):
            by_file[draft.origin].append(draft)
        elif any(not entry.carried and entry.role != "system" for entry in entries):
            text = "this conversation has no model reply to replay, and was left out"
            draft.origin.warn(text, place=draft.place or entries[0].place)
    drafts.clear()
    named: dict[str, Draft] = {}
    copies = Counter[str]()
    for cursor, usable in by_file.items():
        for draft, suffix in zip(usable, _suffixes(usable), strict=True):
            name = plain = cursor.name + suffix
            while name in named:
                copies[plain] += 1
                name = f"{plain} ({copies[plain] + 1})"
            named[name] = draft
    traces = []
    for name in seeded_sample(list(named), options.limit):
        draft = named[name]
        add_system_prompt(draft, options.system_prompt, draft.place)
        draft.tools = draft.tools or options.tools
        traces.append(_trace(draft, name, draft.origin))
        draft.entries = []
    return traces, len(named)


def has_turn(draft: Draft) -> bool:
    return any(entry.is_turn for entry in draft.entries[1:])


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
    sizes = _TokenSizes()
    requests = requests_of(draft, sizes.of)
    calls = {
        index: replace(_without_placeholder(entry), request=requests.get(index))
        for index, entry in enumerate(draft.entries)
        if entry.role == "assistant" and (entry.call != Call() or index in requests)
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
        side_calls=[_side_call(side, draft, sizes) for side in draft.side_calls],
    )


class _TokenSizes:
    """Approximate token counts. Requests repeat their messages, so each is counted once."""

    def __init__(self) -> None:
        self.counter = TokenCounter()
        self._known: dict[int, int] = {}

    def of(self, entries: list[LogEntry]) -> int:
        for entry in entries:
            if entry.wording not in self._known:
                message = _message(entry, "", Cursor("", ""))
                self._known[entry.wording] = self.counter.measure(message)
        return sum(self._known[entry.wording] for entry in entries)


def _side_call(side: SideRequest, draft: Draft, sizes: _TokenSizes) -> SideCall:
    *sent, reply = side.draft.entries
    time = reply.call.timestamp
    later = (
        index
        for index, entry in enumerate(draft.entries)
        if time and entry.is_turn and (entry.call.timestamp or 0) >= time
    )
    return SideCall(
        "summary" if side.is_summary else "other",
        _without_placeholder(reply),
        position=next(later, len(draft.entries)),
        approximate_input=sizes.of(sent) + sizes.counter.schemas(side.draft.tools),
        approximate_output=sizes.of([reply]),
    )


def _without_placeholder(reply: LogEntry) -> Call:
    """A reply's call, without an output count that is too small to be true."""
    is_too_few = (reply.call.output_tokens or 0) + 2 < reply.least_tokens
    return replace(reply.call, output_tokens=None) if is_too_few else reply.call


def _message(entry: LogEntry, message_id: str, cursor: Cursor) -> BaseMessage:
    """An entry as a message. It passes through the stored form, so storing cannot change it."""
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
        for call in entry.tool_calls
    ]
    record = {
        "role": entry.role,
        "content": content,
        "name": entry.name or None,
        "tool_calls": calls,
        "tool_call_id": entry.answers,
        PIN: entry.pinned,
    }
    # Every trace has the same ids, which are kept once.
    message = from_openai(_whole_characters(record, entry.place, cursor), sys.intern(message_id))
    return message.model_copy(update={"status": "error"}) if entry.failed else message


def _whole_characters(value: Any, place: str, cursor: Cursor) -> Any:
    """Replace half characters, which JavaScript leaves when it cuts text inside an emoji."""
    text, halves = _HALF_CHARACTER.subn("\ufffd", json.dumps(value, ensure_ascii=False))
    if not halves:
        return value
    cursor.warn("half of a character was replaced by U+FFFD", place=place)
    return json.loads(text)
