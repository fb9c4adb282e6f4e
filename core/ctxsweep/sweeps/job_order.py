"""The order of a sweep that works ahead of a slider: what is asked for, then the nearest stops."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence

from ctxsweep.runs.job import Configuration, Job
from ctxsweep.runs.records import RunResult
from ctxsweep.runtime.strategies.spec import Spec

DRAWING_SECONDS = 0.6
"""Once what was asked for is done, the page gets the processors for so long."""


class JobOrder:
    """A queue of jobs, ordered by how near they are to the slider's position.

    The runner's thread takes jobs from it, while a page's thread moves `spec` and `budget`.
    """

    def __init__(self, spec: str, budget: int, may_work_ahead: Callable[[], bool]) -> None:
        self.spec, self.budget, self._may_work_ahead = spec, budget, may_work_ahead
        self._waiting: dict[str, deque[Job]] = {}
        self._flying: dict[str, str] = {}
        """The spec of each job in flight, by its key."""
        self._is_filled, self._drawn_at = False, 0.0

    @property
    def is_ahead(self) -> bool:
        """Whether all that is left is for stops that nobody has asked for."""
        left = [*self._waiting.copy(), *self._flying.copy().values()]
        return self._is_filled and not any(map(self.is_asked, left))

    def fill(self, jobs: Iterable[Job]) -> None:
        for job in jobs:
            self._waiting.setdefault(job.configuration.spec, deque()).append(job)
        self._is_filled = True

    def jobs(self, workers: int) -> Iterator[Job | None]:
        """Yield the jobs, or None while the next must wait. Work ahead leaves one worker free."""
        while self._waiting:
            own = min(self._waiting.values(), key=lambda jobs: self._rank(jobs[0].configuration))
            spec = own[0].configuration.spec
            has_room = len(self._flying) < max(workers - 1, 1) and time.monotonic() > self._drawn_at
            if not (self.is_asked(spec) or (has_room and self.is_ahead and self._may_work_ahead())):
                yield None
                continue
            self._flying[own[0].key] = spec
            job = own.popleft()
            if not own:
                del self._waiting[spec]
            yield job

    def finished(self, results: Sequence[RunResult]) -> bool:
        """Whether these were the last that someone is waiting for."""
        asked = [self.is_asked(self._flying.pop(result.key)) for result in results]
        if were_last := any(asked) and self.is_ahead:
            self._drawn_at = time.monotonic() + DRAWING_SECONDS
        return were_last

    def is_asked(self, spec: str) -> bool:
        return spec == self.spec or Spec(spec).is_baseline

    def _rank(self, configuration: Configuration) -> tuple[bool, float, bool]:
        distance = abs(math.log((configuration.max_tokens or self.budget) / self.budget))
        is_other = Spec(configuration.spec).names != Spec(self.spec).names
        return not self.is_asked(configuration.spec), distance, is_other
