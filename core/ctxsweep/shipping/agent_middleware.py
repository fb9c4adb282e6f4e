"""A strategy as middleware for `create_agent`."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain.agents.middleware.types import ExtendedModelResponse, PrivateStateAttr
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import RemoveMessage, SystemMessage
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.types import Command

from ctxsweep.shipping.manager import HistoryManager, PreparedCall


class _State(AgentState[Any]):
    ctxsweep: NotRequired[Annotated[dict[str, Any], PrivateStateAttr]]


class StrategyMiddleware(AgentMiddleware[_State, Any]):
    state_schema = _State

    def __init__(self, manager: HistoryManager) -> None:
        self._manager = manager

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ExtendedModelResponse[Any]:
        turn = self._prepare(request)
        return _with_update(handler(_with_view(request, turn)), turn)

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ExtendedModelResponse[Any]:
        turn = await asyncio.to_thread(self._prepare, request)
        return _with_update(await handler(_with_view(request, turn)), turn)

    def _prepare(self, request: ModelRequest[Any]) -> PreparedCall:
        model = self._manager._model or request.model
        return self._manager._turn(request.state, request.system_message, request.messages, model)


def _with_view(request: ModelRequest[Any], turn: PreparedCall) -> ModelRequest[Any]:
    view: list[Any] = turn.view
    if request.system_message and view and isinstance(view[0], SystemMessage):
        return request.override(system_message=view[0], messages=view[1:])
    return request.override(system_message=None, messages=view)


def _with_update(response: ModelResponse[Any], turn: PreparedCall) -> ExtendedModelResponse[Any]:
    update = turn.update()
    if update["messages"][:1] == [RemoveMessage(id=REMOVE_ALL_MESSAGES)]:
        # The agent stores the reply before it applies this update, which would wipe it.
        update = turn.update(*response.result)
    elif not update["messages"]:
        del update["messages"]
    return ExtendedModelResponse(response, Command(update=update))


def middleware(
    spec: str, *, counter: str = "approximate", model: BaseChatModel | None = None
) -> AgentMiddleware[Any, Any]:
    """The strategy `spec`, for `create_agent(middleware=[...])`.

    `model` writes the summaries, in place of the agent's own.
    """
    manager = HistoryManager(spec, counter=counter, model=model)
    own = manager._strategy.as_middleware(model)
    return own if isinstance(own, AgentMiddleware) else StrategyMiddleware(manager)
