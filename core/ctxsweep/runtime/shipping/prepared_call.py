"""One model call: its view, its update of the state, and the retries if the view is too long."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from langchain_core.messages import BaseMessage
from langchain_core.runnables import Runnable, RunnableConfig

from ctxsweep.runtime.shipping.clients import MarkForm
from ctxsweep.runtime.shipping.events import Reporter, TurnEvent
from ctxsweep.runtime.shipping.overflow import is_context_overflow
from ctxsweep.runtime.shipping.saved import STATE_KEY, SavedState, carrying
from ctxsweep.runtime.strategies.base import State, View

_Reply = TypeVar("_Reply")

_RETRY_SHARES = (0.75, 0.5, 0.5, 0.5)
"""For each retry after an overflow, the share of the refused size that it aims for."""
_OVERFLOWED = (
    "A view was too long for the model's context, so it was cut deeper and sent again. Its thread "
    "keeps the smaller size. Lower max_tokens to spare other threads the failed call."
)


@dataclass(frozen=True)
class Attempt:
    """One view for a model call, and what to store if the provider accepts it."""

    view: View
    entries: State
    edits: list[BaseMessage] = field(default_factory=list)
    carried: tuple[str, SavedState] | None = None
    """In a subgraph, the key and the state that travel on the reply."""
    event: TurnEvent | None = None
    marks: MarkForm | None = None
    size: int | None = None
    """What a retry must stay under: the view's tokens, or the cap if less. None for a shadow."""


class PreparedCall:
    """A model call whose view is ready. `HistoryManager.prepare` returns one."""

    def __init__(self, attempt: Callable[[int | None], Attempt], reporter: Reporter) -> None:
        """`attempt(limit)` makes a view, of at most `limit` tokens if that is given."""
        self._new_attempt, self._reporter = attempt, reporter
        self._attempt = attempt(None)
        self._shares = iter(_RETRY_SHARES)

    @property
    def view(self) -> View:
        """What to send to the model, system prompt included."""
        return self._attempt.view

    def invoke(self, model: Runnable[Any, _Reply], config: RunnableConfig | None = None) -> _Reply:
        """Send the view to the model. If it is too long, cut deeper and send it again."""
        return self._send(lambda: model.invoke(self.view, config))

    async def ainvoke(
        self, model: Runnable[Any, _Reply], config: RunnableConfig | None = None
    ) -> _Reply:
        """`invoke`, for an async node."""
        return await self._asend(lambda: model.ainvoke(self.view, config))

    def update(self, *replies: BaseMessage) -> dict[str, Any]:
        """What the node returns: the model's reply, any deletions, and the strategy's state."""
        messages = [*self._attempt.edits, *self._with_state(replies)]
        return {"messages": messages, STATE_KEY: self._attempt.entries}

    def _with_state(self, replies: Sequence[BaseMessage]) -> list[BaseMessage]:
        if self._attempt.carried and replies and isinstance(replies[0], BaseMessage):
            return [carrying(replies[0], *self._attempt.carried), *replies[1:]]
        return list(replies)

    def _send(self, send: Callable[[], _Reply]) -> _Reply:
        while True:
            try:
                return send()
            except Exception as error:
                if not (is_context_overflow(error) and self._cut_deeper()):
                    raise
            self._reporter.report(self._attempt.event)

    async def _asend(self, send: Callable[[], Awaitable[_Reply]]) -> _Reply:
        while True:
            try:
                return await send()
            except Exception as error:
                if not (is_context_overflow(error) and await asyncio.to_thread(self._cut_deeper)):
                    raise
            await self._reporter.areport(self._attempt.event)

    def _cut_deeper(self) -> bool:
        """Replace the view with a shorter one. False if there is none, or no retry is left."""
        refused, limit = self._attempt.event, self._attempt.size
        if refused is None or limit is None:
            return False
        for share in self._shares:
            limit = max(int(limit * share), 1)
            attempt = self._new_attempt(limit)
            if attempt.event and attempt.event.view_tokens < refused.view_tokens:
                self._attempt = attempt
                self._reporter.warn_once(_OVERFLOWED)
                return True
        return False
