"""Messages for the terminal, which the commands and `ctxsweep.evaluate` both write.

They go to standard error, so that standard output holds only results.
"""

import re
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ctxsweep.runtime.errors import mask_passwords

if TYPE_CHECKING:
    from ctxsweep.analysis.summary import Row

_SECONDS_BETWEEN_LINES = 5
_CLEAR_LINE = "\r\x1b[K"
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Text from a trace or a model must not steer the terminal."""
    return _CONTROL.sub(" ", text).encode(errors="replace").decode()


def say(text: str) -> None:
    print(printable(mask_passwords(text)), file=sys.stderr, flush=True)


def warn(text: str) -> None:
    say(f"warning: {text}")


@contextmanager
def status_line() -> Iterator[Callable[[str], None]]:
    """A function that shows progress: in place on a terminal, and elsewhere every few seconds."""
    is_terminal = sys.stderr.isatty()
    shown_at: float | None = None

    def show(text: str) -> None:
        nonlocal shown_at
        if is_terminal:
            print(_CLEAR_LINE + text, end="", file=sys.stderr, flush=True)
        elif shown_at is None or time.monotonic() - shown_at > _SECONDS_BETWEEN_LINES:
            say(text)
        else:
            return
        shown_at = time.monotonic()

    try:
        yield show
    finally:
        if is_terminal and shown_at is not None:
            print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)


def print_remarks(rows: Sequence["Row"]) -> None:
    from ctxsweep.analysis.summary import faults_by_series, notes_of

    for note in notes_of(rows):
        say(f"note: {note}")
    for series, faults in faults_by_series(rows).items():
        say(f"warning: {series}: {faults}. A lower cost is therefore not a real saving.")
