"""The warm worker processes that all of this process's offline sweeps share."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager
from multiprocessing import resource_tracker
from typing import Any

import loky

from ctxsweep.runtime.errors import InputError


class Workers(Executor):
    """A pool that outlives the death of a worker.

    loky's own reusable pool belongs to one thread, and each of the dashboard's sweeps has its own.
    """

    def __init__(self, count: int) -> None:
        self._count, self._lock = count, threading.Lock()
        self._pool = self._start()

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        with self._lock:
            try:
                future: Future[Any] = self._pool.submit(fn, *args, **kwargs)
            except BrokenExecutor:
                self._pool = self._start()
                future = self._pool.submit(fn, *args, **kwargs)
        return future

    def stop(self) -> None:
        self._pool.shutdown(wait=True, kill_workers=True)

    def _start(self) -> Any:
        pool = loky.ProcessPoolExecutor(self._count, initializer=_prepare, initargs=(os.getpid(),))
        with _deaf_to_ctrl_c():
            pool.submit(os.getpid)
        return pool


_by_count: dict[int, Workers] = {}
_starting = threading.Lock()


def default_workers() -> int:
    named = os.environ.get("CTXSWEEP_WORKERS", "").strip()
    if named and not (named.isdecimal() and 1 <= int(named) <= 256):
        raise InputError(f"CTXSWEEP_WORKERS must be a whole number from 1 to 256, not {named!r}")
    return int(named or min(loky.cpu_count(), 8))


def shared_workers(count: int) -> Workers:
    with _starting:
        if count not in _by_count:
            _by_count[count] = Workers(count)
        return _by_count[count]


def warm_up() -> None:
    """Start the workers now, so that their imports overlap with the caller's own."""
    if (count := default_workers()) > 1:
        shared_workers(count)


def stop_workers() -> None:
    """For a process that is about to exit, and need not wait for jobs that it has given up."""
    with _starting:
        while _by_count:
            _by_count.popitem()[1].stop()


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """Block Ctrl-C while workers start. They inherit the block until their initialiser runs."""
    if sys.platform == "win32":
        yield
        return
    # Starting the tracker lifts the mask, so it must not be left to the first worker's start.
    resource_tracker.ensure_running()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _prepare(parent: int) -> None:
    # Ctrl-C reaches the whole process group, and it is the parent that decides what stops.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()
    # Now, and not in the first job: it takes seconds.
    import ctxsweep.runs.play  # noqa: F401


def _exit_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)
