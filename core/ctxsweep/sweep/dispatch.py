"""Feeds jobs to a pool a few at a time, so that memory does not grow with the sweep."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait

from ctxsweep.errors import UserError
from ctxsweep.records import Ending, RunResult, SweepPaused
from ctxsweep.runs.job import Job
from ctxsweep.sweep.executors import Pool

_POLL_SECONDS = 0.1


def dispatch(
    pool: Pool,
    work: Callable[[Job], RunResult],
    jobs: Iterator[Job],
    stopped: Callable[[], bool],
    *,
    drain: bool,
) -> Iterator[list[RunResult]]:
    """Yield what has finished, at least ten times a second.

    Once stopped it starts nothing more, and with `drain` it still waits for the jobs in flight.
    Without, they are left to run out: loky fails on a cancelled future when its pool ends.
    """
    flying: dict[Future[RunResult], Job] = {}
    # When a worker dies, every job in flight fails with it. Each is tried again on its own.
    suspects: deque[Job] = deque()
    alone: Job | None = None
    halt: Exception | None = None
    while True:
        starting = halt is None and not stopped()
        if starting and suspects and not flying:
            alone = suspects.popleft()
            flying[pool.executor.submit(work, alone)] = alone
        while starting and not (suspects or alone) and len(flying) < pool.width:
            if (job := next(jobs, None)) is None:
                break
            flying[pool.executor.submit(work, job)] = job
        if not flying or not (starting or drain):
            break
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
