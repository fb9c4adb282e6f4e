"""Runs what a sweep still lacks, and stores results as they come."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from filelock import BaseFileLock

from ctxsweep.runs.job import Job
from ctxsweep.runs.paid.session import PaidSession, SessionSettings
from ctxsweep.runs.records import RunResult
from ctxsweep.runs.work import run_offline
from ctxsweep.runtime.errors import StoreError
from ctxsweep.runtime.records import Ending, SweepPaused
from ctxsweep.sweeps.executors import Pool, dispatch, live_pool, offline_pool
from ctxsweep.sweeps.job_order import JobOrder
from ctxsweep.sweeps.plan import Plan
from ctxsweep.sweeps.store.database import Store
from ctxsweep.sweeps.store.runs import measured_among, save_runs
from ctxsweep.sweeps.store.sweeps import Status, Sweep, job_file, planned_keys, update_sweep

SAVE_SECONDS = 1.0
"""Offline results are written in batches. A run counts as finished once it is written."""


@dataclass(frozen=True)
class Progress:
    """How far a sweep has got."""

    finished: int
    total: int
    reused: int = 0
    seconds: float = 0.0
    spent: str = ""
    notices: tuple[str, ...] = ()
    """All that an evaluation has had to say so far."""

    @property
    def seconds_left(self) -> float | None:
        fresh = self.finished - self.reused
        return self.seconds / fresh * (self.total - self.finished) if fresh else None


class Runner:
    """Runs the missing jobs of one sweep.

    It holds the sweep's lock until `run` returns, which tells others that the sweep is alive.
    """

    def __init__(self, store: Store, sweep: Sweep, plan: Plan, lock: BaseFileLock) -> None:
        self.store, self.sweep, self.plan = store, sweep, plan
        self.progress = Progress(0, plan.size)
        self.job_order: JobOrder | None = None
        """With none, jobs run in the order planned."""
        self._lock = lock
        self._cancel_file = job_file(store, sweep.id, "cancel")
        self._stop = threading.Event()
        self._stopped_as = Status.CANCELLED
        self._outages = 0
        self._session: PaidSession | None = None

    @property
    def is_ahead(self) -> bool:
        """Whether all that it has left is work ahead of a slider."""
        return self.job_order is not None and self.job_order.is_ahead

    def interrupt(self) -> None:
        """Stop soon, keeping what has finished. Safe in a signal handler."""
        self._stopped_as = Status.INTERRUPTED
        self._stop.set()

    def run(
        self,
        *,
        workers: int | None = None,
        scheduler: str | None = None,
        api_key: str | None = None,
        on_progress: Callable[[Progress], None] = lambda progress: None,
    ) -> Sweep:
        """Run the sweep, and return it as it ended. `api_key` replaces the environment's key."""
        status, message = Status.INTERRUPTED, ""
        try:
            with self._pool_and_work(workers, scheduler, api_key) as (pool, work):
                self._work_through(pool, work, on_progress)
            status, message = self._outcome()
        except SweepPaused as pause:
            status, message = (
                (self._stopped_as, "") if self._stopped() else (Status.PAUSED, str(pause))
            )
        except Exception as error:
            message = str(error)
            raise
        finally:
            self._release(status, message)
        return self.sweep

    @contextmanager
    def _pool_and_work(
        self, workers: int | None, scheduler: str | None, api_key: str | None
    ) -> Iterator[tuple[Pool, Callable[[Job], RunResult]]]:
        if not self.plan.kind.spends:
            with offline_pool(workers, scheduler) as pool:
                yield pool, run_offline
            return
        from ctxsweep.runs.paid.journal import journal_file
        from ctxsweep.sweeps.live_check import record_check_calls

        plan, journal = self.plan, journal_file(self.store.folder("replies"), self.sweep.id)
        record_check_calls(plan, journal)
        settings = SessionSettings(plan.configurations, plan.size, journal, api_key, self._stop)
        session = self._session = plan.kind.paid_session(plan.inputs, settings)
        with live_pool(session.concurrency or workers or 1) as pool:
            try:
                yield pool, session.run
            except BaseException as error:
                # The pool waits for its threads, which must not go on spending.
                if not isinstance(error, SweepPaused):
                    self.interrupt()
                raise

    def _work_through(
        self, pool: Pool, work: Callable[[Job], RunResult], on_progress: Callable[[Progress], None]
    ) -> None:
        stored = measured_among(self.store, planned_keys(self.store, self.sweep.id))
        self.progress = Progress(len(stored), self.plan.size, reused=len(stored))
        on_progress(self.progress)
        left = (job for job in self.plan.jobs(self.sweep.id) if job.key not in stored)
        if job_order := self.job_order:
            job_order.fill(left)
        jobs = job_order.jobs(pool.workers) if job_order else left
        is_paid = self.plan.kind.spends
        started = saved_at = time.monotonic()
        unsaved: list[RunResult] = []

        def save() -> None:
            batch, unsaved[:] = list(unsaved), []
            if batch:
                save_runs(self.store, self.sweep.id, batch)
                self._outages += sum(result.ending == Ending.ERROR for result in batch)
                finished = self.progress.finished + len(batch)
                seconds = time.monotonic() - started
                self.progress = replace(self.progress, finished=finished, seconds=seconds)
                on_progress(self._with_spending(self.progress))

        try:
            for results in dispatch(pool, work, jobs, self._stopped, drain=is_paid):
                unsaved += results
                is_awaited = job_order.finished(results) if job_order else is_paid
                if unsaved and (is_awaited or time.monotonic() - saved_at > SAVE_SECONDS):
                    save()
                    saved_at = time.monotonic()
        except SweepPaused:
            on_progress(self._with_spending(self.progress))
            raise
        finally:
            save()

    def _with_spending(self, progress: Progress) -> Progress:
        if (session := self._session) is None:
            return progress
        notices = session.notices(progress.finished, progress.seconds_left)
        return replace(progress, spent=session.spent, notices=notices)

    def _stopped(self) -> bool:
        if self._cancel_file.exists():
            self._stop.set()
        return self._stop.is_set()

    def _outcome(self) -> tuple[Status, str]:
        if self.progress.finished < self.progress.total:
            return self._stopped_as, ""
        if self._outages:
            return (
                Status.PAUSED,
                f"an outage cut off {self._outages} of its runs; resume to retry them",
            )
        return Status.DONE, ""

    def _release(self, status: Status, message: str) -> None:
        self.sweep = replace(self.sweep, status=status, message=message)
        try:
            update_sweep(self.store, self.sweep.id, status=status, message=message)
        except StoreError:
            # With its lock free, the sweep shows as interrupted, and the first fault is the news.
            if status != Status.INTERRUPTED:
                raise
        finally:
            with suppress(OSError):
                self._cancel_file.unlink(missing_ok=True)
                self._cancel_file.with_suffix(".lock").unlink()
            self._lock.release()


def cancel(store: Store, sweep_id: str) -> None:
    """Ask whichever process is running the sweep to stop."""
    job_file(store, sweep_id, "cancel").touch()
