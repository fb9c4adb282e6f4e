"""The current place in a log, so that every warning and error can name it."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ctxsweep.logs.files import MAX_BYTES
from ctxsweep.logs.json_text import LastLineCutOff, json_values
from ctxsweep.runtime.errors import InputError, brief, printable

Record = dict[str, Any]
Placed = Iterable[tuple[str, Any]]
"""Values, each with its place in the file."""

_LISTED = 3
_KINDS = {dict: "an object", list: "a list", str: "text", bool: "true or false"}


class Cursor:
    """The position in one log that is being read, with the warnings collected so far."""

    def __init__(
        self, file: str, name: str, limit: int = MAX_BYTES, sample: int | None = None
    ) -> None:
        self.file = printable(file)
        self.name = printable(name)
        """What its traces are called."""
        self.limit = limit
        self.sample = sample
        """How many conversations are wanted. A database need not read the others."""
        self.pool: dict[Hashable, Any] = {}
        """One copy of each message that the file repeats."""
        self._counts = Counter[str]()
        self._losses: set[str] = set()
        self.place = ""
        self._warnings: dict[str, list[tuple[str, str]]] = {}

    def visit(self, items: Placed) -> Iterator[Any]:
        outer = self.place
        for self.place, value in items:
            yield value
        self.place = outer

    @contextmanager
    def at(self, place: str) -> Iterator[None]:
        outer, self.place = self.place, self.inside(place)
        yield
        self.place = outer

    def each(self, values: Any, unit: str) -> Iterator[Record]:
        """Visit the objects of a list, numbering their places."""
        for value in self.visit(self.number(self.items(values, f"`{unit}s`"), unit)):
            yield self.record(value, f"each {unit}")

    def parse(self, source: Path | bytes) -> Iterator[tuple[str, Any]]:
        """Parse a JSON value or JSON Lines, giving each value with its place."""
        outer = self.place
        lines = self._lines(source, outer)
        head = list(islice(lines, 2))
        return chain(head, lines) if len(head) > 1 else iter([(outer, head[0][1])])

    def _lines(self, source: Path | bytes, outer: str) -> Iterator[tuple[str, Any]]:
        before = f"{outer}, " if outer else ""
        try:
            for line, value in json_values(source, self.where, self.limit):
                yield f"{before}line {line}", value
        except LastLineCutOff as cut:
            self.warn_of_lost_call(
                "the last line is cut off, and was left out", place=f"{before}line {cut.line}"
            )

    @property
    def where(self) -> str:
        return f"{self.file}, {printable(self.place)}" if self.place else self.file

    def number(self, values: Iterable[Any], unit: str) -> Placed:
        """Pair values with places inside the current one, counted from 1."""
        prefix = self.inside(unit)
        return ((f"{prefix} {n}", value) for n, value in enumerate(values, 1))

    def inside(self, place: str) -> str:
        return f"{self.place}, {place}" if self.place else place

    def record(self, value: Any, what: str) -> Record:
        """Check that a value is an object. Null counts as an empty one."""
        if value is not None and not isinstance(value, dict):
            raise self.error(f"{what} must be an object, not {kind_of(value)}")
        return value or {}

    def items(self, value: Any, what: str) -> list[Any]:
        """Check that a value is a list. Null counts as an empty one."""
        if value is not None and not isinstance(value, list):
            raise self.error(f"{what} must be a list, not {kind_of(value)}")
        return value or []

    def error(self, cause: str, place: str | None = None) -> InputError:
        return InputError(self._say(self.place if place is None else place, cause))

    def warn(self, template: str, *details: object, place: str | None = None) -> None:
        """Add a warning. Many with the same template are later shown as one line."""
        alike = self._warnings.setdefault(template, [])
        self._counts[template] += 1
        del alike[_LISTED:]
        text = template.format(*map(brief, details)) if details else template
        alike.append((self.place if place is None else place, text))

    def warn_of_lost_call(self, template: str, *details: object, place: str | None = None) -> None:
        """Warn that a model call or a tool call is missing from the traces. `--strict` fails."""
        self._losses.add(template)
        self.warn(template, *details, place=place)

    def warnings(self, *others: "Cursor", losses_only: bool = False) -> list[str]:
        """This file's warnings and those of `others`. Many of one kind become one line."""
        lines, cursors = [], [self, *others]
        templates = [t for c in cursors for t in c._warnings if t in c._losses or not losses_only]
        for template in dict.fromkeys(templates):
            alike = [(c, *warning) for c in cursors for warning in c._warnings.get(template, [])]
            said = [cursor._say(place, text) for cursor, place, text in alike]
            if len(alike) > _LISTED:
                more, (last, place, _) = sum(c._counts[template] for c in cursors) - 1, alike[-1]
                file = "" if last is alike[0][0] else last.name
                at = ", ".join(filter(None, [file, place]))
                said = [printable(f"{said[0]} (and {more} more like it, the last at {at})")]
            lines += said
        return lines

    def _say(self, place: str, text: str) -> str:
        return printable(f"{self.file}, {place}: {text}" if place else f"{self.file}: {text}")


def kind_of(value: Any) -> str:
    return "null" if value is None else _KINDS.get(type(value), "a number")
