"""Builds the user's agent and plays a task's rounds through it, sync or async, within a time."""

import asyncio
import inspect
import re
import threading
import time
import uuid
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import Future
from copy import deepcopy
from typing import Any

from langchain_core.messages import convert_to_messages
from langgraph.types import Command

from ctxsweep.runs.evaluation.meter import CallLog
from ctxsweep.runs.live.retries import awaited, shared_loop
from ctxsweep.runtime.errors import InputError, brief
from ctxsweep.runtime.records import Ending, RunEnded
from ctxsweep.runtime.strategies.users.guard import abandon

_GRACE_SECONDS = 10.0
"""How long a stopped evaluation waits for the call or the tool in hand."""
_ONLY_ASYNC = re.compile(
    r"No synchronous function|does not support sync|Synchronous (implementation|calls)", re.I
)


class AgentRunner:
    """Runs the user's code for one run, on a thread or a loop that can be given up on."""

    def __init__(self, log: CallLog, seconds: float) -> None:
        self._log, self._seconds, self._started = log, seconds, time.monotonic()

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """The function's result, awaited if it needs to be."""
        result = self._on_thread(lambda: function(*arguments))
        return self._on_loop(result) if inspect.isawaitable(result) else result

    def play(self, agent: Any, rounds: list[Any], *, is_async: bool) -> Any:
        """What the last round returned."""
        config, state = {"configurable": {"thread_id": str(uuid.uuid4())}}, None
        remembers = bool(getattr(getattr(agent, "bound", agent), "checkpointer", None))
        for asked in deepcopy(rounds):
            given = asked if remembers or state is None else _continued(state, asked)
            state = self.call(agent.ainvoke if is_async else agent.invoke, given, config)
        return state

    def _on_thread(self, work: Callable[[], Any]) -> Any:
        outcome: Future[Any] = Future()

        def run() -> None:
            try:
                with self._log.watching():
                    outcome.set_result(work())
            except BaseException as error:
                outcome.set_exception(error)

        thread = threading.Thread(target=run, name="ctxsweep-agent", daemon=True)
        thread.start()
        try:
            return self._result(outcome)
        finally:
            if not outcome.done():
                abandon(thread)

    def _on_loop(self, waiting: Awaitable[Any]) -> Any:
        async def watched() -> Any:
            with self._log.watching():
                return await waiting

        outcome = asyncio.run_coroutine_threadsafe(watched(), shared_loop())
        try:
            return self._result(outcome)
        finally:
            outcome.cancel()

    def _result(self, outcome: Future[Any]) -> Any:
        left = self._seconds - (time.monotonic() - self._started)
        try:
            return awaited(outcome, left, self._log.stop, _GRACE_SECONDS)
        except TimeoutError:
            if outcome.done():  # The user's own.
                raise
            raise RunEnded(Ending.TIMEOUT, f"it passed {self._seconds:g} s (--timeout)") from None


def check_agent(agent: Any) -> None:
    if not hasattr(agent, "invoke"):
        hint = ": call its compile()" if hasattr(agent, "compile") else ", not an agent"
        raise InputError(f"make_agent returned {brief(repr(agent))}{hint}")


def has_async_parts(part: Any) -> bool:
    """Whether a node or a tool of the graph, or of a subgraph, can only be awaited."""
    inner = [*getattr(part, "tools_by_name", {}).values(), getattr(part, "bound", None)]
    inner += nodes.values() if isinstance(nodes := getattr(part, "nodes", None), dict) else []
    is_async = getattr(part, "afunc", None) or getattr(part, "coroutine", None)
    is_own = bool(is_async) and getattr(part, "func", None) is None
    return is_own or any(has_async_parts(own) for own in inner if own is not None)


def asks_for_async(error: BaseException) -> bool:
    """Whether it is LangChain's refusal to call something that only its closure shows."""
    return bool(_ONLY_ASYNC.search(str(error)))


def _continued(state: Any, asked: Any) -> Any:
    """With no checkpointer, the caller brings the conversation along, as an app would."""
    if isinstance(asked, Command) or not isinstance(state, Mapping):
        return asked
    given = {key: value for key, value in state.items() if key != "__interrupt__"} | dict(asked)
    if "messages" in state and "messages" in asked:
        new = asked["messages"] if isinstance(asked["messages"], list) else [asked["messages"]]
        given["messages"] = [*state["messages"], *convert_to_messages(new)]
    return given
