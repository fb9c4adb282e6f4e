"""A thread's history, from the states that a graph passed through."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ctxsweep.logs.content import as_json
from ctxsweep.logs.cursor import Cursor, Record
from ctxsweep.logs.draft import Draft, LogEntry
from ctxsweep.logs.formats import langchain
from ctxsweep.logs.formats.messages import entries_of
from ctxsweep.logs.json_text import TOO_DEEP, too_deep
from ctxsweep.logs.side_calls import is_summary
from ctxsweep.logs.usage import seconds

_OVERWRITE, _REMOVE_ALL = "__overwrite__", "__remove_all__"

State = dict[str, Record]
"""Messages in order, each under its id, or under its content where it has none."""


def segments_of(
    states: Iterator[tuple[State, Any]], label: str, seen: set[str], cursor: Cursor
) -> list[Draft]:
    """A thread's whole history, with the messages that it deleted and without their summaries.

    A thread that is cleared and starts again gives another draft.
    """
    segments: list[dict[str, list[LogEntry]]] = [{}]
    summaries: dict[str, list[LogEntry]] = {}
    before: State = {}
    for state, time in states:
        history = segments[-1]
        new = {
            key: _entries(state[key], len(history) + number, cursor)
            for number, key in enumerate(
                (key for key in state if key not in history and key not in summaries), 1
            )
        }
        if not before.keys() <= state.keys():
            found = _summaries_in(state, before, new)
            summaries |= {key: new.pop(key) for key in found}
            if not found and _starts_again(state, before, new):
                history = {key: history[key] for key in state if key in history}
                segments.append(history)
        # A person may edit the newest message, such as a call that waits for approval.
        last = next(reversed(before), None)
        if last in history and last in state and state[last] != before[last] and not new:
            edited = _entries(state[last], len(history), cursor)
            for entry, original in zip(edited, history[last], strict=False):
                entry.call, entry.carried = original.call, original.carried
                entry.request = original.request
            history[last] = edited
        for key, entries in new.items():
            history[key] = [entry.carry() for entry in entries] if key in seen else entries
            seen.add(key)
        replies = [entry for key in new for entry in history[key] if entry.is_turn]
        if len(replies) == 1:
            (reply,) = replies
            if reply.call.timestamp is None:
                reply.call = replace(reply.call, timestamp=seconds(time))
            if before.keys() != history.keys() - new.keys():
                sent = [e for key in before for e in history.get(key) or summaries.get(key, [])]
                reply.request = Draft("langgraph", [*sent, reply])
        before = state
    histories = [[entry for part in history.values() for entry in part] for history in segments]
    return [Draft("langgraph", entries, label, place=cursor.place) for entries in histories]


def _summaries_in(state: State, before: State, new: dict[str, list[LogEntry]]) -> list[str]:
    """The new messages that stand for deleted ones: marked so, or in front of those that stay."""
    keys = list(state)
    last_kept = max((at for at, key in enumerate(keys) if key in before), default=0)
    return [
        key
        for at, key in enumerate(keys)
        if key in new
        and (at < last_kept or any(map(is_summary, new[key])))
        and not any(entry.call.input_tokens for entry in new[key])
    ]


def _starts_again(state: State, before: State, new: dict[str, list[LogEntry]]) -> bool:
    """Whether no reply or result stays, and a new prompt takes their place."""
    kept = [message for key, message in state.items() if key in before]
    roles = {message.get("role") or langchain.message_kind(message) for message in kept}
    opening = [entry.role for entries in new.values() for entry in entries][:1]
    return roles <= {"system"} and opening in (["system"], ["user"])


def _entries(message: Record, number: int, cursor: Cursor) -> list[LogEntry]:
    with cursor.at(f"message {number}"):
        if too_deep(message):
            raise cursor.error(f"a message {TOO_DEEP}")
        record = json.loads(json.dumps(message, default=as_json, skipkeys=True))
        return entries_of(record, cursor)


def updated(state: State, write: Any) -> State:
    """What `add_messages` makes of a write, for a DeltaChannel, which stores only its writes."""
    if isinstance(write, dict) and (_OVERWRITE in write or write.get("type") == _OVERWRITE):
        return updated({}, write.get(_OVERWRITE, write.get("value")))
    state = dict(state)
    for message in _messages(write):
        fields = langchain.fields_of(message)
        key = fields.get("id")
        if not isinstance(key, str):
            key = repr(message)
            while key in state:
                key += "+"
        if key == _REMOVE_ALL:
            state.clear()
        elif langchain.message_kind(message) == "remove":
            state.pop(key, None)
        else:
            state[key] = message
    return state


def _messages(value: Any) -> list[Record]:
    """LangGraph also takes a string, or a pair of role and content, for a message."""
    if value is None:
        return []
    if isinstance(value, dict):
        return [value]
    if not isinstance(value, list):
        return [{"role": "user", "content": value}]
    if len(value) == 2 and value[0] in ("system", "user", "human", "assistant", "ai"):
        return [{"role": value[0], "content": value[1]}]
    return [message for item in value for message in _messages(item)]
