"""Cache marks for a model that was made with `with_fallbacks`.

All of its clients get the same messages and settings, and most refuse another's marks. So each
client is wrapped, and adds its own.
"""

from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig, RunnableWithFallbacks

from ctxsweep.runtime.shipping.cache_marks import marked_request
from ctxsweep.runtime.shipping.clients import clients_of, setting
from ctxsweep.runtime.strategies.base import View


def has_fallbacks(model: Any) -> bool:
    return len(clients_of(model)) > 1


def with_own_marks(model: Any) -> Any:
    """A copy of the model in which each client marks the requests that reach it."""
    if isinstance(model, RunnableWithFallbacks):
        first, *others = map(with_own_marks, model.runnables)
        return model.model_copy(update={"runnable": first, "fallbacks": others})
    if has_fallbacks(model):
        return model.model_copy(update={"bound": with_own_marks(model.bound)})
    return _MarkingClient(model)


class _MarkingClient(Runnable[View, Any]):
    """A chat model that adds its own form of cache mark to each request."""

    def __init__(self, client: Any) -> None:
        self._client = client

    def __getattr__(self, name: str) -> Any:
        if name == "_client":  # Not set yet, as in a copy that is being made.
            raise AttributeError(name)
        return getattr(self._client, name)

    def bind_tools(self, *arguments: Any, **options: Any) -> Runnable[View, Any]:
        return _MarkingClient(self._client.bind_tools(*arguments, **options))

    def invoke(self, input: View, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        view, settings = self._marked(input, kwargs)
        return self._client.invoke(view, config, **settings)

    async def ainvoke(
        self, input: View, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Any:
        view, settings = self._marked(input, kwargs)
        return await self._client.ainvoke(view, config, **settings)

    def _marked(self, view: View, settings: dict[str, Any]) -> tuple[View, dict[str, Any]]:
        return marked_request(view, self._client, setting(self._client, "tools") or [], settings)
