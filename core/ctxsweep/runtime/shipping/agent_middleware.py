"""A strategy as middleware for `create_agent`."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable
from dataclasses import fields, replace
from functools import partial
from typing import Annotated, Any, NotRequired, TypeVar

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain.agents.middleware.types import ExtendedModelResponse, PrivateStateAttr
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import RemoveMessage, SystemMessage
from langchain_core.runnables import ensure_config
from langchain_core.tools import BaseTool
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.types import Command

from ctxsweep.runtime.history.counters import AUTO
from ctxsweep.runtime.shipping.cache_marks import marked_request, unmarked_request
from ctxsweep.runtime.shipping.clients import MarkForm, destination_of
from ctxsweep.runtime.shipping.events import TurnEvent
from ctxsweep.runtime.shipping.fallbacks import has_fallbacks, with_own_marks
from ctxsweep.runtime.shipping.manager import HistoryManager
from ctxsweep.runtime.shipping.prepared_call import PreparedCall
from ctxsweep.runtime.shipping.saved import SEPARATOR, merged
from ctxsweep.runtime.strategies.base import View

_Request = TypeVar("_Request", bound=ModelRequest[Any])

_DEEP_SUMMARISER = "SummarizationMiddleware"
"""In deepagents, a middleware of this name replaces the summariser, in a subagent too."""
_IN_A_DEEP_AGENT = (
    "This is a deep agent, whose own summariser still runs on the uncut history, and whose "
    "general-purpose subagent is not managed. Use ctxsweep.middleware(..., deep_agent=True), for "
    "the agent and for each subagent that you declare."
)


class _State(AgentState[Any]):
    ctxsweep: NotRequired[Annotated[dict[str, Any], PrivateStateAttr, merged]]


class StrategyMiddleware(AgentMiddleware[_State, Any]):
    """The middleware that sends a manager's view in place of the agent's history."""

    state_schema = _State

    def __init__(self, manager: HistoryManager, *, deep_agent: bool = False) -> None:
        self._manager, self.tools, self._deep_agent = manager, manager.tools, deep_agent

    @property
    def name(self) -> str:
        """The name, which must be unique in an agent. Shadows and named ones may be many."""
        # A shadow cuts nothing, so the agent still needs its summariser.
        if self._deep_agent and not self._manager._shadow:
            return _DEEP_SUMMARISER
        manager, own = self._manager, super().name
        is_apart = manager._shadow or not manager._key.startswith(SEPARATOR)
        return f"{own}[{manager._key}]" if is_apart else own

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ExtendedModelResponse[Any]:
        call = self._prepare(request)
        self._manager._reporter.report(call._attempt.event)
        return _with_update(call._send(lambda: handler(self._with_view(request, call))), call)

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ExtendedModelResponse[Any]:
        call = await asyncio.to_thread(self._prepare, request)
        await self._manager._reporter.areport(call._attempt.event)
        response = await call._asend(lambda: handler(self._with_view(request, call)))
        return _with_update(response, call)

    def _prepare(self, request: ModelRequest[Any]) -> PreparedCall:
        manager = self._manager
        if not (self._deep_agent or manager._shadow) and _runs_in_a_deep_agent():
            manager._reporter.warn_once(_IN_A_DEEP_AGENT)
        tools = [(t.name, t.description) if isinstance(t, BaseTool) else t for t in request.tools]
        digest = hashlib.sha256(ascii(tools).encode()).hexdigest()[:12]
        given = (request.state, _messages_of(request), request.model, digest)
        return PreparedCall(partial(manager._attempt, *given), manager._reporter)

    def _with_view(self, request: ModelRequest[Any], call: PreparedCall) -> ModelRequest[Any]:
        if self._manager._shadow:
            return request
        request = _with_messages(request, call.view)
        return _MarkedRequest.of(request) if self._manager._cache else request


class _MarkedRequest(ModelRequest[Any]):
    """A request whose cache marks follow its model.

    A middleware further in may swap the model, for a fallback or a cheaper one. Its client may
    need another form of mark, or refuse any.
    """

    @classmethod
    def of(cls, request: ModelRequest[Any]) -> "_MarkedRequest":
        marked = cls(**{field.name: getattr(request, field.name) for field in fields(request)})
        if has_fallbacks(request.model):
            return replace(marked, model=with_own_marks(request.model))
        # A deep agent adds to the system prompt further in and marks it, up to Claude's limit.
        is_anthropic = destination_of(request.model).marks is MarkForm.ANTHROPIC
        view, settings = marked_request(
            _messages_of(request),
            request.model,
            request.tools,
            request.model_settings,
            system=not (is_anthropic and _runs_in_a_deep_agent()),
        )
        return replace(_with_messages(marked, view), model_settings=settings)

    def override(self, **overrides: Any) -> ModelRequest[Any]:
        request = super().override(**overrides)
        if request.model is self.model:
            return request
        view, settings = unmarked_request(_messages_of(request), request.model_settings)
        return self.of(replace(_with_messages(request, view), model_settings=settings))


def _messages_of(request: ModelRequest[Any]) -> View:
    system = request.system_message
    return [system, *request.messages] if system else list(request.messages)


def _with_messages(request: _Request, view: list[Any]) -> _Request:
    """The request with this view, whose first message takes the place of its system prompt."""
    if request.system_message and view and isinstance(view[0], SystemMessage):
        return replace(request, system_message=view[0], messages=view[1:])
    return replace(request, system_message=None, messages=view)


def _runs_in_a_deep_agent() -> bool:
    metadata = ensure_config()["metadata"]
    is_main_agent = metadata.get("ls_integration") == "deepagents"
    return is_main_agent or "deepagents" in (metadata.get("lc_versions") or {})


def _with_update(response: ModelResponse[Any], call: PreparedCall) -> ExtendedModelResponse[Any]:
    response, update = replace(response, result=call._with_state(response.result)), call.update()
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
    deep_agent: bool = False,
) -> AgentMiddleware[Any, Any]:
    """The strategy `spec`, for `create_agent(middleware=[...])`.

    `model` writes the summaries, in place of the agent's own. `deep_agent=True` is for
    `create_deep_agent`, where it replaces the summariser. The rest is as in `HistoryManager`.
    """
    manager = HistoryManager(
        spec, counter=counter, model=model, on_turn=on_turn, shadow=shadow, cache=cache, name=name
    )
    own = None if on_turn or shadow or deep_agent else manager._strategy.as_middleware(model)
    if isinstance(own, AgentMiddleware):
        return own
    return StrategyMiddleware(manager, deep_agent=deep_agent)
