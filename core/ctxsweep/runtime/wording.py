"""Counts and lists as they are written in messages."""

from collections.abc import Iterable


def counted(count: int, noun: str) -> str:
    """A count with its noun, such as "1 run" or "1,200 runs"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(names: Iterable[str]) -> str:
    """All of the names, such as "a, b and c"."""
    *others, last = list(names) or [""]
    return f"{', '.join(others)} and {last}" if others else last


def some_of(names: Iterable[str], most: int) -> str:
    """The first `most` names, and how many more there are, such as "a, b and 3 more"."""
    every = list(names)
    first = ", ".join(every[:most])
    return f"{first} and {len(every) - most:,} more" if len(every) > most else first
