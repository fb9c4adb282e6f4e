"""Giving up on users' code that hangs."""

import contextvars
import ctypes
import math
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import TypeVar

from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.strategies.viewer import StrategyError

TIMEOUT_VARIABLE = "CTXSWEEP_STRATEGY_TIMEOUT"
_OFFLINE_SECONDS, _LIVE_SECONDS = 30.0, 300.0
_GUARDED = contextvars.ContextVar("ctxsweep_guarded", default=True)
_T = TypeVar("_T")


class Abandoned(BaseException):
    """Unwinds code that nobody waits for any more. `except Exception` does not stop it."""


class Hung(StrategyError):
    """A strategy made no view within its time limit."""

    def __init__(self, seconds: float | None) -> None:
        super().__init__(f"it made no view in {seconds:g} s ({TIMEOUT_VARIABLE} sets the limit)")


@contextmanager
def unguarded() -> Iterator[None]:
    """Turn the time limit off. In a user's own agent, we must not set signals or limits."""
    token = _GUARDED.set(False)
    try:
        yield
    finally:
        _GUARDED.reset(token)


def time_limit(*, live: bool) -> float | None:
    """The seconds that one view may take."""
    if not _GUARDED.get():
        return None
    text = os.environ.get(TIMEOUT_VARIABLE)
    if not text:
        return _LIVE_SECONDS if live else _OFFLINE_SECONDS
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= 86_400:
        raise InputError(f"{TIMEOUT_VARIABLE} should be from 0 to 86400 seconds, not {text!r}")
    return seconds


def within(seconds: float | None, work: Callable[[], _T]) -> _T:
    if seconds is None:
        return work()
    if threading.current_thread() is threading.main_thread() and hasattr(signal, "setitimer"):
        return _with_alarm(seconds, work)
    return on_a_thread(seconds, work)


def _with_alarm(seconds: float, work: Callable[[], _T]) -> _T:
    """Limit the work by an alarm signal, which also stops a regular expression that backtracks."""

    def ring(*_: object) -> None:
        raise Abandoned

    handler, started = signal.signal(signal.SIGALRM, ring), time.monotonic()
    # It rings again, in case a bare `except` swallows the first.
    pending, interval = signal.setitimer(signal.ITIMER_REAL, seconds, 0.5)
    try:
        return work()
    except Abandoned:
        raise Hung(seconds) from None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)
        if pending:
            left = max(pending - (time.monotonic() - started), 0.001)
            signal.setitimer(signal.ITIMER_REAL, left, interval)


def on_a_thread(seconds: float | None, work: Callable[[], _T]) -> _T:
    outcome: Future[_T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=contextvars.copy_context().run, args=[run], daemon=True)
    thread.start()
    thread.join(seconds)
    if not outcome.done():
        abandon(thread)
        raise Hung(seconds)
    return outcome.result()


def abandon(thread: threading.Thread) -> None:
    """End the thread at its next line of Python, so that an endless loop stops using a core."""
    ctypes.pythonapi.PyThreadState_SetAsyncExc(
        ctypes.c_ulong(thread.ident or 0), ctypes.py_object(Abandoned)
    )
