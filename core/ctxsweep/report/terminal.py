"""Messages for the terminal, which the commands and `ctxsweep.evaluate` both write.

They go to standard error, so that standard output holds only results.
"""

import re
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ctxsweep.runtime.errors import mask_passwords

if TYPE_CHECKING:
    from ctxsweep.analysis.summary import Row

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Text from a trace or a model must not steer the terminal."""
    return _CONTROL.sub(" ", text).encode(errors="replace").decode()


def say(text: str) -> None:
    print(printable(mask_passwords(text)), file=sys.stderr, flush=True)


def warn(text: str) -> None:
    say(f"warning: {text}")


def print_remarks(rows: Sequence["Row"]) -> None:
    from ctxsweep.analysis.summary import faults_by_series, notes_of

    for note in notes_of(rows):
        say(f"note: {note}")
    for series, faults in faults_by_series(rows).items():
        say(f"warning: {series}: {faults}. Its lower cost is no saving.")
