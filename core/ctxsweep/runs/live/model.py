"""The chat model of one live run. The agent, its strategy and its memory all call this one."""

import threading
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import PrivateAttr

from ctxsweep.pricing.usage import reported_usage
from ctxsweep.runs.fingerprint import digest_of
from ctxsweep.runs.live.account import Account, NoRoomToReply
from ctxsweep.runs.live.faults import Fault, fault_of
from ctxsweep.runs.live.usage import silent_cut
from ctxsweep.runtime.history.messages import to_openai
from ctxsweep.runtime.records import Ending, RunEnded, SweepPaused

_FAILURES_IN_A_ROW = 3
_T = TypeVar("_T")


class Breaker:
    """Pauses a sweep whose calls keep failing, where each run would otherwise fail in turn."""

    def __init__(self) -> None:
        self._failures, self._reason = 0, ""
        self._lock = threading.Lock()

    def check(self) -> None:
        if self._failures >= _FAILURES_IN_A_ROW:
            raise SweepPaused(f"{self._failures} calls in a row failed: {self._reason}")

    def note(self, failure: str | None) -> None:
        with self._lock:
            self._failures = self._failures + 1 if failure else 0
            self._reason = failure or self._reason


class LiveModel(BaseChatModel):
    """It raises only `RunEnded` and `SweepPaused`."""

    account: Account
    breaker: Breaker
    payer: str
    """Names the run in the journal."""
    halt: RunEnded | SweepPaused | None = None
    """An outage or a pause. It is kept, since a strategy may swallow what its model raises."""
    _asked: Counter[str] = PrivateAttr(default_factory=Counter)

    def ask_once(self, messages: Sequence[BaseMessage], tools: Sequence[Any] = ()) -> AIMessage:
        """Runs that put the very same question share one reply: same luck, and one payment."""
        options = {"tools": list(tools)} if tools else {}
        return self._reply(_digest(messages, options), messages, options)

    def bind_tools(
        self, tools: Sequence[Any], *, tool_choice: str | None = None, **kwargs: Any
    ) -> Runnable[LanguageModelInput, AIMessage]:
        return self.bind(tools=list(map(convert_to_openai_tool, tools)), tool_choice=tool_choice)

    def get_num_tokens_from_messages(
        self, messages: list[BaseMessage], tools: Sequence[Any] | None = None
    ) -> int:
        """Free, but some providers count over the network."""
        client = self.account.client

        def count(seconds: float) -> int:
            try:
                return client.model.get_num_tokens_from_messages(messages)
            except Exception as error:
                raise fault_of(error, client.keys) from None

        return self._guarded(lambda: self.account.retries.run(count), is_new=True)

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **kwargs: Any,
    ) -> ChatResult:
        given = {"stop": stop} | {name: kwargs.get(name) for name in ("tools", "tool_choice")}
        options = {name: value for name, value in given.items() if value}
        content = _digest(messages, options)
        # An agent that comes back to the same view is asked again, as it would be in earnest.
        self._asked[content] += 1
        request = digest_of([self.payer, content, self._asked[content]])
        reply = self._reply(request, messages, options)
        return ChatResult(generations=[ChatGeneration(message=reply)])

    def _reply(
        self, request: str, messages: Sequence[BaseMessage], options: dict[str, Any]
    ) -> AIMessage:
        # A call that failed before must not keep a resumed sweep from getting past it.
        is_new = request not in self.account.journal.tried_before
        reply = self._guarded(
            lambda: self.account.reply(request, self.payer, messages, options), is_new=is_new
        )
        if is_new:
            self.breaker.note(None)
        if cut := silent_cut(messages, reported_usage(reply)):
            raise RunEnded(Ending.CONTEXT_OVERFLOW, cut)
        return reply

    def _guarded(self, call: Callable[[], _T], *, is_new: bool) -> _T:
        if self.halt:
            raise self.halt
        try:
            self.breaker.check()
            return call()
        except SweepPaused as pause:
            self.halt = pause
        except NoRoomToReply as error:
            self.halt = RunEnded(Ending.ERROR, str(error))
        except Fault as fault:
            if fault.kind in ("context_overflow", "rejected_view"):
                raise RunEnded(Ending(fault.kind), str(fault)) from None
            passes = fault.kind in ("outage", "busy")
            self.halt = RunEnded(Ending.ERROR, str(fault)) if passes else SweepPaused(fault.advised)
        if is_new and isinstance(self.halt, RunEnded):
            self.breaker.note(self.halt.reason)
        raise self.halt

    @property
    def _llm_type(self) -> str:
        return "ctxsweep-live"


def _digest(messages: Sequence[BaseMessage], options: dict[str, Any]) -> str:
    return digest_of([list(map(to_openai, messages)), options])
