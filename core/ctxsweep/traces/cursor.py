"""Where in a log the reading is, so that every warning and error can name the place."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from ctxsweep.errors import InputError, brief, printable
from ctxsweep.files import MAX_BYTES, decode
from ctxsweep.json_text import LastLineCutOff, json_values

Record = dict[str, Any]
Placed = list[tuple[str, Any]]
"""Values, each with its place in the file."""

_LISTED = 3
_KINDS = {dict: "an object", list: "a list", str: "text", bool: "true or false"}


class Cursor:
    def __init__(self, file: str, limit: int = MAX_BYTES) -> None:
        self.file = printable(file)
        self.limit = limit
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
        """The objects of a list, visited by their numbers."""
        for value in self.visit(self.number(self.items(values, f"`{unit}s`"), unit)):
            yield self.record(value, f"each {unit}")

    def parse(self, data: bytes) -> Placed:
        """The one JSON value, or the many, each placed by its line."""
        values: Placed = []
        try:
            for line, value in json_values(decode(data, self.where), self.where):
                values.append((self.inside(f"line {line}"), value))
        except LastLineCutOff as cut:
            place = self.inside(f"line {cut.line}")
            self.warn("the last line is cut off, and was left out", place=place)
            return values
        return values if len(values) > 1 else [(self.place, values[0][1])]

    @property
    def where(self) -> str:
        return f"{self.file}, {printable(self.place)}" if self.place else self.file

    def number(self, values: Iterable[Any], unit: str) -> Placed:
        """Places inside the current one, counted from 1."""
        return [(self.inside(f"{unit} {n}"), value) for n, value in enumerate(values, 1)]

    def inside(self, place: str) -> str:
        return f"{self.place}, {place}" if self.place else place

    def record(self, value: Any, what: str) -> Record:
        """`value`, which must be an object. Null is an empty one."""
        if value is not None and not isinstance(value, dict):
            raise self.error(f"{what} must be an object, not {kind_of(value)}")
        return value or {}

    def items(self, value: Any, what: str) -> list[Any]:
        """`value`, which must be a list. Null is an empty one."""
        if value is not None and not isinstance(value, list):
            raise self.error(f"{what} must be a list, not {kind_of(value)}")
        return value or []

    def error(self, cause: str, place: str | None = None) -> InputError:
        return InputError(self._say(self.place if place is None else place, cause))

    def warn(self, template: str, *details: object, place: str | None = None) -> None:
        """Warnings with the same template are alike, and a long run of them is folded."""
        text = template.format(*map(brief, details))
        alike = self._warnings.setdefault(template, [])
        alike.append((self.place if place is None else place, text))

    def warnings(self) -> list[str]:
        lines = []
        for alike in self._warnings.values():
            if len(alike) <= _LISTED:
                lines += [self._say(*warning) for warning in alike]
            else:
                rest = f"and {len(alike) - 1} more like it, the last at {alike[-1][0]}"
                lines.append(f"{self._say(*alike[0])} ({rest})")
        return lines

    def _say(self, place: str, text: str) -> str:
        return printable(f"{self.file}, {place}: {text}" if place else f"{self.file}: {text}")


def kind_of(value: Any) -> str:
    return "null" if value is None else _KINDS.get(type(value), "a number")
