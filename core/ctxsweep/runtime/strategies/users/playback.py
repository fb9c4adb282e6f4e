"""Running any `AgentMiddleware` in a real `create_agent`, one turn at a time.

The agent lives on a thread of its own. Its replies and tool results come from the history, and
when the history runs out it waits inside its model call, whose input is the view. So every hook,
reducer and state key behaves as it does in production.
"""

import asyncio
import threading
import weakref
from collections import deque
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage, SystemMessage
from langgraph.checkpoint.memory import InMemorySaver

from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.history.messages import calls_of, role_of
from ctxsweep.runtime.history.tokens import TokenCounter
from ctxsweep.runtime.strategies.base import Spending, View
from ctxsweep.runtime.strategies.metering import metered
from ctxsweep.runtime.strategies.users.guard import Abandoned, Hung, abandon
from ctxsweep.runtime.strategies.viewer import StrategyError

_HOOKS = (
    *("before_agent", "before_model", "wrap_model_call"),
    *("after_model", "wrap_tool_call", "after_agent"),
)


class _Recording:
    """The recorded side of the conversation, as the agent's thread sees it."""

    def __init__(self) -> None:
        self.inbox: SimpleQueue[list[BaseMessage] | None] = SimpleQueue()
        self.outbox: SimpleQueue[View | BaseException] = SimpleQueue()
        self.spending = Spending()
        self.waiting: deque[BaseMessage] = deque()
        self.results: dict[str, BaseMessage] = {}
        self.reply: BaseMessage | None = None

    def receive(self) -> None:
        if (messages := self.inbox.get()) is None:
            raise Abandoned
        self.waiting.extend(messages)

    def take_input(self) -> list[BaseMessage]:
        taken = []
        while self.waiting and role_of(self.waiting[0]) != "assistant":
            taken.append(self.waiting.popleft())
        return taken

    def answer(self, view: View) -> BaseMessage:
        if self.reply is None:  # Else the middleware is retrying the same turn.
            if not self.waiting:
                self.outbox.put(view)
                self.receive()
            self.reply, self.results = self.waiting.popleft(), {}
            while self.waiting and role_of(self.waiting[0]) == "tool":
                result = self.waiting.popleft()
                self.results[result.__dict__["tool_call_id"]] = result
        return self.reply


class _ReplayMiddleware(AgentMiddleware[Any, Any]):
    """The innermost middleware, which stands in for the model and the tools."""

    def __init__(self, recording: _Recording) -> None:
        self._recording = recording

    def wrap_model_call(self, request: Any, handler: Any) -> Any:
        system = [request.system_message] if request.system_message else []
        return self._recording.answer([*system, *request.messages])

    async def awrap_model_call(self, request: Any, handler: Any) -> Any:
        return self.wrap_model_call(request, handler)

    def wrap_tool_call(self, request: Any, handler: Any) -> Any:
        return self._recording.results[request.tool_call["id"]]

    async def awrap_tool_call(self, request: Any, handler: Any) -> Any:
        return self.wrap_tool_call(request, handler)


class _InputMiddleware(AgentMiddleware[Any, Any]):
    """The outermost middleware, which adds what a person said while tools were running."""

    def __init__(self, recording: _Recording) -> None:
        self._recording = recording

    def before_model(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        self._recording.reply = None
        said = self._recording.take_input()
        return {"messages": said} if said else None


class Playback:
    """An agent that replays one conversation. Its thread ends when this object is dropped."""

    def __init__(
        self, make: Callable[[], Any], model: BaseChatModel, counter: TokenCounter
    ) -> None:
        self._recording, self._given = _Recording(), 0
        self._thread = threading.Thread(
            target=_play, args=(self._recording, make, model, counter), daemon=True
        )
        self._thread.start()
        weakref.finalize(self, self._recording.inbox.put, None)

    def continues_with(self, history: History) -> bool:
        """Whether the history holds a reply to the model call that the agent waits in."""
        return len(history) > self._given and role_of(history[self._given]) == "assistant"

    def view(self, history: History, spending: Spending, seconds: float | None) -> View:
        self._recording.inbox.put(
            [message.model_copy(deep=True) for message in history[self._given :]]
        )
        self._given = len(history)
        try:
            outcome = self._recording.outbox.get(timeout=seconds)
        except Empty:
            abandon(self._thread)
            raise Hung(seconds) from None
        if isinstance(outcome, BaseException):
            raise outcome
        spent = self._recording.spending
        spending.input_tokens += spent.input_tokens
        spending.output_tokens += spent.output_tokens
        spent.input_tokens = spent.output_tokens = 0
        return outcome


def _play(
    recording: _Recording, make: Callable[[], Any], model: BaseChatModel, counter: TokenCounter
) -> None:
    try:
        with metered(recording.spending, counter), asyncio.Runner() as runner:
            _play_rounds(recording, make(), model, runner)
    except BaseException as error:
        recording.outbox.put(error)


def _play_rounds(
    recording: _Recording, made: Any, model: BaseChatModel, runner: asyncio.Runner
) -> None:
    layers = list(made) if isinstance(made, list | tuple) else [made]
    if not all(isinstance(layer, AgentMiddleware) for layer in layers):
        raise StrategyError(f"it returned a {type(made).__name__}, not an AgentMiddleware")
    recording.receive()
    first = recording.waiting[0] if recording.waiting else None
    system = first if isinstance(first, SystemMessage) else None
    if system is not None:
        recording.waiting.popleft()
    agent: Any = create_agent(
        model,
        system_prompt=system,
        middleware=[_InputMiddleware(recording), *layers, _ReplayMiddleware(recording)],
        checkpointer=InMemorySaver(),
    )
    config = {"configurable": {"thread_id": "playback"}, "recursion_limit": 10**7}
    is_async = any(map(_is_async_only, layers))
    while True:
        recording.reply, arguments = None, ({"messages": recording.take_input()}, config)
        if is_async:
            runner.run(agent.ainvoke(*arguments, durability="exit"))
        else:
            agent.invoke(*arguments, durability="exit")
        if recording.reply is None or calls_of(recording.reply):
            raise StrategyError("it ended or paused the agent's run before the next model call")


def _is_async_only(layer: AgentMiddleware[Any, Any]) -> bool:
    def defines(hook: str) -> bool:
        return getattr(type(layer), hook) is not getattr(AgentMiddleware, hook)

    return any(defines(f"a{hook}") and not defines(hook) for hook in _HOOKS)
