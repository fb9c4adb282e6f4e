"""A strategy as middleware for `create_agent`."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain.agents.middleware.types import ExtendedModelResponse, PrivateStateAttr
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import RemoveMessage, SystemMessage
from langchain_core.tools import BaseTool
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.types import Command

from ctxsweep.runtime.history.counters import AUTO
from ctxsweep.runtime.shipping.cache_marks import MARK, marked_request
from ctxsweep.runtime.shipping.clients import setting
from ctxsweep.runtime.shipping.events import TurnEvent
from ctxsweep.runtime.shipping.manager import HistoryManager, PreparedCall
from ctxsweep.runtime.shipping.saved import SEPARATOR, merged


class _State(AgentState[Any]):
    ctxsweep: NotRequired[Annotated[dict[str, Any], PrivateStateAttr, merged]]


class StrategyMiddleware(AgentMiddleware[_State, Any]):
    state_schema = _State

    def __init__(self, manager: HistoryManager) -> None:
        self._manager, self.tools = manager, manager.tools

    @property
    def name(self) -> str:
        """An agent refuses two of one name. Shadows, and those given a name, may be many."""
        manager, own = self._manager, super().name
        is_apart = manager._shadow or not manager._key.startswith(SEPARATOR)
        return f"{own}[{manager._key}]" if is_apart else own

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ExtendedModelResponse[Any]:
        call = self._prepare(request)
        self._manager._reporter.report(call._event)
        return _with_update(handler(self._with_view(request, call)), call)

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ExtendedModelResponse[Any]:
        call = await asyncio.to_thread(self._prepare, request)
        await self._manager._reporter.areport(call._event)
        return _with_update(await handler(self._with_view(request, call)), call)

    def _prepare(self, request: ModelRequest[Any]) -> PreparedCall:
        tools = [(t.name, t.description) if isinstance(t, BaseTool) else t for t in request.tools]
        digest = hashlib.sha256(ascii(tools).encode()).hexdigest()[:12]
        return self._manager._call(
            request.state, request.system_message, request.messages, request.model, digest
        )

    def _with_view(self, request: ModelRequest[Any], call: PreparedCall) -> ModelRequest[Any]:
        if self._manager._shadow:
            return request
        view: list[Any] = call.view
        settings = request.model_settings
        if call._wants_marks:
            bound = setting(request.model, MARK)
            view, settings = marked_request(view, request.tools, settings, bound)
        system = None
        if request.system_message and view and isinstance(view[0], SystemMessage):
            system, *view = view
        return request.override(system_message=system, messages=view, model_settings=settings)


def _with_update(response: ModelResponse[Any], call: PreparedCall) -> ExtendedModelResponse[Any]:
    response, update = replace(response, result=call._stamped(response.result)), call.update()
    if update["messages"][:1] == [RemoveMessage(id=REMOVE_ALL_MESSAGES)]:
        # The agent stores the reply before it applies this update, which would wipe it.
        update["messages"] += response.result
    elif not update["messages"]:
        del update["messages"]
    return ExtendedModelResponse(response, Command(update=update))


def middleware(
    spec: str,
    *,
    counter: str = AUTO,
    model: BaseChatModel | None = None,
    on_turn: Callable[[TurnEvent], object] | None = None,
    shadow: bool = False,
    cache: bool = True,
    name: str = "",
) -> AgentMiddleware[Any, Any]:
    """The strategy `spec`, for `create_agent(middleware=[...])`.

    `model` writes the summaries, in place of the agent's own. The rest is as in `HistoryManager`.
    """
    manager = HistoryManager(
        spec, counter=counter, model=model, on_turn=on_turn, shadow=shadow, cache=cache, name=name
    )
    own = None if on_turn or shadow else manager._strategy.as_middleware(model)
    return own if isinstance(own, AgentMiddleware) else StrategyMiddleware(manager)
