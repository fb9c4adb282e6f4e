"""The texts that a cut chooses from, each with its age and the tool call that it belongs to."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from langchain_core.messages import ToolCall

from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.history.messages import calls_of, leaves, role_of, text_of
from ctxsweep.runtime.strategies.essentials import call_key
from ctxsweep.runtime.strategies.notes.text import Text, parsed, values_in

_LONGEST_SUBJECT = 200
"""Characters. A longer argument is something that the agent wrote, not what the call is about."""
_PATH = re.compile(r"(?!\w+://)(?:/.*/|\S*[/\\])?([\w.-]*\.[A-Za-z]\w{0,9})")
_AGES_PER_BUDGET = 32
_ACTIVITY_LIFETIME = 8
_LEAST_REWRITTEN = 0.7
"""A write replaces a read of the same thing if it is at least this share of its length."""


class Call:
    """What a tool call is about, and what it writes. No tool is known by its name."""

    def __init__(self, call: ToolCall) -> None:
        arguments = list(leaves(call["args"]))
        short = list(filter(_is_short, arguments))
        self.key = call_key(call)
        self.heading = f"{call['name']}({', '.join(short)[:_LONGEST_SUBJECT]})"
        self.arguments = parsed("\n".join(arguments))
        self.written = [argument for argument in arguments if not _is_short(argument)]
        # A file is known by the end of its path, since calls give paths from different folders.
        named = [value.rpartition("/")[2] for value in values_in("\n".join(short))]
        self.subjects = tuple(dict.fromkeys(named or short[:1] or [call["name"]]))
        files = [path[1] for path in map(_PATH.fullmatch, short) if path]
        self.is_on_a_file = bool(files)
        self.target = next(iter(files or [one for one in short if one in named]), None)
        """The file or the id that one of its arguments is, if any."""


@dataclass(slots=True, eq=False)
class Source:
    """A message's text, or the arguments of one of its calls."""

    index: int
    role: str
    """The message's role, or `call` for arguments."""
    text: Text
    call: Call | None
    """The call that it is, or answers."""
    age: float
    """From 1 up. It grows with the tokens that came after, since those bring the next cut."""
    failed: bool = False
    activity: float = 0
    """How often and how lately calls have named its call's subject. One call just now gives 1."""

    @property
    def subject(self) -> str:
        return self.call.subjects[0] if self.call else f"{self.role} messages"


def read_sources(history: History, indices: Iterable[int], budget: int) -> list[Source]:
    """The sources in these messages, in order. Each result's call must be among them."""
    sources: list[Source] = []
    calls: dict[str | None, Call] = {}
    activity: dict[str, float] = defaultdict(float)
    for index in sorted(indices):
        message = history[index]
        age = 1 + history.tokens(index + 1) * _AGES_PER_BUDGET / budget
        answered = calls.get(message.__dict__.get("tool_call_id", ""))
        failed = message.__dict__.get("status") == "error"
        text = parsed(text_of(message))
        sources.append(Source(index, role_of(message), text, answered, age, failed))
        for tool_call in calls_of(message):
            call = calls[tool_call["id"]] = Call(tool_call)
            sources.append(Source(index, "call", call.arguments, call, age))
            for subject in call.subjects:
                activity[subject] += math.exp(-age / _ACTIVITY_LIFETIME)
    for source in sources:
        if source.call:
            source.activity = max(activity[subject] for subject in source.call.subjects)
    return list(_not_superseded(reversed(sources)))[::-1]


def _not_superseded(newest_first: Iterable[Source]) -> Iterator[Source]:
    """The sources without the reads of a file or record that was read again, or written over."""
    asked: set[str] = set()
    written: dict[tuple[str, ...], int] = defaultdict(int)
    for source in newest_first:
        call, text = source.call, source.text.text
        if call and source.role == "call":
            # An edit has two texts, the old and the new. A write has one.
            # Both it and the read must be in lines: a remark on a record does not replace that.
            if len(call.written) == 1 and "\n" in call.written[0]:
                written[call.subjects] = max(written[call.subjects], len(call.written[0]))
        elif call:
            is_read = not call.written and "\n" in text
            is_rewritten = written[call.subjects] > _LEAST_REWRITTEN * len(text)
            is_stale = call.key in asked or (is_read and is_rewritten)
            # A call with no target, such as one for the next page, may bring something else.
            if call.key and call.target and not source.failed:
                asked.add(call.key)
            if is_stale:
                continue
        yield source


def _is_short(argument: str) -> bool:
    return len(argument) <= _LONGEST_SUBJECT and "\n" not in argument
