"""The session of a live sweep, in which a real model answers."""

import time
from collections.abc import Callable

from ctxsweep.runs.fingerprint import digest_of
from ctxsweep.runs.job import Job
from ctxsweep.runs.live.caller import ModelCaller
from ctxsweep.runs.live.model import LiveModel
from ctxsweep.runs.paid.journal import Journal
from ctxsweep.runs.paid.session import PaidSession, SessionSettings
from ctxsweep.runs.records import RunResult
from ctxsweep.runs.spec import SweepSpec
from ctxsweep.runtime.errors import UserError
from ctxsweep.runtime.records import Ending, RunEnded, SweepPaused

LiveRun = Callable[[Job, LiveModel], RunResult]


class LiveSession(PaidSession):
    """Runs the jobs of a simulation or a replay on a real model."""

    def __init__(self, spec: SweepSpec, settings: SessionSettings, run: LiveRun) -> None:
        self._caller = ModelCaller(
            spec, settings.api_key, Journal(settings.journal_path), settings.stop
        )
        self._run = run
        self.concurrency = self._caller.live.concurrency

    def run(self, job: Job) -> RunResult:
        caller, configuration = self._caller, job.configuration
        # Not the job's key, which changes with the code: an upgrade must not void paid replies.
        payer = digest_of(
            [configuration.spec, configuration.memory, job.length, job.seed, job.trace]
        )
        model = LiveModel(caller=caller, payer=payer, cache=False)
        started = time.perf_counter()
        result = _result_of(self._run, job, model)
        result.seconds = time.perf_counter() - started
        # A user's strategy may have failed in a client of its own.
        result.reason = caller.client.keys.without_any(result.reason)
        result.figures |= _spending(caller, payer)
        return result


def _result_of(run: LiveRun, job: Job, model: LiveModel) -> RunResult:
    try:
        result = run(job, model)
    except RunEnded as ended:
        result = job.result(ended.ending, ended.reason)
    except UserError as error:
        result = job.result(Ending.FAILED, str(error))
    if isinstance(model.halt, SweepPaused):
        raise model.halt
    if model.halt and result.ending != Ending.ERROR:
        return job.result(Ending.ERROR, model.halt.reason)
    return result


def _spending(caller: ModelCaller, payer: str) -> dict[str, float]:
    """Totals over the calls that a run paid for. One with an unknown part is left out."""
    paid = caller.journal.paid_by(payer)
    answered = [entry for entry in paid if entry.state == "answered"]
    figures: dict[str, float] = {
        "calls": len(answered),
        "lost_calls": len(paid) - len(answered),
        "calls_without_usage": sum(entry.usage is None for entry in answered),
        "estimated_input_tokens": sum(entry.estimated_input for entry in answered),
    }
    for name in ("input", "output", "cache_read"):
        counts = [getattr(entry.usage, name, None) for entry in answered]
        if None not in counts:
            figures[f"reported_{name}_tokens"] = sum(count or 0 for count in counts)
    if caller.price and "reported_output_tokens" in figures:
        figures["spent_usd"] = sum(entry.usd for entry in answered)
    return figures
