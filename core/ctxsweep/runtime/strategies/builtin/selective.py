import re
from typing import Literal

from langchain_core.messages import BaseMessage, ToolCall
from pydantic import Field

from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.history.messages import CALL_BLOCKS, calls_of, has_thinking, leaves, text_of
from ctxsweep.runtime.strategies.base import Context, State, Strategy, View


class Selective(Strategy):
    name = "selective"
    summary = "Deletes the documents that a written section has taken in, and keeps all else."

    scope: Literal["cited", "section"] = Field(
        "cited",
        description="`cited` removes the documents that a write names. `section` removes "
        "all that were read before it.",
    )
    read_tool: str = Field(
        "leer", min_length=1, description="The tools that read, written as `a|b`."
    )
    write_tool: str = Field(
        "escribir_seccion", min_length=1, description="The tools that write, written as `a|b`."
    )

    @property
    def deletes(self) -> bool:
        return True

    def apply(self, history: History, state: State, context: Context) -> tuple[View, State]:
        # Only a write changes what is kept, so between writes the view just grows.
        seen, view = context.cache.get("selective", (0, None))
        new, writers = history[seen:], self.write_tool.split("|")
        has_write = any(call["name"] in writers for message in new for call in calls_of(message))
        splits_a_block = bool(new) and history.block_at(seen).start < seen
        if has_write or splits_a_block:
            view = self._pruned(history, writers)
        elif view is not None:
            view = view + new
        context.cache["selective"] = (len(history), view)
        return context.whole(history) if view is None else view, state

    def _pruned(self, history: History, writers: list[str]) -> View:
        readers = self.read_tool.split("|")
        written: list[str] = []
        blocks: list[View] = []
        stop = len(history)
        for start in reversed(history.block_starts):
            block, stop = history[start:stop], start
            calls = calls_of(block[0])
            taken_in = {
                call["id"]
                for call in calls
                if written and call["name"] in readers and self._taken_in(call, written)
            }
            blocks.append(_without_calls(block, taken_in) if taken_in else block)
            for call in calls:
                if call["name"] in writers and _succeeded(call, block):
                    written.append("\n".join(leaves(call["args"])))
        return [message for block in reversed(blocks) for message in block]

    def _taken_in(self, read: ToolCall, written: list[str]) -> bool:
        if self.scope == "section":
            return True
        arguments = list(read["args"].values())
        # Beside a name, numbers are offsets and limits, which cite nothing.
        names = leaves([value for value in arguments if isinstance(value, str | list)] or arguments)
        return any(
            name in text and _cites(text, name) for name in names if name for text in written
        )


def _cites(text: str, name: str) -> bool:
    return re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-]|[./]\w)", text) is not None


def _succeeded(call: ToolCall, block: View) -> bool:
    return any(
        getattr(result, "tool_call_id", None) == call["id"]
        and getattr(result, "status", None) != "error"
        for result in block[1:]
    )


def _without_calls(block: View, call_ids: set[str | None]) -> View:
    reply, *results = block
    content = reply.content
    if not isinstance(content, str):
        content = [
            part
            for part in content
            if isinstance(part, str)
            or part.get("type") not in CALL_BLOCKS
            or part.get("call_id", part.get("id")) not in call_ids
        ]
    calls = [call for call in calls_of(reply) if call["id"] not in call_ids]
    # Clients fall back on the provider's raw copy of the calls when the parsed ones are gone.
    raw = {key: value for key, value in reply.additional_kwargs.items() if key != "tool_calls"}
    edited: BaseMessage = reply.model_copy(
        update={"content": content, "tool_calls": calls, "additional_kwargs": raw}
    )
    # OpenAI refuses reasoning that leads to nothing. Claude's thinking may have to open a loop.
    is_empty = not (calls or text_of(edited).strip() or has_thinking(edited))
    kept = [result for result in results if getattr(result, "tool_call_id", None) not in call_ids]
    return kept if is_empty else [edited, *kept]
