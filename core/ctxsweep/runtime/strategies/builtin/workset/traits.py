"""What a message says of the work: what its calls are about, and the names in its lines."""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

from langchain_core.messages import BaseMessage, ToolCall

from ctxsweep.runtime.history.counters import CJK
from ctxsweep.runtime.history.messages import calls_of, leaves, role_of, text_of

_PIECE = 90
"""Characters, about, in which a long line is quoted."""
_LONGEST_SUBJECT = 200
"""Characters. A longer argument is something that the agent wrote, not what the call is about."""
_WORD = re.compile(rf"[^\W{CJK}]+(?:[./@-]+[^\W{CJK}]+)*")
_STRUCTURE = re.compile(r"[\d_./@]|[a-z][A-Z]")
_JOINT = re.compile(r"[./@]+")
_WORD_END = re.compile(rf"[^\w./@-]|[{CJK}]|$")
_LINE_NUMBER = re.compile(r"^(\d{1,7})(?:[\t→|]|[:-](?!\d))\s*")


class Snippet(NamedTuple):
    text: str
    names: tuple[str, ...]


class Text:
    """A text, read only as far as it is asked about."""

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def pieces(self) -> dict[str, Snippet]:
        """Its lines, by their text without a line number, which two reads may differ in."""
        parts = (part for line in _unnumbered(self.text) for part in _parted(line.strip()))
        pieces = (Snippet(part, _names_in(part)) for part in dict.fromkeys(parts))
        return {
            _LINE_NUMBER.sub("", piece.text): piece
            for piece in pieces
            if piece.names or any(map(str.isalpha, piece.text))
        }

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for piece in self.pieces.values() for name in piece.names))

    @cached_property
    def spelled(self) -> frozenset[str]:
        """The names, and the shorter ones inside them: `a/b.py` spells `b.py` too."""
        return frozenset(part for name in self.names for part in parts_of(name))


class Action:
    """One tool call."""

    def __init__(self, call: ToolCall) -> None:
        values = list(leaves(call["args"]))
        short = list(filter(_is_short, values))
        self.id = call["id"]
        self.key = (call["name"], str(sorted(call["args"].items()))) if values else None
        """Equal for calls that ask the same. One with no arguments may bring news each time."""
        self.heading = f"{call['name']}({', '.join(short)[:_LONGEST_SUBJECT]})"
        self.arguments = Text("\n".join(values))
        self.written = [value for value in values if not _is_short(value)]
        # A thing is known by the end of its path, since calls give paths from different folders.
        named = [name.rpartition("/")[2] for name in _names_in("\n".join(short))]
        self.subjects = tuple(dict.fromkeys(named or short[:1] or [call["name"]]))


class Traits:
    def __init__(self, message: BaseMessage) -> None:
        self.role = role_of(message)
        self.said = Text(text_of(message))
        self.steps = list(map(Action, calls_of(message)))
        self.answers: str | None = message.__dict__.get("tool_call_id")
        self.failed = message.__dict__.get("status") == "error"


@lru_cache(maxsize=2**13)
def parts_of(name: str) -> tuple[str, ...]:
    tails = [name[joint.end() :] for joint in _JOINT.finditer(name)]
    return (name, *tails, *_JOINT.split(name)) if tails else (name,)


def _is_short(argument: str) -> bool:
    return len(argument) <= _LONGEST_SUBJECT and "\n" not in argument


def _names_in(text: str) -> tuple[str, ...]:
    """The words that cannot be guessed: those with a digit, a joint or a capital inside."""
    words = dict.fromkeys(filter(_STRUCTURE.search, _WORD.findall(text)))
    return tuple([word for word in words if 3 < len(word) <= _LONGEST_SUBJECT])


def _unnumbered(text: str) -> list[str]:
    """The lines. Numbers that only count them are left out, since an edit outdates those."""
    lines = text.splitlines()
    marks = [_LINE_NUMBER.match(line.lstrip()) for line in lines]
    steps = sum(int(b[1]) == int(a[1]) + 1 for a, b in pairwise(marks) if a and b)
    if 2 * steps <= len(lines):
        return lines
    return [_LINE_NUMBER.sub("", line.lstrip()) for line in lines]


def _parted(line: str) -> Iterator[str]:
    """Parted after a comma if possible, and never inside a name."""
    start = 0
    while len(line) - start > _PIECE * 4 // 3:
        near, far = start + _PIECE // 2, start + _PIECE
        end = line.rfind(", ", near, far) + 1 or line.rfind(" ", near, far) + 1
        if not end and (word_end := _WORD_END.search(line, far)):
            end = word_end.end()
        yield line[start:end].strip()
        start = end
    yield line[start:].strip()
