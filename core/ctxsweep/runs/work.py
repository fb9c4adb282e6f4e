"""What a worker does with an offline job. It returns a result and never opens the database."""

import time

from ctxsweep.runs.job import Job
from ctxsweep.runs.kinds import OfflineKind, kind_of
from ctxsweep.runs.records import RunResult
from ctxsweep.runtime.errors import InputError, UserError
from ctxsweep.runtime.records import Ending
from ctxsweep.runtime.strategies.registry import parse_strategy


def run_offline(job: Job) -> RunResult:
    kind = kind_of(job.sweep)
    assert isinstance(kind, OfflineKind)
    started = time.perf_counter()
    try:
        result = kind.run(job)
        _check_unedited(job)
    except UserError as error:
        result = job.result(Ending.FAILED, str(error))
    result.seconds = time.perf_counter() - started
    return result


def _check_unedited(job: Job) -> None:
    """Raise if a strategy's source has changed since the run was planned."""
    configuration = job.configuration
    if parse_strategy(configuration.spec, trusted=True).identity() != configuration.identity:
        raise InputError(f"the source of {configuration.strategy} changed during the sweep")
