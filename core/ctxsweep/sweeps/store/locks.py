"""Locks on sidecar files. The system frees them when their process dies, however it dies."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout


@contextmanager
def waiting_for(path: Path) -> Iterator[None]:
    if sys.platform == "win32":
        with FileLock(path):
            yield
        return
    import fcntl

    # The kernel queues those who wait. With polling, busy readers starve a writer.
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def try_lock(path: Path) -> FileLock | None:
    """A held lock that any thread may release, or None if another has it."""
    lock = FileLock(path, thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    return lock
