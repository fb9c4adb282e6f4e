"""Cutting the middle out of long results, arguments and reasoning."""

import json
from bisect import bisect_left
from typing import Any

from langchain_core.messages import BaseMessage

from ctxsweep.runtime.history.blocks import kind_of, text_in, unwrapped
from ctxsweep.runtime.history.messages import (
    CALL_BLOCKS,
    REASONING,
    calls_of,
    is_pinned,
    role_of,
    text_of,
    with_text,
    without_thinking,
)
from ctxsweep.runtime.history.tokens import TokenCounter

_LEAST_OF_A_REPLY = 200
"""Characters of a reply's text, and of each argument, that always stay: a path, say."""
_OUTPUT_BLOCKS = ("_result", "_output", "mcp_call", "code_interpreter_call", "resource")
"""How the kinds of block end that hold what a tool returned, such as `mcp_tool_result`."""
_OUTPUT_KEYS = ("text", "content", "output", "stdout", "stderr", "logs")


def shorten_to_fit(
    view: list[BaseMessage], budget: int, counter: TokenCounter
) -> list[BaseMessage]:
    """Shorten the longest results and replies until the view fits, or as far as they go."""
    total = counter.total(view)
    if total <= budget:
        return view
    loose = [i for i, message in enumerate(view) if _may_be_shortened(message)]
    room = budget - total + counter.total(view[i] for i in loose)
    # Signed thinking cannot be shortened, and it is stale in a view that has been.
    whole = {i: without_thinking(view[i]) for i in loose}

    lengths = {i: _length(message) for i, message in whole.items()}
    sizes = {i: counter(m) if m is view[i] else counter.measure(m) for i, m in whole.items()}

    def at(characters: int) -> dict[int, BaseMessage]:
        """Only the messages that are long enough to change, which most are not."""
        return {i: _shortened(whole[i], characters) for i in loose if lengths[i] > characters}

    def overflows(characters: int) -> bool:
        changed = {i: counter.measure(message) for i, message in at(characters).items()}
        return sum((sizes | changed).values()) > room

    longest = max(lengths.values(), default=0)
    shortened = whole | at(max(bisect_left(range(longest + 1), True, key=overflows) - 1, 0))
    return [shortened.get(i, message) for i, message in enumerate(view)]


def shortest(message: BaseMessage) -> BaseMessage:
    """The least that `shorten_to_fit` can make of a message."""
    return _shortened(without_thinking(message), 0) if _may_be_shortened(message) else message


def _may_be_shortened(message: BaseMessage) -> bool:
    return role_of(message) in ("tool", "assistant") and not is_pinned(message)


def _shortened(message: BaseMessage, characters: int) -> BaseMessage:
    return (shorten if role_of(message) == "tool" else shorten_reply)(message, characters)


def shorten(message: BaseMessage, characters: int) -> BaseMessage:
    """Keep that many characters of the text's start and end, around a marker.

    Documents and search results that have to be shortened become plain text.
    """
    text = text_of(message)
    short = shorten_text(text, characters)
    message = message if short is text else with_text(message, short)
    if isinstance(message.content, str):
        return message
    blocks = [b if text_in(b) is not None else _tool_output(b, characters) for b in message.content]
    return message if blocks == message.content else message.model_copy(update={"content": blocks})


def shorten_text(text: str, characters: int) -> str:
    cut = len(text) - characters
    marker = f"\n[... {cut} characters cut ...]\n"
    if cut <= len(marker):
        return text
    head = (characters + 1) // 2
    return text[:head] + marker + text[head + cut :]


def shorten_reply(message: BaseMessage, characters: int) -> BaseMessage:
    """Shorten its text, its reasoning and each argument, in every copy that a client may send."""
    spoken = max(characters, _LEAST_OF_A_REPLY)
    calls = [
        call | {"args": {key: _argument(value, spoken) for key, value in call["args"].items()}}
        for call in calls_of(message)
    ]
    changed = {
        new["id"]: new["args"]
        for new, old in zip(calls, calls_of(message), strict=True)
        if new != old
    }
    extras = dict(message.additional_kwargs)
    if isinstance(extras.get(REASONING), str):
        extras[REASONING] = shorten_text(extras[REASONING], characters)
    update: dict[str, Any] = {"additional_kwargs": extras}
    if isinstance(message.content, str):
        update["content"] = shorten_text(message.content, spoken)
    else:
        update["content"] = [_block(block, spoken, changed) for block in message.content]
    if changed:
        update["tool_calls"] = calls
        extras.pop("tool_calls", None)
    if all(message.__dict__[field] == value for field, value in update.items()):
        return message
    usage = message.__dict__.get("usage_metadata") or {}
    if usage and "reasoning" not in usage.get("output_token_details", {}):
        update["usage_metadata"] = None  # Or what was cut would be counted as hidden thinking.
    return message.model_copy(update=update)


def _argument(value: Any, characters: int) -> Any:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    short = shorten_text(text, characters)
    return value if short is text else short


def _block(block: Any, characters: int, arguments: dict[str | None, dict[str, Any]]) -> Any:
    if isinstance(block, str):
        return shorten_text(block, characters)
    kind, call_id = block.get("type"), block.get("call_id", block.get("id"))
    if kind in ("text", "reasoning") and isinstance(block.get(kind), str):
        return block | {kind: shorten_text(block[kind], characters)}
    if kind in CALL_BLOCKS and call_id in arguments:
        short = arguments[call_id]
        forms = {"input": short, "args": short, "arguments": json.dumps(short, default=str)}
        return block | {key: form for key, form in forms.items() if key in block}
    return _tool_output(block, characters)


def _tool_output(block: Any, characters: int) -> Any:
    """Shorten the texts inside a block that has to keep its form, such as a server's result."""
    return _inner_texts(block, characters) if _is_tool_output(block) else block


def _is_tool_output(block: Any) -> bool:
    return kind_of(unwrapped(block)).endswith(_OUTPUT_BLOCKS)


def _inner_texts(value: Any, characters: int, is_text: bool = False) -> Any:
    if isinstance(value, list):
        return [_inner_texts(inner, characters, is_text) for inner in value]
    if isinstance(value, dict) and "encrypted_content" not in value:
        keys = (*_OUTPUT_KEYS, "data") if value.get("type") == "text" else _OUTPUT_KEYS
        return {key: _inner_texts(inner, characters, key in keys) for key, inner in value.items()}
    return shorten_text(value, characters) if is_text and isinstance(value, str) else value


def _length(message: BaseMessage) -> int:
    """No part of the message is longer than this."""
    if role_of(message) == "tool":
        blocks = [] if isinstance(message.content, str) else message.content
        outputs = [block for block in blocks if text_in(block) is None and _is_tool_output(block)]
        return max([len(text_of(message)), *(len(str(block)) for block in outputs)])
    return len(str([message.content, calls_of(message), message.additional_kwargs.get(REASONING)]))
