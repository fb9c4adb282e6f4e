"""What a worker does with an offline job. It returns a result and never opens the database."""

import time

from ctxsweep.errors import InputError, UserError
from ctxsweep.records import Ending, RunResult
from ctxsweep.runs.job import Job
from ctxsweep.strategies.registry import parse_strategy


def run_offline(job: Job) -> RunResult:
    # Imported here so that the process that hands out jobs never loads LangGraph.
    if job.trace:
        from ctxsweep.runs.replay import replay as run
    else:
        from ctxsweep.runs.play import simulate as run

    started = time.perf_counter()
    try:
        result = run(job)
        _check_unedited(job)
    except UserError as error:
        result = job.result(Ending.FAILED, str(error))
    result.seconds = time.perf_counter() - started
    return result


def _check_unedited(job: Job) -> None:
    """The run's key names the source that was planned, so other source must not fill it."""
    configuration = job.configuration
    if parse_strategy(configuration.spec, trusted=True).identity() != configuration.identity:
        raise InputError(f"the source of {configuration.strategy} changed during the sweep")
