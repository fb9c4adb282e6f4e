"""A few calls before a sweep, to find what would spoil it. They count against its cap."""

import secrets
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from langchain_core.messages import AIMessage, HumanMessage

from ctxsweep.pricing.usage import Usage, reported_usage
from ctxsweep.runs.live.caller import ModelCaller, NoRoomToReply
from ctxsweep.runs.live.replies import check_calls
from ctxsweep.runs.paid.client import endpoint_of, provider_of
from ctxsweep.runs.paid.faults import ADVICE, Fault
from ctxsweep.runs.paid.journal import Journal
from ctxsweep.runs.paid.spending import CapReached
from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.history.counters import make_counter
from ctxsweep.runtime.history.messages import calls_of
from ctxsweep.runtime.records import RunEnded, SweepPaused
from ctxsweep.sweeps.live_estimate import Forecast
from ctxsweep.sweeps.plan import Plan

_PAYER = "check"
_FILLER = "The clerk copied the entries into a fresh book before the morning tide. "
_FILLER_TOKENS = 18
_FEW_LINES = 10
_PROBE_TOKENS = (1000, 16_000)
_PARAMETERS = {"type": "object", "properties": {"ship": {"type": "string"}}, "required": ["ship"]}
_FUNCTION = {"name": "locate", "description": "Find a ship.", "parameters": _PARAMETERS}
_TOOLS = [{"type": "function", "function": _FUNCTION}]

_journals: dict[str, Journal] = {}
"""By the plan's digest, until its sweep has an id and a journal of its own."""


@dataclass(frozen=True)
class CheckFinding:
    """One finding of the check."""

    subject: str
    level: Literal["ok", "warning", "failed"]
    text: str


@dataclass
class LiveCheckResult:
    """The findings of the check, and how long a call took."""

    findings: list[CheckFinding] = field(default_factory=list)
    seconds_per_call: float | None = None

    @property
    def failure(self) -> CheckFinding | None:
        return next((finding for finding in self.findings if finding.level == "failed"), None)


def record_check_calls(plan: Plan, journal_path: Path) -> None:
    """Move the calls of the plan's check, if it had one, into its sweep's journal."""
    if checked := _journals.pop(plan.digest, None):
        journal = Journal(journal_path)
        for entry in checked.paid_by(_PAYER):
            journal.write(entry)


def prepare(plan: Plan, api_key: str | None) -> ModelCaller:
    """Set up the plan's model, or raise `InputError`. This makes no call."""
    traces = plan.traces.values()
    if traces and not any(calls_of(message) for trace in traces for message in trace.messages):
        raise InputError("these traces hold no tool call for a model to repeat: drop --model")
    if traces and plan.spec.counter == "model":
        raise InputError("a replay cannot use the counter 'model': name its tokenizer instead")
    journal = _journals.setdefault(plan.digest, Journal())
    caller = ModelCaller(plan.spec, api_key, journal, threading.Event(), attempts=3)
    make_counter(plan.spec.counter, caller.client.model)
    return caller


def check(plan: Plan, expected: Forecast, api_key: str | None = None) -> LiveCheckResult:
    probe = _Checker(prepare(plan, api_key), expected)
    live = probe.caller.live
    try:
        probe.greeting()
        if live.mode == "agent" or plan.traces:
            probe.tool_calling()
        # The providers' own servers refuse a prompt that is too long.
        if endpoint_of(live) or provider_of(live)[0] in ("ollama", "openrouter"):
            probe.long_prompt()
    except CapReached:
        probe.note("cap", "warning", "it leaves no room for the rest of the check")
    except (NoRoomToReply, SweepPaused) as error:
        probe.note("model", "failed", str(error))
    except Fault as fault:
        subject = {"key": "key", "credit": "key", "outage": "server"}.get(fault.kind, "model")
        probe.note(subject, "failed", fault.with_advice)
    return probe.checked


class _Checker:
    """Makes the trial calls, and collects their findings."""

    def __init__(self, caller: ModelCaller, expected: Forecast) -> None:
        self.caller, self.checked = caller, LiveCheckResult()
        self._expected = expected
        self._short: Usage | None = None
        self._seconds = 0.0

    def note(self, subject: str, level: Literal["ok", "warning", "failed"], text: str) -> None:
        self.checked.findings.append(CheckFinding(subject, level, text))

    def greeting(self) -> None:
        self._short = reported_usage(self._ask(_padded(_FEW_LINES)))
        self.checked.seconds_per_call = self._seconds
        self.note("key and model", "ok", f"{self.caller.live.model} answered")
        if self._short:
            self.note("usage", "ok", "reported")
        else:
            advice = "spending will be unknown, and each call counts against the cap at its most"
            self.note("usage", "warning", f"not reported: {advice}")

    def tool_calling(self) -> None:
        try:
            reply = self._ask("Use the tool to locate the ship Victoria.", tools=_TOOLS)
            check_calls(reply, _TOOLS)
        except RunEnded as ended:
            self.note("tool calling", "warning", f"{ended.reason}. {ADVICE['tools']}")
        except Fault as fault:
            if fault.kind not in ("tools", "rejected_view"):
                raise
            self.note("tool calling", "failed", f"{str(fault).rstrip('.')}. {ADVICE['tools']}")
        else:
            if reply.tool_calls:
                self.note("tool calling", "ok", "works")
            else:
                self.note("tool calling", "warning", f"no call was made. {ADVICE['tools']}")

    def long_prompt(self) -> None:
        """Check that a long prompt is read whole, by the number of tokens that is reported."""
        tokens, subject = self._affordable(), "long prompts"
        if self._expected.peak_tokens < _PROBE_TOKENS[0]:
            return
        if not self._short or tokens < _PROBE_TOKENS[0]:
            why = "within a tenth of the cap" if self._short else "without usage"
            self.note(subject, "warning", f"silent truncation cannot be checked {why}")
            return
        lines, short_seconds = tokens // _FILLER_TOKENS, self.checked.seconds_per_call or 0.0
        try:
            usage = reported_usage(self._ask(_padded(lines)))
        except Fault as fault:
            if fault.kind != "context_overflow":
                raise
            ends = "runs with such views will end as context_overflow"
            self.note(subject, "warning", f"about {tokens:,} tokens are refused: {ends}")
            return
        mean = self._expected.input_tokens / self._expected.calls
        slower = max(self._seconds - short_seconds, 0) * mean / tokens
        self.checked.seconds_per_call = short_seconds + slower
        if usage is None or usage.input == self._short.input:
            self.note(subject, "warning", "the reported usage does not follow the prompt's size")
        elif usage.input < (lines - _FEW_LINES) * len(_FILLER.split()):
            self.note(
                subject,
                "failed",
                f"the server silently cut a prompt of about {tokens:,} tokens to {usage.input:,}. "
                "Raise its context (OLLAMA_CONTEXT_LENGTH in Ollama), or use shorter lengths",
            )
        else:
            self.note(subject, "ok", f"about {tokens:,} tokens were read whole")

    def _affordable(self) -> int:
        live, price = self.caller.live, self.caller.price
        limits = [self._expected.peak_tokens, _PROBE_TOKENS[1]]
        limits += [live.max_total_tokens // 10] if live.max_total_tokens else []
        if price and price.rates.input:
            limits.append(int(live.max_cost / 10 / price.rates.input * 1e6))
        return min(limits)

    def _ask(self, text: str, **options: Any) -> AIMessage:
        started = time.monotonic()
        reply = self.caller.reply(secrets.token_hex(8), _PAYER, [HumanMessage(text)], options)
        self._seconds = time.monotonic() - started
        return reply


def _padded(lines: int) -> str:
    return f"{_FILLER * lines}\n\nReply with the one word OK."
