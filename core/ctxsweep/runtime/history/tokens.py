"""Token counts, kept per message so that a growing history is never counted twice."""

import json
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from langchain_core.messages import BaseMessage

from ctxsweep.runtime.history.messages import CALL_BLOCKS, REASONING, calls_of, role_of

TOKENS_PER_MESSAGE = 3
TOKENS_PER_ATTACHMENT = 85
_MOST_REMEMBERED = 50_000  # A strategy may copy every message on every turn.
_ATTACHMENTS = {
    *("image", "image_url", "input_image", "audio", "input_audio", "video"),
    *("file", "input_file", "document"),
}


def approximate_text_tokens(text: str) -> int:
    return math.ceil(len(text) / 4)


class TokenCounter:
    """Counts messages as LangChain's `count_tokens_approximately` does, given a way to count text.

    It differs only where the content is a list: an image or a file is a flat figure and not its
    base64, a thinking block is its text and not its signature, and tool calls always count.
    So does `reasoning_content`, which some providers are sent back.
    A counter remembers each message that it has seen, so use one per conversation.
    """

    def __init__(
        self, count_text: Callable[[str], int] = approximate_text_tokens, name: str = "approximate"
    ) -> None:
        self.count_text = count_text
        self.name = name
        # The entry holds the message, so that its id() cannot be given to another object.
        self._seen: dict[int, tuple[BaseMessage, int]] = {}

    def __call__(self, message: BaseMessage) -> int:
        entry = self._seen.get(id(message))
        if entry is None:
            if len(self._seen) >= _MOST_REMEMBERED:
                self._seen.clear()
            entry = self._seen[id(message)] = (message, self.measure(message))
        return entry[1]

    def total(self, messages: Iterable[BaseMessage]) -> int:
        seen = self._seen
        return sum([e[1] if (e := seen.get(id(m))) else self(m) for m in messages])

    def measure(self, message: BaseMessage) -> int:
        """Count without remembering: for a message that may be thrown away."""
        content, calls = message.content, calls_of(message)
        parts: list[str] = []
        attachments = 0
        for block in [content] if isinstance(content, str) else content:
            if isinstance(block, str):
                parts.append(block)
            elif block.get("type") in _ATTACHMENTS:
                attachments += 1
            elif not (calls and block.get("type") in CALL_BLOCKS):
                parts.append(_block_text(block))
        if calls:
            parts.append(repr(calls))
        if reasoning := message.additional_kwargs.get(REASONING):
            parts.append(str(reasoning))
        parts += [message.__dict__.get("tool_call_id", ""), role_of(message), message.name or ""]
        overhead = TOKENS_PER_MESSAGE + attachments * TOKENS_PER_ATTACHMENT
        return self.count_text("".join(parts)) + overhead

    def schemas(self, tools: Sequence[dict[str, Any]]) -> int:
        return self.count_text("".join(json.dumps(tool) for tool in tools))


def _block_text(block: dict[Any, Any]) -> str:
    kind = block.get("type")
    if kind in ("text", "thinking", "reasoning") and isinstance(block.get(kind), str):
        return str(block[kind])
    return repr(block)
