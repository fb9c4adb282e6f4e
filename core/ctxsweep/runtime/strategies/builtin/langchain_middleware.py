"""LangChain's own two middlewares. Their hooks are called as `create_agent` would call them."""

from collections.abc import Callable, Iterable
from typing import Annotated, Any, Literal

from pydantic import Field

from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.history.messages import same
from ctxsweep.runtime.strategies.base import MAX_BUDGET, Context, State, Strategy, View
from ctxsweep.runtime.strategies.copies import take_back
from ctxsweep.runtime.strategies.summariser import EXTRACTED, SummaryWriter, summary_in

Trigger = Annotated[
    int, Field(ge=1, le=MAX_BUDGET, description="The size that triggers it. Prompts may be larger.")
]


class LangchainSummarization(Strategy):
    name = "langchain-summarization"
    summary = "LangChain's `SummarizationMiddleware`: replaces older messages with a summary."

    max_tokens: Trigger = 4000
    keep: int = Field(
        20, ge=1, le=MAX_BUDGET, description="How many recent messages or tokens to keep."
    )
    keep_unit: Literal["messages", "tokens"] = Field("messages", description="The unit of `keep`.")
    trim_tokens_to_summarize: int = Field(
        4000, ge=0, le=MAX_BUDGET, description="The most tokens to summarise, or 0 for no limit."
    )
    writer: SummaryWriter = "model"
    extractive_tokens: int = Field(
        500, ge=50, le=100_000, description="The most tokens in an extractive summary."
    )

    @property
    def deletes(self) -> bool:
        return True

    def apply(self, history: History, state: State, context: Context) -> tuple[View, State]:
        from ctxsweep.runtime.strategies.metering import metered

        system, messages = history[: history.system_count], history[history.system_count :]

        def summarise(model: Any) -> Any:
            key = f"middleware {model is None}"
            if context.cache.get(key, [None])[0] != self:
                context.cache[key] = self, self._middleware(history, model)
            with metered(context.spending, history.counter) as replies:
                update = context.cache[key][1].before_model({"messages": messages}, None)
            if model is not None and replies:
                summary_in(replies[-1])  # LangChain itself accepts one that was cut off.
            return update

        try:
            update = summarise(context.model if self.writer == "model" else None)
        except Exception as error:
            context.fall_back(error, EXTRACTED)
            update = summarise(None)
        if update is None:
            return history[:], state
        _remove_all, summary, *kept = update["messages"]
        summary.id = f"summary-at-{history[-1].id}"
        return [*system, summary, *kept], state

    def _middleware(self, history: History, model: Any) -> Any:
        from langchain.agents.middleware import SummarizationMiddleware

        from ctxsweep.runtime.strategies.extractive_model import ExtractiveModel

        keep: Any = (self.keep_unit, self.keep)
        return SummarizationMiddleware(
            model
            or ExtractiveModel(limit=self.extractive_tokens, count_text=history.counter.count_text),
            trigger=("tokens", self.max_tokens),
            keep=keep,
            token_counter=_counter_of_copies(history),
            trim_tokens_to_summarize=self.trim_tokens_to_summarize or None,
        )


class LangchainEditing(Strategy):
    name = "langchain-editing"
    summary = "LangChain's `ContextEditingMiddleware`: clears all but the last few tool results."

    max_tokens: Trigger = 4000
    keep: int = Field(3, ge=0, le=100_000, description="How many of the newest results stay.")
    clear_at_least: int = Field(
        0, ge=0, le=MAX_BUDGET, description="Stop after freeing this many tokens. 0 clears all."
    )
    clear_tool_inputs: bool = Field(False, description="Also clear the arguments of the calls.")
    exclude_tools: str = Field("", description="Tools whose results stay, written as `a|b`.")
    placeholder: str = Field("[cleared]", description="The text that replaces a cleared result.")

    def apply(self, history: History, state: State, context: Context) -> tuple[View, State]:
        from langchain.agents.middleware import (
            ClearToolUsesEdit,
            ContextEditingMiddleware,
            ModelRequest,
        )

        edit = ClearToolUsesEdit(
            trigger=self.max_tokens,
            exclude_tools=self.exclude_tools.split("|"),
            **self.model_dump(exclude={"max_tokens", "exclude_tools"}),
        )
        middleware: Any = ContextEditingMiddleware(
            edits=[edit], token_counter=_counter_of_copies(history)
        )
        arguments: dict[str, Any] = {"model": None, "messages": history[history.system_count :]}
        edited = middleware.wrap_model_call(ModelRequest(**arguments), lambda sent: sent.messages)
        return take_back([*history[: history.system_count], *edited], history, context), state


def _counter_of_copies(history: History) -> Callable[[Iterable[Any]], int]:
    """The run's counter, without remembering the copies that LangChain makes and edits."""

    def count(message: Any) -> int:
        index = history.index_of(message.id)
        if index is not None and same(history[index], message):
            return history.tokens(index, index + 1)
        return history.counter.measure(message)

    return lambda messages: sum(map(count, messages))
