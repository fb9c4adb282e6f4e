from langchain_core.messages import BaseMessage
from pydantic import Field

from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.history.messages import is_pinned, role_of, text_of, with_text
from ctxsweep.runtime.strategies.base import MAX_BUDGET, Context, State, Strategy, View
from ctxsweep.runtime.strategies.recall import (
    RECALL,
    handle_of,
    is_recalled,
    recall_tool,
    with_handle,
)
from ctxsweep.runtime.strategies.tools import ThreadTool


class Offload(Strategy):
    """A result is changed before any model sees it, and never again: the view only grows."""

    name = "offload"
    summary = "Shows only the start and the end of a large result, and a handle to read the rest."

    over_tokens: int = Field(
        8000, ge=100, le=MAX_BUDGET, description="Tool results with more tokens are shortened."
    )
    end_share: float = Field(
        0.1, ge=0, le=0.4, description="The share of `over_tokens` kept at each end of a result."
    )
    end_lines: int = Field(
        0, ge=0, le=1000, description="The most lines kept at each end, or 0 for no limit."
    )

    @property
    def added_tools(self) -> tuple[ThreadTool, ...]:
        return (recall_tool(self.over_tokens // 2),)

    def apply(self, history: History, state: State, context: Context) -> tuple[View, State]:
        view: View = context.cache.setdefault("offloaded", [])
        view += [self._shown(history, index) for index in range(len(view), len(history))]
        return list(view), state

    def _shown(self, history: History, index: int) -> BaseMessage:
        result = history[index]
        if role_of(result) != "tool" or history.counter(result) <= self.over_tokens:
            return result
        text = text_of(result)
        tokens = history.counter.count_text(text)
        if tokens <= self.over_tokens or is_pinned(result) or is_recalled(history, index):
            return result
        characters = int(len(text) * self.over_tokens * self.end_share / tokens)
        head = self._end(text[:characters])
        tail = self._end(text[::-1][:characters])[::-1]
        handle, left_out = handle_of(result), len(text) - len(head) - len(tail)
        marker = f"[... {left_out} characters cut. {RECALL} has them: {handle}, start={len(head)}]"
        shown = with_text(with_handle(result), f"{head}\n{marker}\n{tail}")
        return min(result, shown, key=history.counter)

    def _end(self, text: str) -> str:
        """The start of a text, up to the end of a line if one is near."""
        lines = text.split("\n")
        if self.end_lines and len(lines) > self.end_lines:
            return "\n".join(lines[: self.end_lines])
        return "\n".join(lines[:-1]) if 2 * len(lines[-1]) < len(text) else text
