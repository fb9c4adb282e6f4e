"""The pieces of a line that a note can quote."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from ctxsweep.runtime.strategies.builtin.ledger.scan import distinct_values, placed_values

_WHOLE_LINE = 70
_LONGEST_EXCERPT = 120
_LONGEST_VALUE = 200
"""Anything longer is encoded data."""
_RECORD = 200
"""In a line this long, a quoted name before a colon is a field of a record, and not its content."""
_NAME_WORTH = 0.5
_NAME_WORTH_IN_RECORD = 0.7
"""A scrap of a record says little more than the value itself."""
_CONTEXT = 20
_SLACK = 10
_LETTER = re.compile("[A-Za-z]")
_LABEL = re.compile(r"""([^\W\d]\w*)["']?(?::\s|:|=)["'$]?(-?)$""")


@dataclass(slots=True, eq=False)
class Excerpt:
    source: str
    """The call or the speaker that it came from."""
    place: int
    """Where the line starts in the text of the whole history."""
    line: str
    start: int
    end: int
    values: tuple[str, ...]
    size: int = field(init=False)

    def __post_init__(self) -> None:
        self.size = self.end - self.start + 1


@dataclass(slots=True, eq=False)
class Name:
    """A value on its own, for when there is no room for its line."""

    source: str
    position: tuple[int, int]
    value: str
    text: str
    worth: float
    """Against that of the value in its line."""
    size: int = field(init=False)

    def __post_init__(self) -> None:
        self.size = len(self.text) + 1


def name_in(excerpt: Excerpt, value: str) -> Name | None:
    """A figure means nothing alone, so it is named with its label or not at all."""
    start = excerpt.line.index(value, excerpt.start)
    text = value
    if not _LETTER.search(value):
        label = _LABEL.search(excerpt.line, excerpt.start, start)
        if not label:
            return None
        text = f"{label[1]}={label[2]}{value}"
    worth = _NAME_WORTH_IN_RECORD if len(excerpt.line) > _RECORD else _NAME_WORTH
    return Name(excerpt.source, (excerpt.place, start), value, text, worth)


class Quarry:
    """One text to quote from. Most of its values are not wanted, so excerpts are cut on demand."""

    __slots__ = ("_least", "_place", "_shared", "_source", "_text")

    def __init__(self, text: str, values: Sequence[str], source: str, place: int) -> None:
        self._text, self._source, self._place = text, source, place
        self._least = min(map(len, values)) + 1
        """The characters that one more value takes on a line."""
        self._shared: dict[int, list[Excerpt]] | None = None
        """By where it starts, the excerpts of each line that another value may ask for."""

    def densest(self, value: str) -> Excerpt:
        """The excerpt with this value that holds the most values for its size; then the first."""
        text, lines = self._text, []
        at = text.find(value)
        while at >= 0:
            start, stop = text.rfind("\n", 0, at) + 1, text.find("\n", at)
            stop = len(text) if stop < 0 else stop
            at = text.find(value, stop)
            lines.append((stop - start, start))
        # The shortest first: most others can then be passed over by what they could hold at all.
        best, most, earliest = None, 0.0, 0
        for length, start in sorted(lines):
            could_hold = 1 + (length - len(value)) // self._least
            if length <= _WHOLE_LINE and could_hold / (length + 1) < most:
                continue
            for excerpt in self._of_line(start, start + length):
                density = len(excerpt.values) / excerpt.size
                if (density, -start) > (most, -earliest) and value in excerpt.values:
                    best, most, earliest = excerpt, density, start
        assert best
        return best

    def _of_line(self, start: int, stop: int) -> list[Excerpt]:
        if self._shared and start in self._shared:
            return self._shared[start]
        line, place = self._text[start:stop], self._place + start
        if len(line) > _WHOLE_LINE:
            excerpts = list(_stretches(line, self._source, place))
        else:
            excerpts = [Excerpt(self._source, place, line, 0, len(line), distinct_values(line))]
            if len(excerpts[0].values) == 1:
                return excerpts
        self._shared = self._shared or {}
        return self._shared.setdefault(start, excerpts)


def quotable_values(text: str) -> Sequence[str]:
    """The distinct values, but for encoded data and the names of a record's fields."""
    found = dict.fromkeys(_outside_fields(text)) if '":' in text else distinct_values(text)
    return [value for value in found if len(value) <= _LONGEST_VALUE]


def _outside_fields(text: str) -> Iterator[str]:
    lines = text.split("\n")
    for are_records, group in groupby(lines, lambda line: len(line) > _RECORD and '":' in line):
        if are_records:
            yield from (value for line in group for value, _, _ in _quotable(line))
        else:
            yield from distinct_values(" ".join(group))


def _quotable(line: str) -> Iterator[tuple[str, int, int]]:
    """Each value, and the bounds of its context."""
    for value, at in placed_values(line):
        start, end = max(at - _CONTEXT, 0), at + len(value) + _CONTEXT
        is_field = len(line) > _RECORD and f'{value}":' in line[start:end]
        if not is_field and len(value) <= _LONGEST_VALUE:
            yield value, start, end


def _stretches(line: str, source: str, place: int) -> Iterator[Excerpt]:
    """Those around the values of a long line."""
    values: dict[str, None] = {}
    first = last = 0
    for value, start, end in _quotable(line):
        if values and (start > last or end - first > _LONGEST_EXCERPT):
            yield Excerpt(source, place, line, *_whole_words(line, first, last), tuple(values))
            values = {}
        first, last = first if values else start, end
        values[value] = None
    if values:
        yield Excerpt(source, place, line, *_whole_words(line, first, last), tuple(values))


def _whole_words(line: str, start: int, end: int) -> tuple[int, int]:
    """Widen a stretch a little, so that it leaves no half of a word or scrap of the line."""
    lowest, highest = start - _SLACK, end + _SLACK
    while start > max(lowest, 0) and line[start - 1 : start + 1].isalnum():
        start -= 1
    while end < min(highest, len(line)) and line[end - 1 : end + 1].isalnum():
        end += 1
    return (0 if lowest <= 0 else start), (len(line) if highest >= len(line) else end)


def quote(excerpts: list[Excerpt]) -> str:
    """Excerpts of one line, in order, with a mark wherever some of it is left out."""
    line, text, reached = excerpts[0].line, "", 0
    for excerpt in excerpts:
        text += "…" * (excerpt.start > reached) + line[max(excerpt.start, reached) : excerpt.end]
        reached = max(reached, excerpt.end)
    return text + "…" * (reached < len(line))
