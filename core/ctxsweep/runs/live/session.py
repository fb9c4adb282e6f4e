"""The session of a live sweep, in which a real model answers."""

import time
from collections.abc import Callable

from ctxsweep.runs.fingerprint import digest_of
from ctxsweep.runs.job import Job
from ctxsweep.runs.live.account import Account
from ctxsweep.runs.live.journal import Journal
from ctxsweep.runs.live.model import Breaker, LiveModel
from ctxsweep.runs.paid_session import PaidSession, SessionSettings
from ctxsweep.runs.records import RunResult
from ctxsweep.runs.spec import SweepSpec
from ctxsweep.runtime.errors import UserError
from ctxsweep.runtime.records import Ending, RunEnded, SweepPaused

LiveRun = Callable[[Job, LiveModel], RunResult]


class LiveSession(PaidSession):
    """Runs the jobs of a simulation or a replay on a real model."""

    def __init__(self, spec: SweepSpec, settings: SessionSettings, run: LiveRun) -> None:
        self._account = Account(
            spec, settings.api_key, Journal(settings.journal_path), settings.stop
        )
        self._run, self._breaker = run, Breaker()
        self.concurrency = self._account.live.concurrency

    def run(self, job: Job) -> RunResult:
        account, configuration = self._account, job.configuration
        # Not the job's key, which changes with the code: an upgrade must not void paid replies.
        payer = digest_of(
            [configuration.spec, configuration.memory, job.length, job.seed, job.trace]
        )
        model = LiveModel(account=account, breaker=self._breaker, payer=payer, cache=False)
        started = time.perf_counter()
        result = _result_of(self._run, job, model)
        result.seconds = time.perf_counter() - started
        # A user's strategy may have failed in a client of its own.
        result.reason = account.client.keys.without_any(result.reason)
        result.figures |= _spending(account, payer)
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


def _spending(account: Account, payer: str) -> dict[str, float]:
    """Over the calls that this run paid for. A total with an unknown part is left out."""
    paid = account.journal.paid_by(payer)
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
    if account.price and "reported_output_tokens" in figures:
        figures["spent_usd"] = sum(entry.usd for entry in answered)
    return figures
