"""An offline chat model whose reply is a function of the view and the seed alone."""

from collections.abc import Callable, Sequence
from typing import Any, Self

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import Field

from ctxsweep.agent.models.readers import Reader, ReadingChance
from ctxsweep.runtime.history.messages import role_of
from ctxsweep.runtime.history.tokens import TokenCounter
from ctxsweep.runtime.history.validity import PairCheck
from ctxsweep.runtime.records import Ending, RunEnded


class SimulatedModel(BaseChatModel):
    """A chat model made of a policy and a reading curve. It has no access to the answers."""

    policy: Callable[[Sequence[BaseMessage], ReadingChance], AIMessage]
    reader: Reader
    seed: int = 0
    added_tools: frozenset[str] = frozenset()
    context_limit: int = 128_000
    counter: TokenCounter = Field(default_factory=TokenCounter)
    pairs: PairCheck = Field(default_factory=PairCheck)
    """Like the counter, it only saves work: no reply depends on an earlier view."""

    def respond(self, view: Sequence[BaseMessage]) -> AIMessage:
        """`invoke` without the callback machinery. It refuses what a provider would."""
        if all(role_of(message) == "system" for message in view):
            raise RunEnded(Ending.REJECTED_VIEW, "only the system prompt was left")
        if broken := self.pairs.broken(list(view)):
            raise RunEnded(Ending.REJECTED_VIEW, broken)
        tokens = self.counter.total(view)
        if tokens > self.context_limit:
            reason = f"{tokens} tokens, past the context limit of {self.context_limit}"
            raise RunEnded(Ending.CONTEXT_OVERFLOW, reason)
        return self.policy(
            view, ReadingChance(self.seed, self.reader.accuracy(tokens), self.added_tools)
        )

    def bind_tools(self, tools: Sequence[Any], **kwargs: Any) -> Self:
        """Note the tools' names. The policy already knows the scenario's own tools."""
        names = {convert_to_openai_tool(tool)["function"]["name"] for tool in tools}
        return self.model_copy(update={"added_tools": frozenset(names)})

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **kwargs: Any,
    ) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=self.respond(messages))])

    @property
    def _llm_type(self) -> str:
        return "ctxsweep-simulated"
