"""Splits a text into the lines that a note can quote, and finds the values in them.

A value is a word that cannot be guessed, such as an id, a path, a date or a symbol.
"""

import re
import string
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from ctxsweep.runtime.history.counters import CJK
from ctxsweep.runtime.strategies.terms import SENTENCE_END

_LONGEST_LINE = 160
"""Characters. Of a longer line, only excerpts around its values are quoted."""
_LONGEST_EXCERPT, _CONTEXT = 120, 20
_LONGEST_VALUE = 200
"""Anything longer is encoded data."""
_LONGEST_SENTENCE = 400
_MOST_CACHED_CHARACTERS = 4_000_000

_IN_VALUES = (string.ascii_letters + string.digits + "_./@-").encode()
_BLANKS = bytes(byte if byte in _IN_VALUES else ord(" ") for byte in range(256))
# A pattern that opens with a literal is tried once a word, and not once a character.
_VALUE = re.compile(
    r"""
    [ ] (?=[^ ][^ ][^ ][^ ]) (?![a-z]++[ ])     # Short and plain words leave at once.
    [./@-]*+
    (?= [A-Za-z-]*+ [_./@-]*+ [A-Za-z0-9]       # It has a digit or an inner mark,
      | [A-Za-z-]*? [a-z][A-Z] )                # or is in camel case.
    ( [^ ]{3,} [A-Za-z0-9] )
    """,
    re.VERBOSE,
)
_LINE_NUMBER = re.compile(r"^\s*\d{1,7}(?:[\t→|]|[:-](?!\d))")
_LETTER = re.compile(r"[^\W\d_]")
_LABEL = re.compile(r"""([^\W\d]\w*)["']?(?::\s|:|=)["'$]?(-?)$""")
_WORD = re.compile(rf"[{CJK}]|\b[^\W\d_{CJK}]{{2,}}\b")


class Line(NamedTuple):
    """A line, or an excerpt of a long one, exactly as it was written."""

    text: str
    values: tuple[str, ...]
    number: int


class Text:
    """A text, which is parsed only as far as it is asked about. Get one from `parsed`."""

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def lines(self) -> dict[str, Line]:
        """By their text without line number or indentation, in which two reads may differ."""
        lines: dict[str, Line] = {}
        for whole in self.text.splitlines():
            parts = _excerpts(whole) if len(whole) > _LONGEST_LINE else [(whole, values_in(whole))]
            for text, values in parts:
                key = _LINE_NUMBER.sub("", text, count=1).strip()
                if key not in lines and (values or _LETTER.search(key)):
                    lines[key] = Line(text.rstrip(), values, len(lines))
        return lines

    @cached_property
    def values(self) -> dict[str, str]:
        """Each value, and the key of the shortest line that holds it."""
        longest_first = sorted(self.lines.items(), key=lambda item: -len(item[1].text))
        return {value: key for key, line in longest_first for value in line.values}

    @cached_property
    def sentences(self) -> dict[str, frozenset[str]]:
        """Each sentence of two or more words, and its words."""
        sentences = (
            sentence.strip()
            for line in self.text.splitlines()
            for sentence in (SENTENCE_END.split(line) if len(line) > _LONGEST_LINE else [line])
            if len(sentence) <= _LONGEST_SENTENCE
        )
        words = {sentence: frozenset(_WORD.findall(sentence.lower())) for sentence in sentences}
        return {sentence: own for sentence, own in words.items() if len(own) > 1}


class _Cache:
    """Parsed texts, shared by all cuts, conversations and configurations of this process."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._texts: dict[str, Text] = {}
        self._characters = 0

    def __call__(self, text: str) -> Text:
        if (known := self._texts.get(text)) is None:
            if self._characters > _MOST_CACHED_CHARACTERS:
                self.clear()
            known = self._texts[text] = Text(text)
            self._characters += len(text) + _LONGEST_LINE
        return known


parsed = _Cache()


def values_in(text: str) -> tuple[str, ...]:
    """The distinct values, in order."""
    return tuple(dict.fromkeys(_VALUE.findall(_spaced(text))))


def short_form(value: str, line: str) -> str | None:
    """A value without its line. A figure means nothing alone, so it needs a label: `price=12`."""
    if _LETTER.search(value):
        return value
    label = _LABEL.search(line, 0, line.index(value))
    return f"{label[1]}={label[2]}{value}" if label else None


def _excerpts(line: str) -> Iterator[tuple[str, tuple[str, ...]]]:
    """The stretches of a long line around its values. The names of JSON fields are no values."""
    values: dict[str, None] = {}
    first = last = 0
    for match in _VALUE.finditer(_spaced(line)):
        value, start, end = match[1], match.start(1) - 1, match.end(1) - 1
        if len(value) > _LONGEST_VALUE or line.startswith('":', end):
            continue
        start, end = max(start - _CONTEXT, 0), end + _CONTEXT
        if values and (start > last or end - first > _LONGEST_EXCERPT):
            yield _excerpt(line, first, last), tuple(values)
            values = {}
        first, last = first if values else start, end
        values[value] = None
    if values:
        yield _excerpt(line, first, last), tuple(values)


def _excerpt(line: str, start: int, end: int) -> str:
    before, after = "…" if start else "", "…" if end < len(line) else ""
    return before + line[start:end] + after


def _spaced(text: str) -> str:
    """The text between two spaces, with a space for each character that no value can hold."""
    return f" {text} ".encode("ascii", "replace").translate(_BLANKS).decode()
