"""Runs a sweep or a search while the user waits in a terminal, a script or a notebook."""

import signal
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import rich.progress
from rich.console import Console

from ctxsweep.analysis.advice.search import Search
from ctxsweep.analysis.advice.stored import run_search, stored_range
from ctxsweep.analysis.floor import Floor
from ctxsweep.analysis.results import Results
from ctxsweep.report.advice_report import AdviceReport
from ctxsweep.report.terminal import say
from ctxsweep.runtime.errors import InputError
from ctxsweep.sweeps.runner import Progress, Runner
from ctxsweep.sweeps.store.database import Store
from ctxsweep.sweeps.store.sweeps import Sweep, delete_sweep
from ctxsweep.sweeps.workers import stop_workers

_SECONDS_BETWEEN_LINES = 5


class ProgressDisplay:
    """A progress bar on a terminal, and a line every few seconds anywhere else."""

    def __init__(self) -> None:
        self._bar: rich.progress.Progress | None = None
        self._shown_at = time.monotonic()
        self._said: set[str] = set()

    def show(self, progress: Progress) -> None:
        for notice in progress.notices:
            if notice not in self._said:
                self._said.add(notice)
                say(notice)
        self.show_share(progress.finished / max(progress.total, 1), _in_words(progress))

    def show_share(self, share: float, text: str) -> None:
        """Show how much of the work is done, from 0 to 1."""
        is_due = time.monotonic() - self._shown_at > _SECONDS_BETWEEN_LINES
        if sys.stderr.isatty():
            bar = self._bar = self._bar or _started_bar()
            bar.update(bar.task_ids[0], description=text, completed=share, total=1, refresh=True)
        elif is_due or share == 1:
            self._shown_at = time.monotonic()
            say(text)

    def end(self) -> None:
        """Leave the bar as it stands. The next `show` starts a new one."""
        if self._bar:
            self._bar.stop()
            self._bar = None


def _started_bar() -> rich.progress.Progress:
    """A new bar. Rich prints other output above it, and that output must stay plain text."""
    console = Console(file=sys.stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)
    columns = (
        rich.progress.BarColumn(),
        rich.progress.TextColumn("{task.description}", markup=False),
    )
    bar = rich.progress.Progress(*columns, console=console, auto_refresh=False)
    bar.add_task("")
    bar.start()
    return bar


def _in_words(progress: Progress) -> str:
    parts = [f"{progress.finished:,}/{progress.total:,} runs"]
    if progress.reused:
        parts.append(f"{progress.reused:,} reused")
    if progress.spent:
        parts.append(progress.spent)
    if progress.seconds_left:
        parts.append(f"about {progress.seconds_left:.0f} s left")
    return ", ".join(parts)


def run_in_foreground(runner: Runner, workers: int | None, scheduler: str | None = None) -> Sweep:
    """Run a sweep while showing its progress. Ctrl-C stops it and keeps what has finished."""
    display, plan = ProgressDisplay(), runner.plan
    say(f"sweep {runner.sweep.id}: {plan.size:,} {plan.kind.evidence} runs")
    try:
        with _stopping_on_signals(runner):
            return runner.run(workers=workers, scheduler=scheduler, on_progress=display.show)
    except InputError:
        # Only a first run finds out that make_agent is wrong, and bad input stores nothing.
        if plan.kind.tasks and not runner.progress.finished:
            delete_sweep(runner.store, runner.sweep.id)
        raise
    finally:
        display.end()
        stop_workers()


def search_in_foreground(
    store: Store,
    results: Results,
    floors: Sequence[Floor],
    workers: int | None,
    display: ProgressDisplay,
    start: float = 0.0,
) -> None:
    """`run_search` on one progress bar, of which `start` is done. It says each new answer."""
    search, last_said = Search(results, stored_range(store, results), floors), ""

    def show(share: float) -> None:
        nonlocal last_said
        if search.step is None:
            return
        done, found = start + (1 - start) * share, search.recommendation
        display.show_share(done, f"{done:.0%} {search.step.title}")
        if found and found.has_alternatives:
            report = AdviceReport(results, found, provisional=True)
            if report.headline != last_said:
                say(" ".join(report.answer))
                last_said = report.headline

    run_search(store, search, workers, show)
    if sys.stderr.isatty():
        display.show_share(1, "The search has finished")


@contextmanager
def _stopping_on_signals(runner: Runner) -> Iterator[None]:
    """The first Ctrl-C lets the write in hand finish; the second does not wait."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def stop(number: int, frame: object) -> None:
        runner.interrupt()
        signal.signal(number, before[number])
        if sys.stderr.isatty():
            say("\nstopping; press Ctrl-C again to stop at once")

    before: dict[int, Any] = {n: signal.signal(n, stop) for n in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
