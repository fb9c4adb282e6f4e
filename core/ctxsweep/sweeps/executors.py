"""Where jobs run, and how they are fed there a few at a time, so that memory stays level."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    Executor,
    Future,
    ThreadPoolExecutor,
    wait,
)
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ctxsweep.runs.job import Job
from ctxsweep.runs.records import RunResult
from ctxsweep.runtime.errors import InputError, UserError
from ctxsweep.runtime.records import Ending, SweepPaused
from ctxsweep.sweeps.workers import default_workers, shared_workers

_SCHEDULER_SECONDS = 10


@dataclass(frozen=True)
class Pool:
    """An executor, and how many jobs to give it at a time."""

    executor: Executor
    width: int
    """How many jobs to keep in flight."""
    workers: int = 1


class _Inline(Executor):
    """An executor that runs each job at once, on the calling thread."""

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        try:
            future.set_result(fn(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future


@contextmanager
def offline_pool(workers: int | None = None, scheduler: str | None = None) -> Iterator[Pool]:
    count = workers or default_workers()
    if scheduler:
        with _dask_pool(scheduler) as pool:
            yield pool
    elif count == 1:
        yield Pool(_Inline(), 1)
    else:
        # A few jobs wait behind each worker, which then stays busy while results are written.
        yield Pool(shared_workers(count), 4 * count, count)


@contextmanager
def live_pool(concurrency: int) -> Iterator[Pool]:
    with ThreadPoolExecutor(concurrency, "ctxsweep-live") as threads:
        yield Pool(threads, concurrency)


@contextmanager
def _dask_pool(address: str) -> Iterator[Pool]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install 'dask[distributed]'") from None
    try:
        client = Client(address, timeout=_SCHEDULER_SECONDS, set_as_default=False)
        client.wait_for_workers(1, timeout=_SCHEDULER_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler with a worker answers at {address}: {error}") from None
    with client:
        executor = client.get_executor(pure=False)
        yield Pool(executor, 4 * sum(client.nthreads().values()))


_POLL_SECONDS = 0.1


def dispatch(
    pool: Pool,
    work: Callable[[Job], RunResult],
    jobs: Iterator[Job | None],
    stopped: Callable[[], bool],
    *,
    drain: bool,
) -> Iterator[list[RunResult]]:
    """Yield what has finished, at least ten times a second. None among `jobs` means not yet.

    Once stopped it starts nothing more, and with `drain` it still waits for the jobs in flight.
    Without, they are left to run out: loky fails on a cancelled future when its pool ends.
    """
    flying: dict[Future[RunResult], Job] = {}
    # When a worker dies, every job in flight fails with it. Each is tried again on its own.
    suspects: deque[Job] = deque()
    alone: Job | None = None
    halt: Exception | None = None
    has_more = True
    while True:
        starting = halt is None and not stopped()
        if starting and suspects and not flying:
            alone = suspects.popleft()
            flying[pool.executor.submit(work, alone)] = alone
        while starting and not (suspects or alone) and len(flying) < pool.width:
            try:
                upcoming = next(jobs)
            except StopIteration:
                upcoming, has_more = None, False
            if upcoming is None:
                break
            flying[pool.executor.submit(work, upcoming)] = upcoming
        if not (flying or (starting and has_more)) or not (starting or drain):
            break
        if not flying:
            time.sleep(_POLL_SECONDS)
        results = []
        for future in wait(flying, _POLL_SECONDS, FIRST_COMPLETED).done:
            job = flying.pop(future)
            try:
                results.append(future.result())
            except (SweepPaused, UserError) as error:
                halt = halt or error
            except Exception as error:
                if isinstance(error, BrokenExecutor) and job is not alone:
                    suspects.append(job)
                else:
                    results.append(job.result(Ending.FAILED, _reason(error)))
            alone = None
        yield results
    if halt:
        raise halt


def _reason(error: Exception) -> str:
    if isinstance(error, BrokenExecutor):
        return "the worker process died while running it"
    return f"{type(error).__name__}: {error}"
