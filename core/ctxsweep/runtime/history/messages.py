"""Reading one message, and turning it to and from the OpenAI chat form."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    SystemMessage,
    ToolCall,
    ToolMessage,
)

from ctxsweep.runtime.history.blocks import kind_of, text_in, unwrapped

PIN = "ctxsweep_pin"
"""True in a message's `additional_kwargs` keeps it in every view."""
NOTE = "ctxsweep_note"
"""Marks, in the same place, a message that no one in the conversation said."""
STALE = "ctxsweep_stale"
"""Marks a copy that has lost thinking which its provider would refuse."""
REASONING = "reasoning_content"
REASONING_DETAILS = "reasoning_details"
"""Where, in `additional_kwargs`, a reply from OpenRouter keeps its signed thinking."""
CALL_BLOCKS = ("tool_use", "tool_call", "function_call")
_ROLES = {"human": "user", "ai": "assistant", "AIMessageChunk": "assistant", "developer": "system"}


def role_of(message: BaseMessage) -> str:
    """The message's role: `system`, `user`, `assistant` or `tool`."""
    kind = message.type
    if kind == "chat":
        kind = str(getattr(message, "role", "user"))
    return _ROLES.get(kind, kind)


def is_pinned(message: BaseMessage) -> bool:
    return bool(message.additional_kwargs.get(PIN))


def is_note(message: BaseMessage) -> bool:
    """Whether a strategy wrote it: one of ours, or LangChain's summariser."""
    marks = message.additional_kwargs
    return NOTE in marks or marks.get("lc_source") == "summarization"


def note(text: str, message_id: str | None = None) -> BaseMessage:
    return HumanMessage(text, id=message_id, additional_kwargs={NOTE: True})


def same(one: BaseMessage, other: BaseMessage) -> bool:
    """Equality that never overlooks the ids, as `==` can, and is several times quicker."""
    return one is other or one.__dict__ == other.__dict__


def text_of(message: BaseMessage) -> str:
    """The visible text, with that of documents: no thinking, images or tool calls."""
    content = message.content
    if isinstance(content, str):
        return content
    return "\n".join(text for text in map(text_in, content) if text is not None)


def is_text_block(block: str | dict[Any, Any]) -> bool:
    return isinstance(block, str) or block.get("type") == "text"


def block_kinds(message: BaseMessage) -> list[str]:
    """The kinds of its content blocks, in the provider's own terms."""
    blocks = [] if isinstance(message.content, str) else message.content
    return [kind_of(unwrapped(block)) for block in blocks if isinstance(block, dict)]


def calls_of(message: BaseMessage) -> list[ToolCall]:
    calls: list[ToolCall] = message.__dict__.get("tool_calls", [])
    return calls


def is_thinking(block: str | dict[Any, Any]) -> bool:
    """Whether it is Claude's thinking: in Anthropic's form, Bedrock's, or LangChain's own."""
    if isinstance(block, str):
        return False
    kind = block.get("type")
    if kind == "non_standard":
        return is_thinking(block.get("value", ""))
    if kind == "reasoning":
        return "signature" in block.get("extras", ())
    return kind in ("thinking", "redacted_thinking", REASONING)


def has_thinking(message: BaseMessage) -> bool:
    """Whether the message holds Claude's signed thinking, in its content or in OpenRouter's way."""
    in_content = not isinstance(message.content, str) and any(map(is_thinking, message.content))
    return in_content or _has_openrouter_thinking(message)


def _has_openrouter_thinking(message: BaseMessage) -> bool:
    """Whether its details are Claude's. Others, such as Gemini's signatures, never go stale."""
    details = message.additional_kwargs.get(REASONING_DETAILS)
    return isinstance(details, list) and any(
        str(detail["format"]).startswith("anthropic")
        if detail.get("format") not in (None, "unknown")
        else detail.get("signature")
        for detail in details
        if isinstance(detail, dict)
    )


def without_thinking(message: BaseMessage) -> BaseMessage:
    if not has_thinking(message):
        return message
    extras = message.additional_kwargs | {STALE: True}
    if _has_openrouter_thinking(message):
        extras = {k: v for k, v in extras.items() if k not in (REASONING_DETAILS, REASONING)}
    stripped = message.model_copy(update={"additional_kwargs": extras})
    if isinstance(message.content, str):
        return stripped if message.content or calls_of(message) else with_blocks(stripped, [])
    return with_blocks(stripped, [block for block in message.content if not is_thinking(block)])


def with_blocks(message: BaseMessage, blocks: list[Any]) -> BaseMessage:
    """A copy with other content. It is never left empty, which providers refuse."""
    content = blocks or ([] if calls_of(message) else [{"type": "text", "text": "[...]"}])
    return message.model_copy(update={"content": content})


def leaves(value: Any) -> Iterator[str]:
    """Every scalar in nested tool-call arguments, as text, without the keys."""
    if type(value) is str:  # Most are, and the test for a mapping is slow.
        yield value
        return
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for inner in value:
            yield from leaves(inner)
    elif value is not None:
        yield str(value)


def full_text_of(message: BaseMessage) -> str:
    """The visible text, then the arguments of each call, one value a line."""
    calls = calls_of(message)
    if not calls:
        return text_of(message)
    return "\n".join([text_of(message), *leaves([call["args"] for call in calls])])


def with_text(message: BaseMessage, text: str) -> BaseMessage:
    """A copy under the same id, with this text in place of all that `text_of` reads."""
    content = message.content
    others = [] if isinstance(content, str) else [b for b in content if text_in(b) is None]
    blocks = [*others, {"type": "text", "text": text}]
    return message.model_copy(update={"content": blocks if others else text})


def to_openai(message: BaseMessage) -> dict[str, Any]:
    """The message in OpenAI's chat form. Thinking and image blocks stay in its content."""
    content = message.content
    calls = calls_of(message)
    if calls and not isinstance(content, str):
        content = [b for b in content if isinstance(b, str) or b.get("type") not in CALL_BLOCKS]
    record: dict[str, Any] = {"role": role_of(message), "content": content or ""}
    if message.name:
        record["name"] = message.name
    if calls:
        record["tool_calls"] = [
            {
                "id": call["id"],
                "type": "function",
                "function": {
                    "name": call["name"],
                    "arguments": json.dumps(call["args"], ensure_ascii=False),
                },
            }
            for call in calls
        ]
    if is_pinned(message):
        record[PIN] = True
    if "tool_call_id" in message.__dict__:
        record["tool_call_id"] = message.__dict__["tool_call_id"]
    return record


def from_openai(record: Mapping[str, Any], message_id: str | None = None) -> BaseMessage:
    """The inverse of `to_openai`. For users' files, use the readers in `ctxsweep.logs`."""
    common: dict[str, Any] = {"content": record.get("content") or "", "id": message_id}
    # A message keeps a set of the fields that it was given, 500 bytes larger from the fifth on.
    if record.get("name") is not None:
        common["name"] = record["name"]
    if record.get(PIN):
        common["additional_kwargs"] = {PIN: True}
    if record["role"] == "assistant":
        calls = [
            ToolCall(
                name=call["function"]["name"],
                args=json.loads(call["function"]["arguments"]),
                id=call["id"],
            )
            for call in record.get("tool_calls") or []
        ]
        return AIMessage(**common, tool_calls=calls)
    if record["role"] == "tool":
        return ToolMessage(**common, tool_call_id=record["tool_call_id"])
    return SystemMessage(**common) if record["role"] == "system" else HumanMessage(**common)
