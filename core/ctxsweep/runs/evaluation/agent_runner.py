"""Running the user's agent on a task, synchronously or not, within a time limit."""

import asyncio
import inspect
import re
import threading
import uuid
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import Future
from copy import deepcopy
from typing import Any

from langchain_core.messages import convert_to_messages
from langgraph.types import Command

from ctxsweep.runs.evaluation.call_log import CallLog
from ctxsweep.runs.paid.deadline import Deadline, shared_loop
from ctxsweep.runtime.errors import InputError, brief
from ctxsweep.runtime.records import Ending, RunEnded
from ctxsweep.runtime.strategies.users.guard import abandon

_GRACE_SECONDS = 10.0
"""How long a stopped evaluation waits for a call or a tool in progress."""
_ONLY_ASYNC = re.compile(
    r"No synchronous function|does not support sync|Synchronous (implementation|calls)", re.I
)


class AgentRunner:
    """Runs the user's code for one run, on a thread or a loop that can be given up on."""

    def __init__(self, log: CallLog, seconds: float) -> None:
        self._log, self._seconds = log, seconds
        # Waiting for other runs' calls is not the agent's fault.
        self._deadline = Deadline(
            seconds, log.stop, _GRACE_SECONDS, lambda: log.is_waiting_for_room
        )

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """The function's result, awaited if it needs to be."""
        result = self._on_thread(lambda: function(*arguments))
        return self._on_loop(result) if inspect.isawaitable(result) else result

    def play(self, agent: Any, rounds: list[Any], *, is_async: bool) -> Any:
        """Send the agent each round of a task, and return its last state."""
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
        try:
            return self._deadline.result_of(outcome)
        except TimeoutError:
            if outcome.done():  # The user's code raised it.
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
    """Whether the error says that a part of the agent can only be awaited."""
    return bool(_ONLY_ASYNC.search(str(error)))


def _continued(state: Any, asked: Any) -> Any:
    """The next round's input with the last state added, for an agent with no checkpointer."""
    if isinstance(asked, Command) or not isinstance(state, Mapping):
        return asked
    given = {key: value for key, value in state.items() if key != "__interrupt__"} | dict(asked)
    if "messages" in state and "messages" in asked:
        new = asked["messages"] if isinstance(asked["messages"], list) else [asked["messages"]]
        given["messages"] = [*state["messages"], *convert_to_messages(new)]
    return given
