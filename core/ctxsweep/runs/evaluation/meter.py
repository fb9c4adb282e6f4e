"""Sees every LangChain model call of a run, whoever makes it: books it, caps it and notes it."""

import secrets
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, cast
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.outputs import LLMResult
from langchain_core.tracers.context import register_configure_hook
from langchain_core.utils.function_calling import convert_to_openai_tool

from ctxsweep.pricing.prices import Price, find_price, parse_price
from ctxsweep.pricing.usage import Usage, reported_usage
from ctxsweep.runs.live.faults import Fault, Keys, fault_of
from ctxsweep.runs.live.journal import Budget, Entry, Journal
from ctxsweep.runs.live.usage import bytes_sent, most_usage
from ctxsweep.runs.spec import AgentSpec
from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.history.messages import role_of, text_of
from ctxsweep.runtime.history.tokens import TokenCounter
from ctxsweep.runtime.records import Ending, RunEnded, SweepPaused
from ctxsweep.runtime.strategies.metering import is_metering
from ctxsweep.runtime.strategies.users.guard import Abandoned
from ctxsweep.runtime.strategies.viewer import TurnView

_OUTPUT_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens", "num_predict")
_LOOK_BACK = 8
"""How many messages other code may put after a view, which is then still known for what it is."""


@dataclass(frozen=True)
class MadeView:
    history: list[BaseMessage]
    viewing: TurnView


@dataclass
class ModelCall:
    lane: str
    """The node that made it, within the nodes around that."""
    model: str
    sent: list[BaseMessage]
    tools: Sequence[Any]
    made: MadeView | None
    by_strategy: bool
    reply: AIMessage | None = None
    reported: Usage | None = None
    usage: Usage | None = None
    """As reported, or else as counted."""


class SpendingLimit:
    """The caps of a whole evaluation, which all its runs share."""

    def __init__(self, spec: AgentSpec, price: str | None, journal: Journal) -> None:
        self.spec, self.journal, self.budget = spec, journal, Budget(spec, journal)
        self.unpriced: dict[str, None] = {}
        self.served_as: dict[str, str] = {}
        """What the replies call a model, where it is asked for by a deployment's name."""
        self.threads_before = set(threading.enumerate())
        self._price = parse_price(price) if price else None
        self._longest_reply, self._unseen_input = spec.max_output_tokens, 0

    def price_of(self, model: str) -> Price | None:
        return self._price or find_price(self.served_as.get(model, model))

    def bound(self, call: ModelCall, message_bytes: int, output_limit: int | None) -> Usage:
        """The most that the call can take. Where the model sets no limit, the most seen so far."""
        price = self.price_of(call.model)
        if price is None and call.model not in self.unpriced:
            self.unpriced[call.model] = None
            capped = {"max_total_tokens": self.spec.token_cap}
            self.budget.caps = self.spec.model_copy(update=capped)
        output = output_limit or self._longest_reply
        return most_usage([], call.tools, output, price, message_bytes + self._unseen_input)

    def learn(self, bound: Usage, usage: Usage) -> None:
        """A provider's own tools, or a file that it fetches, take input that no prompt shows."""
        self._longest_reply = max(self._longest_reply, usage.output or 0)
        self._unseen_input += max(usage.input - bound.input, 0)

    def charged(self, entry: Entry, model: str, usage: Usage) -> Entry:
        price = self.price_of(model)
        return replace(entry, tokens=usage.total, usd=usage.cost(price) if price else 0.0)


@dataclass
class _Flight:
    call: ModelCall
    bound: Usage
    entry: Entry
    hold: ExitStack


@dataclass(eq=False)
class CallLog(BaseCallbackHandler):
    """One run's calls. To stop the run it raises `Abandoned`, which no retry catches."""

    purse: SpendingLimit
    payer: str
    counter: TokenCounter
    keys: Keys
    stop: threading.Event
    calls: list[ModelCall] = field(default_factory=list)
    halt: RunEnded | SweepPaused | None = None
    faults: list[tuple[BaseException, Fault]] = field(default_factory=list)
    is_checking: bool = False
    """A judge's calls count against the cap, and are no part of the agent's cost."""
    took_strategy: bool = False
    took_model: bool = False
    is_opaque: bool = False
    """Whether the strategy is the user's own middleware, whose views only the model sees."""

    raise_error = True
    ignore_chain = ignore_agent = ignore_retriever = ignore_retry = ignore_custom_event = True

    def __post_init__(self) -> None:
        self._lock = threading.Lock()
        self._flights: dict[UUID, _Flight] = {}
        self._views: dict[tuple[str, str], MadeView] = {}
        self._bytes: dict[int, tuple[BaseMessage, int]] = {}
        self._schemas: dict[int, tuple[Any, dict[str, Any]]] = {}
        self._turns = 0
        _OPEN.append(self)

    @contextmanager
    def watching(self) -> Iterator[None]:
        token = _WATCHER.set(self)
        try:
            yield
        finally:
            _WATCHER.reset(token)

    def close(self) -> None:
        """No further call is let through. One that never came back stays booked at its most."""
        self.halt = self.halt or RunEnded(Ending.DONE, "")
        with suppress(ValueError):
            _OPEN.remove(self)
        for run_id in list(self._flights):
            if flight := self._flights.pop(run_id, None):
                flight.hold.close()

    def viewed(self, history: History, viewing: TurnView) -> None:
        if viewing.view:
            self._views[_mark(viewing.view[-1])] = MadeView(history[:], viewing)

    def on_chat_model_start(
        self, serialized: Any, messages: list[list[BaseMessage]], *, run_id: UUID, **more: Any
    ) -> None:
        sent, settings = list(messages[0]), more.get("invocation_params") or {}
        metadata, by_strategy = more.get("metadata") or {}, is_metering()
        nodes = str(metadata.get("langgraph_checkpoint_ns", "")).split("|")
        views = (self._views.get(_mark(message)) for message in sent[: -_LOOK_BACK - 1 : -1])
        call = ModelCall(
            lane="/".join(node.partition(":")[0] for node in nodes),
            model=str(metadata.get("ls_model_name") or (serialized or {}).get("name") or "model"),
            sent=sent,
            tools=list(map(self._schema_of, settings.get("tools") or ())),
            made=None if by_strategy else next(filter(None, views), None),
            by_strategy=by_strategy,
        )
        limits = [metadata.get("ls_max_tokens"), *map(settings.get, _OUTPUT_LIMITS)]
        limit = next((n for n in limits if isinstance(n, int) and n > 0), None)
        try:
            self._admit(call)
            self._book(run_id, call, limit)
        except (RunEnded, SweepPaused) as halt:
            self.halt = self.halt or halt
            raise Abandoned from None
        if not self.is_checking:
            self.calls.append(call)

    def on_llm_start(self, serialized: Any, prompts: list[str], **more: Any) -> None:
        self.on_chat_model_start(serialized, [[HumanMessage(prompts[0])]], **more)

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **more: Any) -> None:
        if (flight := self._flights.pop(run_id, None)) is None:
            return
        call, first = flight.call, response.generations[0][0]
        with flight.hold:
            reply = call.reply = getattr(first, "message", None) or AIMessage(first.text)
            reported = call.reported = reported_usage(reply)
            usage = reported or Usage(
                self.counter.total(call.sent) + self.counter.schemas(call.tools), None
            )
            call.usage = replace(usage, output=usage.output or self.counter.measure(reply))
            served = reply.response_metadata.get("model_name")
            if isinstance(served, str) and not find_price(call.model) and find_price(served):
                self.purse.served_as[call.model] = served
            self.purse.learn(flight.bound, call.usage)
            answered = replace(flight.entry, state="answered", usage=reported)
            self._write(self.purse.charged(answered, call.model, call.usage))
        if call.made:
            self._views.pop(_mark(call.made.viewing.view[-1]), None)

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **more: Any) -> None:
        if (flight := self._flights.pop(run_id, None)) is None:
            return
        with flight.hold:
            if isinstance(error, Exception):
                self.faults.append((error, fault := fault_of(error, self.keys)))
                if not fault.billable:
                    self._write(replace(flight.entry, state="refused", tokens=0, usd=0.0))

    def _admit(self, call: ModelCall) -> None:
        if self.halt:
            raise self.halt
        if self.is_checking:
            return
        if self.stop.is_set():
            raise SweepPaused("stopped")
        with self._lock:
            self._turns += not call.by_strategy
            if self._turns > (most := self.purse.spec.max_turns):
                raise RunEnded(Ending.STEP_CAP, f"it passed {most} model calls (--max-turns)")

    def _book(self, run_id: UUID, call: ModelCall, output_limit: int | None) -> None:
        bound = self.purse.bound(call, sum(map(self._bytes_of, call.sent)), output_limit)
        entry = Entry(secrets.token_hex(8), "", self.payer, "sent", 0, 0.0, 0)
        entry, hold = self.purse.charged(entry, call.model, bound), ExitStack()
        # A call of this run that is still open may be waiting for this one.
        hold.enter_context(self.purse.budget.holding(entry, waits=not self._flights))
        self._flights[run_id] = _Flight(call, bound, entry, hold)
        if self.halt:  # The run was given up while it waited for room.
            self._write(replace(entry, state="refused", tokens=0, usd=0.0))
            self.close()
            raise self.halt

    def _schema_of(self, tool: Any) -> Any:
        """A provider's client binds schemas, but a scripted model may bind the tools themselves."""
        if isinstance(tool, dict):
            return tool
        if id(tool) not in self._schemas:
            try:
                self._schemas[id(tool)] = tool, convert_to_openai_tool(tool)
            except (TypeError, ValueError):
                self._schemas[id(tool)] = tool, {"description": str(tool)}
        return self._schemas[id(tool)][1]

    def _bytes_of(self, message: BaseMessage) -> int:
        if (known := self._bytes.get(id(message))) is None:
            known = self._bytes[id(message)] = (message, bytes_sent(message))
        return known[1]

    def _write(self, entry: Entry) -> None:
        try:
            self.purse.journal.write(entry)
        except SweepPaused as pause:
            self.halt = self.halt or pause


def _mark(message: BaseMessage) -> tuple[str, str]:
    """The same for a copy, with or without an id or a cache mark."""
    return str(message.__dict__.get("tool_call_id") or role_of(message)), text_of(message)


class _CurrentLog:
    """A plain thread has no context. One that the agent started belongs to the only open run."""

    def get(self) -> CallLog | None:
        if (log := _WATCHER.get()) is None and len(logs := _OPEN[:]) == 1:
            return None if threading.current_thread() in logs[0].purse.threads_before else logs[0]
        return log


_OPEN: list[CallLog] = []
_WATCHER: ContextVar[CallLog | None] = ContextVar("ctxsweep_calls", default=None)
# LangChain only reads the variable, each time it sets up a call.
register_configure_hook(cast(Any, _CurrentLog()), inheritable=True)
