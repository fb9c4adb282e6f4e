"""Results go to standard output; progress and warnings go to standard error."""

import json
import re
import sys
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ctxsweep.runtime.errors import mask_passwords

if TYPE_CHECKING:
    from ctxsweep.analysis.results import Results
    from ctxsweep.analysis.summary import Row
    from ctxsweep.report.table import Column
    from ctxsweep.sweeps.runner import Progress

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Text from a trace or a model must not steer the terminal."""
    return _CONTROL.sub(" ", text).encode(errors="replace").decode()


def say(text: str) -> None:
    print(printable(mask_passwords(text)), file=sys.stderr, flush=True)


def warn(text: str) -> None:
    say(f"warning: {text}")


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]], left: int = 1) -> None:
    """The first `left` columns are text, and the rest are figures."""
    lines = [[printable(cell).replace("\n", " ") for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = zip(line, widths, strict=True)
        padded = [c.ljust(w) if n < left else c.rjust(w) for n, (c, w) in enumerate(cells)]
        print("  ".join(padded).rstrip())


def print_results(results: "Results", *, as_json: bool) -> None:
    from ctxsweep.report.headline import recorded_against_modelled
    from ctxsweep.report.table import DIFFERENCES, columns_of_differences, columns_of_rows

    if as_json:
        print_json(results.as_json())
    else:
        sweep, prices = results.sweep, ", ".join(results.prices) or "none known"
        title = " ".join(filter(None, ["sweep", sweep.id, sweep.name and f"({sweep.name})"]))
        title += f": {sweep.status}, {sweep.evidence}; means per run; prices: {prices}"
        print(printable(title))
        _print_columns(columns_of_rows(results.rows))
        if columns := columns_of_differences(results.rows):
            print(f"\n{DIFFERENCES}")
            _print_columns(columns)
        if sentence := recorded_against_modelled(results.runs):
            print(sentence)
    print_remarks(results.rows)


def print_remarks(rows: Sequence["Row"]) -> None:
    from ctxsweep.analysis.summary import faults_by_series, notes_of

    for note in notes_of(rows):
        say(f"note: {note}")
    for series, faults in faults_by_series(rows).items():
        say(f"warning: {series}: {faults}. Its lower cost is no saving.")


def _print_columns(columns: Sequence["Column"]) -> None:
    cells = zip(*(column.texts() for column in columns), strict=True)
    print_table([column.title for column in columns], list(cells))


class ProgressLine:
    """One line that is redrawn on a terminal, and a line every few seconds in a log."""

    def __init__(self) -> None:
        self._redraws = sys.stderr.isatty()
        self._shown_at = time.monotonic()
        self._said: set[str] = set()

    def show(self, progress: "Progress") -> None:
        for notice in [notice for notice in progress.notices if notice not in self._said]:
            self._said.add(notice)
            print("\r\x1b[K" * self._redraws, end="", file=sys.stderr)
            say(notice)
        left = progress.seconds_left
        text = f"{progress.finished:,}/{progress.total:,} runs"
        text += f", {progress.reused:,} reused" if progress.reused else ""
        text += f", {progress.spent}" if progress.spent else ""
        text += f", about {left:.0f} s left" if left else ""
        if self._redraws:
            print(f"\r{text}\x1b[K", end="", file=sys.stderr, flush=True)
        elif progress.finished == progress.total or time.monotonic() - self._shown_at > 5:
            self._shown_at = time.monotonic()
            say(text)

    def end(self) -> None:
        if self._redraws:
            print(file=sys.stderr)
