"""A thread's whole history, rebuilt from the states that a graph passed through."""

import json
from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from ctxsweep.logs.content import as_json
from ctxsweep.logs.cursor import Cursor, Record
from ctxsweep.logs.draft import Draft, LogEntry
from ctxsweep.logs.formats import langchain
from ctxsweep.logs.formats.messages import entries_of
from ctxsweep.logs.json_text import TOO_DEEP, too_deep
from ctxsweep.logs.side_calls import is_summary
from ctxsweep.logs.usage import seconds
from ctxsweep.pricing.fields import count

_OVERWRITE, _REMOVE_ALL = "__overwrite__", "__remove_all__"

State = dict[str, Record]
"""Messages in order, each under its id, or under its content where it has none."""
_Entries = dict[str, list[LogEntry]]
"""What each message was read as, under the same keys."""


@dataclass(frozen=True)
class Step:
    """A thread at one checkpoint."""

    messages: State
    time: Any = None
    summary_event: Record | None = None
    """deepagents' latest summary, which the model is sent in place of the first messages."""


def drafts_of(steps: Iterable[Step], label: str, seen: set[str], cursor: Cursor) -> list[Draft]:
    """The history, with deleted messages and without the summaries that replaced them.

    A thread that is cleared and starts again gives a second draft. `seen` holds the keys of the
    messages that other graphs of the thread have had, and gains this one's.
    """
    history = _History(seen, cursor)
    for step in steps:
        history.add(step)
    if history.was_summarised:
        cursor.warn(
            "the agent summarised this thread. The whole history is replayed, but checkpoints do "
            "not record the summariser's calls, so the bill lacks them"
        )
    return [
        Draft("langgraph", [e for part in kept.values() for e in part], label, place=cursor.place)
        for kept in [*history.cleared, history.messages]
    ]


class _History:
    def __init__(self, seen: set[str], cursor: Cursor) -> None:
        self.seen, self.cursor = seen, cursor
        self.messages: _Entries = {}
        self.cleared: list[_Entries] = []
        self.summaries: _Entries = {}
        self.was_summarised = False
        self.before: State = {}

    def add(self, step: Step) -> None:
        state = step.messages
        unknown = [key for key in state if key not in self.messages and key not in self.summaries]
        new = {
            key: self._entries(state[key], number)
            for number, key in enumerate(unknown, len(self.messages) + 1)
        }
        if not self.before.keys() <= state.keys():
            self._follow_new_ids(state, new)
        if not self.before.keys() <= state.keys():
            self._follow_deletion(state, new)
        if not new:
            self._follow_edit(state)
        for key, entries in new.items():
            self.messages[key] = [e.carry() for e in entries] if key in self.seen else entries
            self.seen.add(key)
        replies = [entry for key in new for entry in self.messages[key] if entry.is_turn]
        if len(replies) == 1:
            (reply,) = replies
            if reply.call.timestamp is None:
                reply.call = replace(reply.call, timestamp=seconds(step.time))
            if step.summary_event or len(state) != len(self.messages):
                reply.request = Draft("langgraph", [*self._sent(step, new), reply])
        self.was_summarised |= bool(self.summaries or step.summary_event)
        self.before = state

    def _follow_new_ids(self, state: State, new: _Entries) -> None:
        """Messages that left the state and came back under other ids are the same messages.

        A DeltaChannel stores a message that was given as a string or a pair without an id, until
        its next snapshot.
        """
        gone: dict[tuple[int, ...], deque[str]] = defaultdict(deque)
        for key in self.before:
            if key not in state and key in self.messages:
                gone[_wordings(self.messages[key])].append(key)
        in_front = self._in_front_of_kept(state)
        renamed = {}
        for key in list(new):
            twins = gone[_wordings(new[key])]
            if twins and (key in in_front or not _id_of(self.before[twins[0]])):
                renamed[twins.popleft()] = key
                del new[key]
        if renamed:
            self.messages = {renamed.get(key, key): part for key, part in self.messages.items()}
            self.before = {renamed.get(key, key): fields for key, fields in self.before.items()}
            self.seen.difference_update(renamed)
            self.seen.update(renamed.values())

    def _in_front_of_kept(self, state: State) -> set[str]:
        keys = list(state)
        last_kept = max((at for at, key in enumerate(keys) if key in self.before), default=0)
        return set(keys[:last_kept])

    def _follow_deletion(self, state: State, new: _Entries) -> None:
        """Set aside the summaries among the new messages, or start again if all was cleared."""
        in_front = self._in_front_of_kept(state)
        summaries = [
            key
            for key, entries in new.items()
            if any(map(is_summary, entries))
            or (key in in_front and all(_may_be_a_summary(entry) for entry in entries))
        ]
        self.summaries |= {key: new.pop(key) for key in summaries}
        kept = {key: self.messages[key] for key in state if key in self.messages}
        kept_roles = {entry.role for entries in kept.values() for entry in entries}
        first_new = next((entry.role for entries in new.values() for entry in entries), None)
        if not summaries and kept_roles <= {"system"} and first_new in ("system", "user"):
            self.cleared.append(self.messages)
            self.messages = kept

    def _follow_edit(self, state: State) -> None:
        """A person may edit the newest message, such as a call that waits for approval."""
        last = next(reversed(self.before), "")
        if last in self.messages and last in state and state[last] != self.before[last]:
            edited = self._entries(state[last], len(self.messages))
            for entry, original in zip(edited, self.messages[last], strict=False):
                entry.call, entry.carried = original.call, original.carried
                entry.request = original.request
            self.messages[last] = edited

    def _sent(self, step: Step, new: _Entries) -> list[LogEntry]:
        """The history that the model saw for this step's reply."""
        keys = [key for key in self.before if key not in new]
        summary = []
        if event := step.summary_event:
            keys = keys[count(event.get("cutoff_index")) :]
            summary = self._entries(self.cursor.record(event["summary_message"], "a summary"), 1)
        parts = (self.messages.get(key) or self.summaries.get(key, []) for key in keys)
        return summary + [entry for part in parts for entry in part]

    def _entries(self, message: Record, number: int) -> list[LogEntry]:
        with self.cursor.at(f"message {number}"):
            if too_deep(message):
                raise self.cursor.error(f"a message {TOO_DEEP}")
            record = json.loads(json.dumps(message, default=as_json, skipkeys=True))
            return entries_of(record, self.cursor)


def _may_be_a_summary(entry: LogEntry) -> bool:
    return entry.role != "tool" and not entry.tool_calls and not entry.call.input_tokens


def _wordings(entries: list[LogEntry]) -> tuple[int, ...]:
    return tuple(entry.wording for entry in entries)


def _id_of(message: Record) -> str | None:
    key = langchain.fields_of(message).get("id")
    return key if isinstance(key, str) else None


def updated(state: State, write: Any) -> State:
    """What `add_messages` makes of a write, for a DeltaChannel, which stores only its writes."""
    if isinstance(write, dict) and (_OVERWRITE in write or write.get("type") == _OVERWRITE):
        return updated({}, write.get(_OVERWRITE, write.get("value")))
    state = dict(state)
    for message in _messages(write):
        key = _id_of(message)
        if key is None:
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
