"""A deadline on the whole of a call, and backoff within it.

A client's own timeout starts anew with each byte. A request to wait holds for every thread.
"""

import asyncio
import contextvars
import random
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache
from itertools import count
from typing import Any, TypeVar

from ctxsweep.runs.live.faults import Fault
from ctxsweep.runtime.records import SweepPaused

GRACE_SECONDS = 30.0
"""How long a stopped sweep still waits for a reply that it is paying for."""
_POLL_SECONDS = 0.1
_MOST_THREADS = 1024

_T = TypeVar("_T")
_starting = threading.Lock()


def within(seconds: float, call: Coroutine[Any, Any, _T], stop: threading.Event) -> _T:
    """Giving up closes the connection, so that the server can stop too."""
    # In an empty context, so that the caller's callbacks do not see and count the call twice.
    future = contextvars.Context().run(asyncio.run_coroutine_threadsafe, call, shared_loop())
    try:
        return awaited(future, seconds, stop, GRACE_SECONDS)
    finally:
        future.cancel()


def awaited(future: Future[_T], seconds: float, stop: threading.Event, grace: float) -> _T:
    wanted_at = started = time.monotonic()
    while not wait([future], _POLL_SECONDS).done:
        now = time.monotonic()
        wanted_at = wanted_at if stop.is_set() else now
        if now - started > seconds:
            raise TimeoutError
        if now - wanted_at > grace:
            raise SweepPaused("stopped")
    return future.result()


def shared_loop() -> asyncio.AbstractEventLoop:
    """One for the process, since LangChain shares its connections between models."""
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


FIRST_WAIT = 0.5
_LONGEST_WAIT = 30.0


class Retries:
    def __init__(self, deadline: float, stop: threading.Event, attempts: int = 6) -> None:
        """`attempts` is for outages. A rate limit gets twice as many, or as the server says."""
        self._deadline, self._stop, self._attempts = deadline, stop, attempts
        self._not_before = 0.0

    def run(self, attempt: Callable[[float], _T]) -> _T:
        """`attempt` is given the seconds that are left. The last `Fault` is raised."""
        self._sleep_until(0)
        ends = time.monotonic() + self._deadline
        failures = 0.0
        for number in count():
            try:
                return attempt(ends - time.monotonic())
            except Fault as fault:
                failures += 1 if fault.kind == "outage" else 0 if fault.wait else 0.5
                if fault.kind not in ("outage", "busy") or failures >= self._attempts:
                    raise
                backoff = min(FIRST_WAIT * 2 ** min(number, 16), _LONGEST_WAIT)
                now = time.monotonic()
                again = now + max(fault.wait or 0, backoff * random.uniform(0.75, 1))
                if fault.wait and now + fault.wait >= ends:
                    raise SweepPaused(
                        f"the server asks for a wait of {fault.wait:,.0f} s, past the deadline "
                        f"({fault})"
                    ) from None
                if max(again, self._not_before) >= ends:
                    raise
                if fault.wait:
                    self._not_before = max(self._not_before, now + fault.wait)
                self._sleep_until(again)
        raise AssertionError("count() has no end")

    def _sleep_until(self, moment: float) -> None:
        while not self._stop.is_set():
            left = max(moment, self._not_before) - time.monotonic()
            if left <= 0:
                return
            self._stop.wait(left)
        raise SweepPaused("stopped")
