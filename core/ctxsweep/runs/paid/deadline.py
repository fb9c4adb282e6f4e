"""Waiting for a call with a deadline. A client's own timeout restarts with each byte received."""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache
from typing import TypeVar

from ctxsweep.runtime.records import SweepPaused

_POLL_SECONDS = 0.1
_MOST_THREADS = 1024

_T = TypeVar("_T")
_starting = threading.Lock()


class Deadline:
    """A time limit. Once `stop` is set, work in progress has `grace` more seconds to finish."""

    def __init__(
        self,
        seconds: float,
        stop: threading.Event,
        grace: float,
        is_paused: Callable[[], bool] = lambda: False,
    ) -> None:
        self._ends = time.monotonic() + seconds
        self._stop, self._grace, self._is_paused = stop, grace, is_paused

    def result_of(self, future: Future[_T]) -> _T:
        """Wait for the future's result, or raise `TimeoutError` or `SweepPaused`."""
        wanted_at = checked_at = time.monotonic()
        while not wait([future], _POLL_SECONDS).done:
            now = time.monotonic()
            if self._is_paused():
                self._ends += now - checked_at
            if not self._stop.is_set():
                wanted_at = now
            if now > self._ends:
                raise TimeoutError
            if now - wanted_at > self._grace:
                raise SweepPaused("stopped")
            checked_at = now
        return future.result()


def shared_loop() -> asyncio.AbstractEventLoop:
    """The one event loop for all calls, since LangChain shares connections between models."""
    with _starting:
        return _loop()


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    # Calls that wait for room under a cap must leave threads for those that will make it.
    loop.set_default_executor(ThreadPoolExecutor(_MOST_THREADS))

    def run() -> None:
        while True:
            with suppress(SystemExit, KeyboardInterrupt):  # Raised by a user's agent.
                loop.run_forever()

    threading.Thread(target=run, name="ctxsweep-calls", daemon=True).start()
    return loop
