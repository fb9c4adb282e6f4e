"""Where a run is a list of separate questions, one that fails is wrong and the rest go on."""

from collections.abc import Iterator
from contextlib import contextmanager

from ctxsweep.records import Ending, RunEnded


class Misses:
    def __init__(self) -> None:
        self._asked = 0
        self._faults: list[RunEnded] = []

    @contextmanager
    def noting(self) -> Iterator[None]:
        self._asked += 1
        try:
            yield
        except RunEnded as ended:
            if not ended.ending.is_measured:
                raise
            self._faults.append(ended)

    def ending(self, what: str) -> tuple[Ending, str] | None:
        """The run is named after its first fault."""
        if not self._faults:
            return None
        first = self._faults[0]
        alike = sum(fault.ending == first.ending for fault in self._faults)
        return first.ending, f"on {alike} of {self._asked} {what}, first: {first.reason}"
