"""Token counts, kept per message so that a growing history is never counted twice."""

import json
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from langchain_core.messages import BaseMessage

from ctxsweep.runtime.history.attachments import attachment_in
from ctxsweep.runtime.history.blocks import Block, kind_of, text_in, unwrapped
from ctxsweep.runtime.history.messages import CALL_BLOCKS, REASONING, block_kinds, calls_of, role_of

TOKENS_PER_MESSAGE = 3
TOKENS_PER_ATTACHMENT = 85
_TOKENS_PER_CALL = 15
_MOST_REMEMBERED = 50_000  # A strategy may copy every message on every turn.
_ATTACHMENTS = {
    *("image", "image_url", "input_image", "audio", "input_audio", "video"),
    *("file", "input_file", "document"),
}
_THINKING_BLOCKS = ("thinking", "redacted_thinking", "reasoning", REASONING, "reasoningContent")
_THINKING_EXTRAS = ("reasoning", "reasoning_details", "__gemini_function_call_thought_signatures__")
_UNREAD_KEYS = ("signature", "encrypted_index", "cache_control", "type", "id")
_ENCRYPTED_CHARACTERS_PER_TOKEN = 5
"""Encrypted text is base64, which is a third longer than the text."""


def approximate_text_tokens(text: str) -> int:
    return math.ceil(len(text) / 4)


class TokenCounter:
    """The `approximate` counter, which counts as LangChain's `count_tokens_approximately` does.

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

    def keep_only(self, messages: Iterable[BaseMessage]) -> None:
        """Forget every other message, so that its memory can be freed."""
        self._seen = {id(m): entry for m in messages if (entry := self._seen.get(id(m)))}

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


class BlockCounter(TokenCounter):
    """Counts each kind of block as providers do. Every counter but `approximate` is one of these.

    Documents count as their text, images and files at a typical size, and hidden thinking at what
    the reply's usage reports. `scale` is a known correction to all but the last of these.
    """

    def __init__(self, text_tokens: Callable[[str], float], name: str, scale: float = 1.0) -> None:
        super().__init__(lambda text: math.ceil(scale * text_tokens(text)), name)
        self._scale = scale

    def measure(self, message: BaseMessage) -> int:
        content, texts, others = message.content, [], TOKENS_PER_MESSAGE
        thoughts: list[str] = []
        if isinstance(content, str):
            texts.append(content)
        else:
            for block in content:
                kind = "text" if isinstance(block, str) else kind_of(unwrapped(block))
                if kind in _THINKING_BLOCKS:
                    thoughts += _readable_thinking(block)
                elif not (kind in CALL_BLOCKS and calls_of(message)):
                    others += _gather(block, texts)
        for call in calls_of(message):  # Its id is not shown to the model.
            texts += [call["name"], repr(call["args"])]
            others += _TOKENS_PER_CALL
        texts += [str(message.additional_kwargs.get(REASONING) or ""), role_of(message)]
        visible = self.count_text("".join(texts)) + round(self._scale * others)
        # What can be read of the thinking may be only a summary of what is sent back.
        readable = self.count_text("".join(thoughts)) if thoughts else 0
        return visible + max(readable, _reported_thinking(message, visible))


def _gather(value: Any, texts: list[str]) -> int:
    """Add the text in a block to `texts`, and return the tokens of whatever else it holds."""
    if isinstance(value, list):
        return sum(_gather(inner, texts) for inner in value)
    if not isinstance(value, dict):
        texts.append(f"{value}\n")
        return 0
    if (text := text_in(value)) is not None:
        texts.append(text)
        return 0
    block = unwrapped(value)
    if attachment := attachment_in(kind_of(block), block):
        parts = attachment.fields.get("content")
        return _gather(parts, texts) if parts else attachment.tokens()
    tokens = 0
    for key, inner in block.items():
        if str(key).startswith("encrypted_") and key not in _UNREAD_KEYS:
            tokens += len(inner or "") // _ENCRYPTED_CHARACTERS_PER_TOKEN
        elif key not in _UNREAD_KEYS:
            tokens += _gather([key, inner], texts)
    return tokens


def _readable_thinking(value: Block | list[Any]) -> list[str]:
    if isinstance(value, str):
        return [value]
    if isinstance(value, dict):
        keys = (*_THINKING_BLOCKS, "value", "text", "summary", "content", "reasoningText")
        value = [value[key] for key in keys if value.get(key)]
    return [text for inner in value for text in _readable_thinking(inner)]


def _reported_thinking(message: BaseMessage, visible: int) -> int:
    """The tokens of a reply's thinking, if it holds the means to send that thinking back."""
    usage = message.__dict__.get("usage_metadata")
    if not usage or not _sends_thinking_back(message):
        return 0
    reasoning = usage.get("output_token_details", {}).get("reasoning")
    return int(usage.get("output_tokens", 0) - visible if reasoning is None else reasoning)


def _sends_thinking_back(message: BaseMessage) -> bool:
    extras = map(message.additional_kwargs.get, _THINKING_EXTRAS)
    return any(kind in _THINKING_BLOCKS for kind in block_kinds(message)) or any(extras)


def _block_text(block: dict[Any, Any]) -> str:
    kind = block.get("type")
    if kind in ("text", "thinking", "reasoning") and isinstance(block.get(kind), str):
        return str(block[kind])
    return repr(block)
