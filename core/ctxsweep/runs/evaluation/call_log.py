"""The callback that records every LangChain model call of a run and books it under the cap."""

import asyncio
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, cast
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.outputs import LLMResult
from langchain_core.tracers.context import register_configure_hook
from langchain_core.utils.function_calling import convert_to_openai_tool

from ctxsweep.pricing.prices import find_price
from ctxsweep.pricing.usage import Usage, reported_usage
from ctxsweep.runs.paid.faults import Fault, fault_of
from ctxsweep.runs.paid.keys import Keys
from ctxsweep.runs.paid.spending import (
    Booking,
    PlannedCall,
    SpendingLimit,
    bytes_sent,
    prompt_bound,
)
from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.history.messages import role_of, text_of
from ctxsweep.runtime.history.tokens import TokenCounter
from ctxsweep.runtime.records import Ending, RunEnded, SweepPaused
from ctxsweep.runtime.strategies.metering import is_metering
from ctxsweep.runtime.strategies.users.guard import Abandoned
from ctxsweep.runtime.strategies.viewer import TurnView

_OUTPUT_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens", "num_predict")
_LOOK_BACK = 8
"""A view is still recognised if other code appends fewer messages than this to it."""


@dataclass(frozen=True)
class MadeView:
    """A view that the strategy made, with the history that it was made from."""

    history: list[BaseMessage]
    viewing: TurnView


@dataclass
class ModelCall:
    """One call to a model, by the agent or by its strategy."""

    node_path: str
    """The graph node that made the call, after the nodes of any enclosing graphs."""
    model: str
    sent: list[BaseMessage]
    tools: Sequence[Any]
    made: MadeView | None
    by_strategy: bool
    reply: AIMessage | None = None
    reported: Usage | None = None
    usage: Usage | None = None
    """As reported, or else as counted."""


@dataclass(eq=False)
class CallLog(BaseCallbackHandler):
    """One run's calls. To stop the run it raises `Abandoned`, which no retry catches."""

    limit: SpendingLimit
    payer: str
    counter: TokenCounter
    keys: Keys
    stop: threading.Event
    max_turns: int
    threads_before: set[threading.Thread]
    """The threads that ran before the evaluation began, and so are not the agent's."""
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
        self._open: dict[UUID, tuple[ModelCall, Booking]] = {}
        self._waiting: set[UUID] = set()
        self._views: dict[tuple[str, str], MadeView] = {}
        self._bytes: dict[int, tuple[BaseMessage, int]] = {}
        self._schemas: dict[int, tuple[Any, dict[str, Any]]] = {}
        self._turns = 0
        _OPEN.append(self)

    @property
    def is_waiting_for_room(self) -> bool:
        """Whether the run is held up only by other runs' calls under the cap."""
        return bool(self._waiting) and not self._open

    @contextmanager
    def watching(self) -> Iterator[None]:
        token = _WATCHER.set(self)
        try:
            yield
        finally:
            _WATCHER.reset(token)

    def close(self) -> None:
        """Refuse further calls. A call that never returned stays counted as it was booked."""
        self.halt = self.halt or RunEnded(Ending.DONE, "")
        with suppress(ValueError):
            _OPEN.remove(self)
        for _, booking in list(self._open.values()):
            self.limit.release(booking)
        self._open.clear()

    def viewed(self, history: History, viewing: TurnView) -> None:
        if viewing.view:
            self._views[_message_key(viewing.view[-1])] = MadeView(history[:], viewing)

    def on_chat_model_start(
        self, serialized: Any, messages: list[list[BaseMessage]], *, run_id: UUID, **more: Any
    ) -> None:
        sent, settings = list(messages[0]), more.get("invocation_params") or {}
        metadata, by_strategy = more.get("metadata") or {}, is_metering()
        step = str(metadata.get("langgraph_checkpoint_ns", ""))
        views = (self._views.get(_message_key(message)) for message in sent[: -_LOOK_BACK - 1 : -1])
        call = ModelCall(
            node_path="/".join(node.partition(":")[0] for node in step.split("|")),
            model=str(metadata.get("ls_model_name") or (serialized or {}).get("name") or "model"),
            sent=sent,
            tools=list(map(self._schema_of, settings.get("tools") or ())),
            made=None if by_strategy else next(filter(None, views), None),
            by_strategy=by_strategy,
        )
        limits = [metadata.get("ls_max_tokens"), *map(settings.get, _OUTPUT_LIMITS)]
        limit = next((n for n in limits if isinstance(n, int) and n > 0), None)
        try:
            self._check_wanted()
            self._count_turn(call)
            self._book(run_id, call, limit, step)
        except (RunEnded, SweepPaused) as halt:
            self.halt = self.halt or halt
            raise Abandoned from None
        if not self.is_checking:
            self.calls.append(call)

    def on_llm_start(self, serialized: Any, prompts: list[str], **more: Any) -> None:
        self.on_chat_model_start(serialized, [[HumanMessage(prompts[0])]], **more)

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **more: Any) -> None:
        with self._finishing(run_id) as opened:
            if opened is None:
                return
            (call, booking), first = opened, response.generations[0][0]
            reply = call.reply = getattr(first, "message", None) or AIMessage(first.text)
            reported = call.reported = reported_usage(reply)
            usage = reported or Usage(
                self.counter.total(call.sent) + self.counter.schemas(call.tools), None
            )
            call.usage = replace(usage, output=usage.output or self.counter.measure(reply))
            served = reply.response_metadata.get("model_name")
            if isinstance(served, str) and not find_price(call.model) and find_price(served):
                self.limit.served_as[call.model] = served
            self.limit.settle(booking, reported, call.usage)
            if call.made:
                self._views.pop(_message_key(call.made.viewing.view[-1]), None)

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **more: Any) -> None:
        with self._finishing(run_id) as opened:
            if opened and isinstance(error, Exception):
                self.faults.append((error, fault := fault_of(error, self.keys)))
                if not fault.billable:
                    self.limit.refund(opened[1])

    @contextmanager
    def _finishing(self, run_id: UUID) -> Iterator[tuple[ModelCall, Booking] | None]:
        """Yield the open call with this id, if there is one, and release it afterwards."""
        opened = self._open.pop(run_id, None)
        try:
            yield opened
        except SweepPaused as pause:  # The journal could not be written.
            self.halt = self.halt or pause
        finally:
            if opened:
                self.limit.release(opened[1])

    def _check_wanted(self) -> None:
        if self.halt:
            raise self.halt
        if self.stop.is_set() and not self.is_checking:
            raise SweepPaused("stopped")

    def _count_turn(self, call: ModelCall) -> None:
        if call.by_strategy or self.is_checking:
            return
        with self._lock:
            self._turns += 1
            if self._turns > self.max_turns:
                reason = f"it passed {self.max_turns} model calls (--max-turns)"
                raise RunEnded(Ending.STEP_CAP, reason)

    def _book(self, run_id: UUID, call: ModelCall, output_limit: int | None, step: str) -> None:
        bound = prompt_bound(sum(map(self._bytes_of, call.sent)), call.tools)
        planned = PlannedCall(self.payer, call.model, bound, output_limit, step=step)
        self._waiting.add(run_id)
        try:
            booking = self.limit.book(planned, self._check_wanted, can_wait=not _is_in_event_loop())
        finally:
            self._waiting.remove(run_id)
        self._open[run_id] = call, booking
        if self.halt:  # The run was closed just now, and would never release this call.
            self.limit.refund(booking)
            raise self.halt

    def _schema_of(self, tool: Any) -> Any:
        """The tool's schema. A scripted model may bind the tool itself instead."""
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


def _is_in_event_loop() -> bool:
    """Whether waiting here would block an event loop, and with it the calls that are waited for."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def _message_key(message: BaseMessage) -> tuple[str, str]:
    """A key that is the same for a message and its copies, whatever their ids or cache marks."""
    return str(message.__dict__.get("tool_call_id") or role_of(message)), text_of(message)


class _CurrentLog:
    """Finds the current run's log. A plain thread has no context, and gets the only open log."""

    def get(self) -> CallLog | None:
        if (log := _WATCHER.get()) is None and len(logs := _OPEN[:]) == 1:
            return None if threading.current_thread() in logs[0].threads_before else logs[0]
        return log


_OPEN: list[CallLog] = []
_WATCHER: ContextVar[CallLog | None] = ContextVar("ctxsweep_calls", default=None)
# LangChain only reads the variable, each time it sets up a call.
register_configure_hook(cast(Any, _CurrentLog()), inheritable=True)
