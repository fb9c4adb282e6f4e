"""The interface through which the runner works on a sweep that costs money."""

import threading
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path

from ctxsweep.runs.job import Configuration, Job
from ctxsweep.runs.records import RunResult


@dataclass(frozen=True)
class SessionSettings:
    """The sweep that a session works on, and what it may use."""

    configurations: list[Configuration]
    size: int
    """How many runs the whole sweep has."""
    journal_path: Path | None = None
    """The file that records the paid calls. None keeps them in memory."""
    api_key: str | None = field(default=None, repr=False)
    """Used in place of the environment's key."""
    stop: threading.Event = field(default_factory=threading.Event)
    """Once it is set, a job raises `SweepPaused`."""


class PaidSession(ABC):
    """One period of work on a paid sweep, from its start or a resume until it stops.

    Its jobs run on threads, and share one spending cap.
    """

    concurrency: int | None = None
    """How many jobs run at a time. None leaves that to `--workers`."""

    @abstractmethod
    def run(self, job: Job) -> RunResult: ...

    @property
    def spent(self) -> str:
        """The spending so far, in words, for the progress line."""
        return ""

    def notices(self, finished: int, seconds_left: float | None) -> tuple[str, ...]:
        """All messages for the user so far."""
        return ()
