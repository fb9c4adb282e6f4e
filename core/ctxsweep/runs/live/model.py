"""The chat model of one live run. The agent, its strategy and its memory all call this one."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import PrivateAttr

from ctxsweep.runs.fingerprint import digest_of
from ctxsweep.runs.live.caller import ModelCaller, NoRoomToReply
from ctxsweep.runs.live.replies import check_prompt_was_read
from ctxsweep.runs.paid.faults import Fault, fault_of
from ctxsweep.runtime.history.messages import to_openai
from ctxsweep.runtime.records import Ending, RunEnded, SweepPaused

_T = TypeVar("_T")


class LiveModel(BaseChatModel):
    """A chat model whose calls are capped and saved. It raises `RunEnded` or `SweepPaused`."""

    caller: ModelCaller
    payer: str
    """Names the run in the journal."""
    halt: RunEnded | SweepPaused | None = None
    """An outage or a pause. It is kept, since a strategy may swallow what its model raises."""
    _asked: Counter[str] = PrivateAttr(default_factory=Counter)

    def ask_once(self, messages: Sequence[BaseMessage], tools: Sequence[Any] = ()) -> AIMessage:
        """Ask a question. All runs that ask the same one share a single paid reply."""
        options = {"tools": list(tools)} if tools else {}
        return self._reply(_digest(messages, options), messages, options)

    def bind_tools(
        self, tools: Sequence[Any], *, tool_choice: str | None = None, **kwargs: Any
    ) -> Runnable[LanguageModelInput, AIMessage]:
        return self.bind(tools=list(map(convert_to_openai_tool, tools)), tool_choice=tool_choice)

    def get_num_tokens_from_messages(
        self, messages: list[BaseMessage], tools: Sequence[Any] | None = None
    ) -> int:
        """The provider's own count. It is free, but may need the network."""
        client = self.caller.client

        def count(seconds: float) -> int:
            try:
                return client.model.get_num_tokens_from_messages(messages)
            except Exception as error:
                raise fault_of(error, client.keys) from None

        return self._guarded(lambda: self.caller.retries.run(count), is_new=True)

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
        # An agent that comes back to the same view is asked again, as it would be in production.
        self._asked[content] += 1
        request = digest_of([self.payer, content, self._asked[content]])
        reply = self._reply(request, messages, options)
        return ChatResult(generations=[ChatGeneration(message=reply)])

    def _reply(
        self, request: str, messages: Sequence[BaseMessage], options: dict[str, Any]
    ) -> AIMessage:
        # A call that failed before must not keep a resumed sweep from getting past it.
        is_new = request not in self.caller.journal.tried_before
        reply = self._guarded(
            lambda: self.caller.reply(request, self.payer, messages, options), is_new=is_new
        )
        if is_new:
            self.caller.breaker.note(None)
        check_prompt_was_read(messages, reply)
        return reply

    def _guarded(self, call: Callable[[], _T], *, is_new: bool) -> _T:
        if self.halt:
            raise self.halt
        try:
            self.caller.breaker.check()
            return call()
        except SweepPaused as pause:
            self.halt = pause
        except NoRoomToReply as error:
            self.halt = RunEnded(Ending.ERROR, str(error))
        except Fault as fault:
            if fault.is_caused_by_view:
                raise RunEnded(Ending(fault.kind), str(fault)) from None
            if fault.is_temporary:
                self.halt = RunEnded(Ending.ERROR, str(fault))
            else:
                self.halt = SweepPaused(fault.with_advice)
        if is_new and isinstance(self.halt, RunEnded):
            self.caller.breaker.note(self.halt.reason)
        raise self.halt

    @property
    def _llm_type(self) -> str:
        return "ctxsweep-live"


def _digest(messages: Sequence[BaseMessage], options: dict[str, Any]) -> str:
    return digest_of([list(map(to_openai, messages)), options])
