"""The four kinds of log format. Each says how it is recognised, and how it is read."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from ctxsweep.traces.cursor import Cursor, Placed, Record
from ctxsweep.traces.draft import Draft, LogEntry


@dataclass(frozen=True)
class FileFormat:
    """A file that is no JSON, known by its first bytes."""

    name: str
    magic: bytes
    read: Callable[[Path | bytes, Cursor], list[Draft]]


@dataclass(frozen=True)
class EventFormat:
    """Lines or items of which only some are messages, known by any one of them."""

    name: str
    recognises: Callable[[Record], bool]
    read: Callable[[Placed, Cursor], list[Draft]]


@dataclass(frozen=True)
class DocumentFormat:
    """One object that holds whole conversations."""

    name: str
    recognises: Callable[[Record], bool]
    read: Callable[[Record, Cursor], list[Draft]]


@dataclass(frozen=True)
class MessageFormat:
    """A way to word a message, wherever a list of them stands."""

    name: str
    recognises: Callable[[Record], bool]
    read: Callable[[Record, Cursor], list[LogEntry]]
    joins: bool = False
    """Whether one reply may come as several items."""


_Kind = TypeVar("_Kind")


def formats_of(kind: type[_Kind]) -> list[_Kind]:
    from ctxsweep.traces.formats.known import FORMATS  # Formats hold one another's messages.

    return [form for form in FORMATS if isinstance(form, kind)]
