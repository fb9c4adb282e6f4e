"""What a shipped strategy reports on each model call, and what it warns of."""

import asyncio
import inspect
import logging
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import takewhile
from typing import Self

from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.history.messages import role_of
from ctxsweep.runtime.strategies.users.guard import on_a_thread
from ctxsweep.runtime.strategies.viewer import TurnView


@dataclass(frozen=True)
class TurnEvent:
    """What `on_turn` is told before each model call."""

    history_tokens: int
    view_tokens: int
    cut: bool
    """Whether this call cut anew, so that the view no longer starts with the last one."""
    truncated: bool
    """Whether a result was shortened before the model had seen it whole."""
    over_budget: bool
    seconds: float
    fallback: str | None = None
    """Why the summariser or the embeddings were done without, if they were."""
    thread_id: str | None = None

    @classmethod
    def of(
        cls,
        history: History,
        turn: TurnView,
        scale: float,
        seconds: float,
        thread_id: str | None,
    ) -> Self:
        unseen = takewhile(lambda message: role_of(message) != "assistant", reversed(history))
        results = {m.id: m.content for m in unseen if role_of(m) == "tool"}
        return cls(
            history_tokens=round(history.tokens() * scale),
            view_tokens=round(turn.tokens * scale),
            cut=turn.cut,
            truncated=any(m.content != results[m.id] for m in turn.view if m.id in results),
            over_budget=turn.cap is not None and turn.tokens > turn.cap,
            seconds=seconds,
            fallback=turn.spending.fallback,
            thread_id=thread_id,
        )


class Reporter:
    """Calls `on_turn` and logs warnings. A failure in `on_turn` never fails the turn."""

    def __init__(self, on_turn: Callable[[TurnEvent], object] | None) -> None:
        if on_turn is not None and not callable(on_turn):
            raise InputError(f"on_turn should be a function of one event, not {on_turn!r}")
        self._on_turn = on_turn
        self._warned: set[str] = set()
        self._lock = threading.Lock()

    def report(self, event: TurnEvent | None) -> None:
        with self._logging_errors():
            if (waiting := self._notify(event)) is not None:
                # On a thread, because this one may already run an event loop.
                on_a_thread(None, lambda: asyncio.run(asyncio.wait_for(waiting, None)))

    async def areport(self, event: TurnEvent | None) -> None:
        with self._logging_errors():
            if (waiting := self._notify(event)) is not None:
                await waiting

    def warn_once(self, message: str, error: Exception | None = None) -> None:
        with self._lock:
            is_new = message not in self._warned
            self._warned.add(message)
        if is_new:
            logging.getLogger("ctxsweep").warning(message, exc_info=error)

    def _notify(self, event: TurnEvent | None) -> Awaitable[object] | None:
        result = self._on_turn(event) if self._on_turn and event else None
        return result if inspect.isawaitable(result) else None

    @contextmanager
    def _logging_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.warn_once(f"on_turn raised a {type(error).__name__}, and the turn went on", error)
