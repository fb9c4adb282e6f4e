"""What the runner's threads do with a live job, such as let the model drive a scenario's graph."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name

from langchain_core.messages import AIMessage

from ctxsweep.agent.graph import Respond, enter
from ctxsweep.agent.scenarios.base import Instance
from ctxsweep.runs.fingerprint import digest_of
from ctxsweep.runs.job import Job
from ctxsweep.runs.live.account import Account
from ctxsweep.runs.live.as_reader import run_as_reader
from ctxsweep.runs.live.calls import check_calls
from ctxsweep.runs.live.check import take_check_calls
from ctxsweep.runs.live.journal import Journal, journal_file
from ctxsweep.runs.live.model import Breaker, LiveModel
from ctxsweep.runs.live.usage import note_usage, reported_usage
from ctxsweep.runs.plan import Plan
from ctxsweep.runs.play import play
from ctxsweep.runs.recorder import Recorder
from ctxsweep.runtime.errors import UserError
from ctxsweep.runtime.records import Ending, RunEnded, RunResult, SweepPaused
from ctxsweep.runtime.strategies.base import View


@contextmanager
def live_work(
    plan: Plan, sweep_id: str, folder: Path, api_key: str | None, stop: threading.Event
) -> Iterator[Callable[[Job], RunResult]]:
    """`folder` is for saved replies. Once `stop` is set, a job raises `SweepPaused`."""
    journal, breaker = Journal(journal_file(folder, sweep_id)), Breaker()
    for entry in take_check_calls(plan):
        journal.write(entry)
    account = Account(plan.spec, api_key, journal, stop)

    def work(job: Job) -> RunResult:
        # Not the job's key, which changes with the code: an upgrade must not void paid replies.
        configuration = job.configuration
        payer = digest_of(
            [configuration.spec, configuration.memory, job.length, job.seed, job.trace]
        )
        started = time.perf_counter()
        result = _run(job, LiveModel(account=account, breaker=breaker, payer=payer, cache=False))
        result.seconds = time.perf_counter() - started
        # A user's strategy may have failed in a client of its own.
        result.reason = account.client.keys.without_any(result.reason)
        result.figures |= _spending(account, payer)
        return result

    yield work


def run_on_scenario(job: Job, model: LiveModel) -> RunResult:
    return (run_as_agent if model.account.live.mode == "agent" else run_as_reader)(job, model)


def _run(job: Job, model: LiveModel) -> RunResult:
    run: Callable[[Job, LiveModel], RunResult] = resolve_name(job.sweep.kind.runner)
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


def run_as_agent(job: Job, model: LiveModel) -> RunResult:
    def make_respond(instance: Instance, recorder: Recorder) -> Respond:
        schemas = instance.schemas
        bound = model.bind_tools(schemas)
        used_ids: set[str | None] = {None, ""}

        def respond(view: View) -> AIMessage:
            reply, turn = bound.invoke(view), recorder.turns[-1]
            note_usage(turn, reported_usage(reply))
            for number, call in enumerate(reply.tool_calls):
                # Some servers give no ids, or the same one every turn. That is no strategy's fault.
                if call["id"] in used_ids:
                    call["id"] = f"t{turn.turn:05}n{number:02}"
                used_ids.add(call["id"])
            try:
                check_calls(reply, schemas)
            except RunEnded:
                enter(reply, recorder)
                raise
            return reply

        return respond

    played = play(job, make_respond, model)
    return job.result(played.ending, played.reason, played.recorder, played.items)
