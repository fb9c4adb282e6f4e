"""Charging a strategy for every LangChain chat model that it calls, whoever made the model."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage
from langchain_core.outputs import LLMResult
from langchain_core.tracers.context import register_configure_hook

from ctxsweep.runtime.history.tokens import TokenCounter
from ctxsweep.runtime.strategies.base import Spending


class _Meter(BaseCallbackHandler):
    run_inline = True

    def __init__(self, spending: Spending, counter: TokenCounter) -> None:
        self._spending, self._counter = spending, counter
        self._prompts: dict[UUID, list[BaseMessage]] = {}
        self.replies: list[BaseMessage] = []

    def on_chat_model_start(
        self, serialized: Any, messages: list[list[BaseMessage]], *, run_id: UUID, **kwargs: Any
    ) -> None:
        self._prompts[run_id] = messages[0]

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **kwargs: Any) -> None:
        prompt, reply = self._prompts.pop(run_id, []), response.generations[0][0]
        if message := getattr(reply, "message", None):
            self.replies.append(message)
        usage = getattr(message, "usage_metadata", None) or {
            "input_tokens": sum(map(self._counter.measure, prompt)),
            "output_tokens": self._counter.count_text(reply.text),
        }
        self._spending.input_tokens += usage["input_tokens"]
        self._spending.output_tokens += usage["output_tokens"]


_METER: ContextVar[BaseCallbackHandler | None] = ContextVar("ctxsweep_meter", default=None)
register_configure_hook(_METER, inheritable=True)


@contextmanager
def metered(spending: Spending, counter: TokenCounter) -> Iterator[list[BaseMessage]]:
    """Add the usage that models report inside this block; where they report none, count it.

    It yields a list that collects the models' replies.
    """
    meter = _Meter(spending, counter)
    token = _METER.set(meter)
    try:
        yield meter.replies
    finally:
        _METER.reset(token)


def is_metering() -> bool:
    """Whether a model call made here is a strategy's own."""
    return _METER.get() is not None
