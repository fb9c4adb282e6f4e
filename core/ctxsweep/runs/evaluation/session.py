"""The session of an evaluation, in which the user's own agent runs."""

import inspect
import json
import threading
import time
from collections.abc import Mapping
from functools import cache
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.errors import GraphRecursionError

from ctxsweep.logs.tool_schemas import without_credentials
from ctxsweep.pricing.prices import parse_price
from ctxsweep.runs.agent_under_test import AgentUnderTest, Task, scores_of
from ctxsweep.runs.evaluation import HOW_TO_ATTACH
from ctxsweep.runs.evaluation.agent_runner import (
    AgentRunner,
    asks_for_async,
    check_agent,
    has_async_parts,
)
from ctxsweep.runs.evaluation.attachment import Attachment
from ctxsweep.runs.evaluation.call_log import CallLog
from ctxsweep.runs.evaluation.threads import RunRecording
from ctxsweep.runs.job import Job
from ctxsweep.runs.measures.measure import SCORE, SPENT, WITHOUT_USAGE
from ctxsweep.runs.paid.client import Client
from ctxsweep.runs.paid.journal import Journal
from ctxsweep.runs.paid.keys import Keys
from ctxsweep.runs.paid.retries import CircuitBreaker
from ctxsweep.runs.paid.session import PaidSession, SessionSettings
from ctxsweep.runs.paid.spending import SpendingLimit, dollars
from ctxsweep.runs.records import RunResult
from ctxsweep.runs.spec import EvaluationSpec
from ctxsweep.runtime.errors import InputError, printable
from ctxsweep.runtime.history.counters import make_counter
from ctxsweep.runtime.records import Ending, RunEnded, SweepPaused

_LONGEST_REASON = 300


class EvaluationSession(PaidSession):
    """Runs the user's agent on its tasks, and collects what the user should be told meanwhile."""

    def __init__(
        self, spec: EvaluationSpec, subject: AgentUnderTest, settings: SessionSettings
    ) -> None:
        self._spec, self._subject, self._settings = spec.agent, subject, settings
        journal = Journal(settings.journal_path)
        price = parse_price(spec.price) if spec.price else None
        self._limit = SpendingLimit(spec.agent, price, journal)
        self._threads_before = set(threading.enumerate())
        self._is_new = not journal.tokens
        self._stop, self._keys, self._breaker = settings.stop, Keys(), CircuitBreaker()
        self._named_model = cache(self._make_named_model)
        self._is_async = inspect.iscoroutinefunction(self._subject.make_agent)
        self._has_built = not self._is_new
        self._first_faults: dict[Ending, str] = {}
        self._unattached, self._was_attached = 0, False
        self._forecast = ""

    def rehearse(self, job: Job) -> None:
        """Build the agent once, and ask it nothing."""
        log = self._log(job)
        try:
            self._build(job, log, AgentRunner(log, self._spec.timeout))
        finally:
            log.close()

    def run(self, job: Job) -> RunResult:
        self._breaker.check()
        if self._is_new and self._unattached >= len(self._settings.configurations):
            raise SweepPaused(f"the strategy was never attached: {HOW_TO_ATTACH}")
        started = time.perf_counter()
        while (result := self._run(job)) is None:
            self._is_async = True
        result.seconds = time.perf_counter() - started
        result.reason = printable(self._keys.without_any(result.reason))
        if result.ending is not Ending.DONE:
            where = f"{result.spec} on {self._spec.run_name(job.trace, job.seed)}"
            said = f"The run of {where} {result.ending.words}: {result.reason}"
            self._first_faults.setdefault(result.ending, said)
        self._breaker.note(result.reason if result.ending is Ending.ERROR else None)
        return result

    @property
    def spent(self) -> str:
        return self._amount(1)

    def notices(self, finished: int, seconds_left: float | None) -> tuple[str, ...]:
        settings, limit = self._settings, self._limit
        if not self._forecast and seconds_left and finished >= len(settings.configurations):
            scale = settings.size / finished
            is_short = limit.journal.usd * scale > self._spec.max_cost
            is_short |= limit.journal.tokens * scale > (limit.token_cap or float("inf"))
            self._forecast = (
                f"From the first {finished} runs: about {self._amount(scale)} in all, and "
                f"{max(seconds_left, 1):,.0f} s more."
            )
            if is_short:
                self._forecast += " Expect a pause at the cap; the evaluation can then be resumed."
        unpriced = [
            f"No price is known for {model!r}, so its tokens are capped, at "
            f"{self._spec.token_cap:,} in all. --price gives it one."
            for model in list(limit.unpriced)
        ]
        unlimited = [
            f"{model!r} sets no output limit, so runs wait for each other to keep under the cap. "
            "Set max_tokens on the model to run more of them at once."
            for model in list(limit.waited_for)
        ]
        return (
            *unpriced,
            *unlimited,
            *self._first_faults.values(),
            *filter(None, [self._forecast]),
        )

    def _amount(self, scale: float) -> str:
        journal = self._limit.journal
        tokens = f"{journal.tokens * scale:,.0f} tokens"
        return f"{dollars(journal.usd * scale)} for {tokens}" if journal.usd else tokens

    def _run(self, job: Job) -> RunResult | None:
        """Run the job once. The result is None if the agent turns out to need `ainvoke`."""
        log, state, is_async = self._log(job), None, self._is_async
        runner, ended = AgentRunner(log, self._spec.timeout), RunEnded(Ending.DONE, "")
        quality, scores = 0.0, dict[str, float]()
        try:
            agent = self._build(job, log, runner)
            is_async = is_async or has_async_parts(agent)
            state = runner.play(agent, self._task(job).rounds, is_async=is_async)
            if log.halt:  # The agent swallowed it.
                raise log.halt
            log.is_checking = True
            checked = AgentRunner(log, self._spec.timeout).call(
                self._subject.check, self._task(job).given, state
            )
            quality, scores = scores_of(checked)
        except BaseException as error:
            if not self._has_built and isinstance(error, InputError):
                raise
            if not (is_async or log.is_checking) and asks_for_async(error):
                return None
            ended = self._ending(log.halt or error, log)
        finally:
            log.close()
        self._was_attached |= log.took_strategy
        self._unattached = 0 if self._was_attached else self._unattached + 1
        result = self._result(job, log, ended, state)
        result.quality = quality if ended.ending.is_measured else None
        result.figures |= {SCORE + name: score for name, score in scores.items()}
        return result

    def _build(self, job: Job, log: CallLog, runner: AgentRunner) -> Any:
        """Build the agent. Until that has worked once, an error is bad input and not a result."""
        spec, task = job.configuration.spec, self._task(job).given
        strategy = Attachment(spec, job.sweep.counter, task, log, self._named_model)
        try:
            agent = runner.call(self._subject.make_agent, strategy)
        except (Exception, SystemExit) as error:
            if self._has_built or isinstance(error, SweepPaused):
                raise
            why = error.reason if isinstance(error, RunEnded) else _described(error)
            raise InputError(f"make_agent failed: {self._keys.without_any(why)}") from error
        check_agent(agent)
        if self._spec.model and not log.took_model:
            raise InputError("a model is named, but make_agent does not use strategy.model")
        self._has_built = True
        return agent

    def _ending(self, error: BaseException, log: CallLog) -> RunEnded:
        """How an error ends the run. All but a provider's fault counts against the strategy."""
        if isinstance(error, SweepPaused):
            raise error
        if isinstance(error, RunEnded):
            where = "the check: " if log.is_checking else ""
            return RunEnded(error.ending, where + error.reason)
        causes = (error, error.__cause__)
        fault = next((fault for raised, fault in log.faults if raised in causes), None)
        if fault and (not fault.billable or "timeout" in type(error).__name__.lower()):
            if fault.is_temporary:
                return RunEnded(Ending.ERROR, str(fault))
            if not fault.is_caused_by_view:
                raise SweepPaused(str(fault))
            if not log.is_checking:
                return RunEnded(Ending(fault.kind), str(fault))
        if log.is_checking:
            return RunEnded(Ending.CHECK_ERROR, _described(error))
        if isinstance(error, GraphRecursionError):
            return RunEnded(Ending.STEP_CAP, "it reached the graph's recursion_limit")
        return RunEnded(Ending.AGENT_ERROR, _described(error))

    def _result(self, job: Job, log: CallLog, ended: RunEnded, state: Any) -> RunResult:
        held = state.get("messages") if isinstance(state, Mapping) else None
        final = [m for m in held if isinstance(m, BaseMessage)] if isinstance(held, list) else []
        recording = RunRecording(log, final)
        result = job.result(ended.ending, ended.reason, recording.recorder)
        result.figures |= recording.counts
        answered = [call for call in log.calls if call.reply]
        result.figures[WITHOUT_USAGE.key] = sum(call.reported is None for call in answered)
        if main := recording.main:
            result.model = self._limit.served_as.get(main.model, main.model)
            if job.configuration == self._settings.configurations[0]:
                result.params = job.params | {"tools": _schemas(main.tools)}
        if answered and all(c.reported and self._limit.price_of(c.model) for c in answered):
            paid = self._limit.journal.paid_by(job.key)
            result.figures[SPENT.key] = sum(entry.usd for entry in paid)
        return result

    def _task(self, job: Job) -> Task:
        return self._subject.by_digest[str(job.trace)]

    def _log(self, job: Job) -> CallLog:
        # `model` counts with the agent's own model, which a record of its calls does not have.
        made = make_counter() if job.sweep.counter == "model" else make_counter(job.sweep.counter)
        return CallLog(
            limit=self._limit,
            payer=job.key,
            counter=made,
            keys=self._keys,
            stop=self._stop,
            max_turns=self._spec.max_turns,
            threads_before=self._threads_before,
        )

    def _make_named_model(self) -> BaseChatModel | None:
        if (live := self._spec.named_model) is None:
            return None
        self._keys.check_absent(live)
        return Client(live, self._keys).model


def _schemas(tools: Any) -> list[dict[str, Any]]:
    """The tools' schemas, for a replay. A provider's built-in tool may not have one."""
    try:
        schemas = [without_credentials(convert_to_openai_tool(tool)) for tool in tools]
        return list(json.loads(json.dumps(schemas)))
    except (TypeError, ValueError):
        return []


def _described(error: BaseException) -> str:
    kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
    return " ".join(f"{kind}{error}".split())[:_LONGEST_REASON]
