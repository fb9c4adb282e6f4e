"""The candidates for a note: bounded in number, and the same however often they were asked for."""

from bisect import bisect_right
from collections.abc import Sequence, Set
from dataclasses import dataclass

from langchain_core.messages import BaseMessage, ToolCall

from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.history.messages import calls_of, is_note, leaves, role_of, text_of
from ctxsweep.runtime.strategies.builtin.ledger.excerpts import (
    Excerpt,
    Name,
    Quarry,
    name_in,
    quotable_values,
)
from ctxsweep.runtime.strategies.builtin.ledger.remarks import AGENT, USER, Remarks
from ctxsweep.runtime.strategies.builtin.ledger.scan import distinct_values

_TOKENS_PER_VALUE = 10
_TOKENS_PER_REMARK = 40
_MOST_REMARKS = 500
_EXCERPTS_PER_VALUE = 6
_LONGEST_SUBJECT = 60
_LONGEST_SUBJECTS = 30
_USE_POWER = 0.6
_AGE_POWER = 0.7
_CROWD_POWER = 0.25
_SUBJECT_POWER = 0.25


@dataclass(slots=True)
class Sightings:
    crowd: int
    """The fewest values that it has shared a message with."""
    turn: int
    subject: str
    """What the latest call that brought it up was about: a path, say."""
    unread: list[Quarry]
    """The texts that have held it since `excerpts` and `name` were brought up to date."""
    excerpts: Sequence[Excerpt] = ()
    """The latest comes last."""
    name: Name | None = None

    def catch_up(self, value: str) -> None:
        newest: dict[str, Excerpt] = {}
        name = None
        while self.unread and (len(newest) < _EXCERPTS_PER_VALUE or name is None):
            excerpt = self.unread.pop().densest(value)
            newest.setdefault(excerpt.line, excerpt)
            name = name or name_in(excerpt, value)
        earlier = [excerpt for excerpt in self.excerpts if excerpt.line not in newest]
        self.excerpts = [*earlier, *reversed(newest.values())][-_EXCERPTS_PER_VALUE:]
        self.name, self.unread = name or self.name, []


class Candidates:
    def __init__(self, max_tokens: int, spent: Set[int]) -> None:
        """`spent` are the positions of messages to pass over."""
        self._spent = spent
        self.turn = self.tokens_read = 0
        self.task_id: str | None = None
        self.values: dict[str, Sightings] = {}
        self.remarks = Remarks(min(max_tokens // _TOKENS_PER_REMARK + 1, _MOST_REMARKS))
        self._capacity = max_tokens // _TOKENS_PER_VALUE + 1
        self._characters_read = 0
        self._places: list[int] = []
        """Where each message after the system prompt starts, in the text that was read."""
        self._uses: dict[str, int] = {}
        self._withdrawn_in: set[str | None] = set()
        """Without these messages, a new index would not know what the user took back."""
        self._subject_turns: dict[str, int] = {}
        self._open_calls: dict[str | None, tuple[str, str]] = {}

    def catch_up(self, history: History) -> None:
        for index in range(history.system_count + len(self._places), len(history)):
            self._places.append(self._characters_read)
            if index in self._spent:
                self.turn += role_of(history[index]) == "assistant"
                continue
            if index == history.task_index:
                self.task_id = history[index].id
            self._read_message(history[index])
            self.tokens_read += history.tokens(index, index + 1)
            if len(self.values) > 1.25 * self._capacity:
                weights = self.weights()
                best = sorted(weights, key=weights.__getitem__)[-self._capacity :]
                self.values = {value: self.values[value] for value in best}

    def drawn_on(self, history: History) -> set[int]:
        """The messages that any candidate would be quoted from, and the calls that head them."""
        sightings = list(map(self.sightings, self.values))
        places = {excerpt.place for seen in sightings for excerpt in seen.excerpts}
        places.update([seen.name.position[0] for seen in sightings if seen.name])
        quoted = {history.system_count + bisect_right(self._places, at) - 1 for at in places}
        said = {remark.message_id for remark in self.remarks.kept.values()} | self._withdrawn_in
        calls = {history.block_at(index).start for index in quoted}
        return (
            quoted | calls | {index for index in map(history.index_of, said) if index is not None}
        )

    def sightings(self, value: str) -> Sightings:
        seen = self.values[value]
        if seen.unread:
            seen.catch_up(value)
        return seen

    def weights(self) -> dict[str, float]:
        """How likely each value is to be needed again, in no particular unit."""
        now, subject_turns, uses = self.turn + 2, self._subject_turns, self._uses
        return {
            value: ((1 + uses[value]) ** _USE_POWER if value in uses else 1)
            / (now - seen.turn) ** _AGE_POWER
            / seen.crowd**_CROWD_POWER
            / (now - subject_turns.get(seen.subject, seen.turn)) ** _SUBJECT_POWER
            for value, seen in self.values.items()
        }

    def _read_message(self, message: BaseMessage) -> None:
        role, text = role_of(message), text_of(message)
        if is_note(message):
            self._read(text, "earlier notes")
        elif role == "tool":
            call_id = message.__dict__.get("tool_call_id")
            self._read(text, *self._open_calls.get(call_id, ("a tool", "")))
        elif role == "assistant":
            self.turn, self._open_calls = self.turn + 1, {}
            self.remarks.add(AGENT, text, message.id, self.turn)
            self._read(text, "your replies")
            for call in calls_of(message):
                self._read_call(call)
        elif role == "user":
            for revised in self.remarks.add(USER, text, message.id, self.turn):
                # A value that may have been withdrawn is only quoted with what came after it.
                for value in distinct_values(revised.text):
                    if value not in self._uses and value in self.values:
                        del self.values[value]
                        self._withdrawn_in.add(revised.message_id)
            self._read(text, "the user's messages")
        else:
            self._read(text, "system messages")

    def _read_call(self, call: ToolCall) -> None:
        subject = _subject_of(call)
        source = f"{call['name']}({subject})" if subject else call["name"]
        self._open_calls[call["id"]] = (source, subject)
        if subject:
            self._subject_turns[subject] = self.turn
        for value in self._read("\n".join(leaves(call["args"])), source, subject):
            self._uses[value] = self._uses.get(value, 0) + 1

    def _read(self, text: str, source: str, subject: str = "") -> Sequence[str]:
        """Note the values of a text, and return them."""
        place, values = self._characters_read, quotable_values(text)
        self._characters_read += len(text) + 1
        if not values:
            return values
        quarry = Quarry(text, values, source, place)
        crowd, known, turn = len(values), self.values, self.turn
        for value in values:
            if (seen := known.get(value)) is None:
                known[value] = Sightings(crowd, turn, subject * (subject != value), [quarry])
                continue
            seen.turn = turn
            if crowd < seen.crowd:
                seen.crowd = crowd
            if subject and subject != value:
                seen.subject = subject
            seen.unread.append(quarry)
        return values


def _subject_of(call: ToolCall) -> str:
    """The first arguments, as far as they are short text."""
    subject = ""
    for argument in call["args"].values():
        if isinstance(argument, str) and argument and "\n" not in argument:
            longer = f"{subject}, {argument}" if subject else argument
            if len(longer) > (_LONGEST_SUBJECTS if subject else _LONGEST_SUBJECT):
                break
            subject = longer
    return subject
