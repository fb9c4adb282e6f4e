"""Retrying a failed call, and pausing a sweep whose calls keep failing."""

import threading
import time
from collections.abc import Callable
from typing import TypeVar, cast

from tenacity import RetryCallState, Retrying, retry_if_exception, wait_exponential_jitter

from ctxsweep.runs.paid.faults import Fault
from ctxsweep.runtime.records import SweepPaused

FIRST_WAIT = 0.5
_LONGEST_WAIT = 30.0
_FAILURES_IN_A_ROW = 3
_T = TypeVar("_T")


class Retries:
    """Retries outages and rate limits until a deadline. A `Retry-After` holds for every thread."""

    def __init__(self, deadline: float, stop: threading.Event, attempts: int = 6) -> None:
        """`attempts` is for outages. A rate limit gets twice as many, or as the server says."""
        self._deadline, self._stop, self._attempts = deadline, stop, attempts
        self._not_before = 0.0

    def run(self, attempt: Callable[[float], _T]) -> _T:
        """Call `attempt` with the seconds left until it succeeds, or raise its last `Fault`."""
        self._sleep(0)
        ends, failures = time.monotonic() + self._deadline, 0.0

        def should_stop(state: RetryCallState) -> bool:
            nonlocal failures
            fault, now = cast(Fault, state.outcome and state.outcome.exception()), time.monotonic()
            if fault.wait and now + fault.wait >= ends:
                asked = f"the server asks for a wait of {fault.wait:,.0f} s"
                raise SweepPaused(f"{asked}, past the deadline ({fault})")
            if fault.wait:
                self._not_before = max(self._not_before, now + fault.wait)
            if fault.kind == "outage":
                failures += 1
            elif not fault.wait:
                failures += 0.5
            next_attempt = max(now + state.upcoming_sleep, self._not_before)
            return failures >= self._attempts or next_attempt >= ends

        retrying = Retrying(
            retry=retry_if_exception(lambda error: isinstance(error, Fault) and error.is_temporary),
            wait=wait_exponential_jitter(FIRST_WAIT, _LONGEST_WAIT, jitter=FIRST_WAIT),
            stop=should_stop,
            sleep=self._sleep,
            reraise=True,
        )
        return retrying(lambda: attempt(ends - time.monotonic()))

    def _sleep(self, seconds: float) -> None:
        wakes = time.monotonic() + seconds
        while not self._stop.is_set():
            left = max(wakes, self._not_before) - time.monotonic()
            if left <= 0:
                return
            self._stop.wait(left)
        raise SweepPaused("stopped")


class CircuitBreaker:
    """Pauses a sweep whose calls keep failing, where each run would otherwise fail in turn."""

    def __init__(self) -> None:
        self._failures, self._reason = 0, ""
        self._lock = threading.Lock()

    def check(self) -> None:
        if self._failures >= _FAILURES_IN_A_ROW:
            raise SweepPaused(f"{self._failures} calls in a row failed: {self._reason}")

    def note(self, failure: str | None) -> None:
        with self._lock:
            self._failures = self._failures + 1 if failure else 0
            self._reason = failure or self._reason
