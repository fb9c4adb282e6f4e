"""The tokens of a call: the most that it can take, what was reported, and what that costs."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage

from ctxsweep.pricing.prices import Price, find_price, parse_price
from ctxsweep.runs.spec import SweepSpec
from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.history.messages import full_text_of, to_openai
from ctxsweep.runtime.records import Turn

_FRAMING_TOKENS = 100
_TOOL_PROMPT_TOKENS = 600
"""Providers put a prompt of their own before tool schemas."""
_SMALLEST_CONTEXT = 256
_WORD = re.compile(r"[^\W_]+")


@dataclass(frozen=True)
class Usage:
    """None is unknown. The input includes the cache's reads and writes."""

    input: int
    output: int | None
    cache_read: int | None = None
    cache_write: int | None = None

    @property
    def total(self) -> int:
        return self.input + (self.output or 0)

    def cost(self, price: Price) -> float:
        passed = [rates for start, rates in price.tiers if self.input > start]
        rates = passed[-1] if passed else price.rates
        read, written = self.cache_read or 0, self.cache_write or 0
        return (
            max(self.input - read - written, 0) * rates.input
            + read * rates.cache_read
            + written * rates.cache_write
            + (self.output or 0) * rates.output
        ) / 1e6


def reported_usage(reply: AIMessage) -> Usage | None:
    """LangChain writes 0 for a count that the server left out, and no real prompt has 0 tokens."""
    usage = reply.usage_metadata
    if not usage or usage["input_tokens"] <= 0:
        return None
    details: Mapping[str, Any] = usage.get("input_token_details", {})

    def detail(name: str) -> int | None:
        # A service tier puts its own name in front.
        return next((count for key, count in details.items() if key.endswith(name)), None)

    output = usage["output_tokens"] if usage["output_tokens"] > 0 else None
    return Usage(usage["input_tokens"], output, detail("cache_read"), detail("cache_creation"))


def note_usage(turn: Turn, usage: Usage | None) -> None:
    if usage:
        turn.reported_input_tokens, turn.reported_output_tokens = usage.input, usage.output
        turn.reported_cache_read_tokens = usage.cache_read
        turn.reported_cache_write_tokens = usage.cache_write


def bytes_sent(part: Any) -> int:
    """Of a message or a tool's schema, with what sets it apart from the next."""
    record = to_openai(part) if isinstance(part, BaseMessage) else part
    return len(json.dumps([record], ensure_ascii=False, default=str).encode(errors="replace"))


def most_usage(
    messages: Sequence[BaseMessage],
    tools: Sequence[Any],
    output: int,
    price: Price | None,
    more_bytes: int = 0,
) -> Usage:
    """A bound and no estimate: no tokenizer makes more than one token of a byte."""
    prompt = sum(map(bytes_sent, [*messages, *tools])) + more_bytes + _FRAMING_TOKENS
    prompt += _TOOL_PROMPT_TOKENS if tools else 0
    writing_is_dearer = price and price.rates.cache_write > price.rates.input
    return Usage(prompt, output, cache_write=prompt if writing_is_dearer else None)


def silent_cut(messages: Sequence[BaseMessage], usage: Usage | None) -> str | None:
    """Why the server must have dropped part of the prompt: a word takes a token at least."""
    words = sum(len(_WORD.findall(full_text_of(message))) for message in messages)
    if usage and _SMALLEST_CONTEXT <= usage.input < 0.9 * words:
        return f"the server cut the prompt silently: it read {usage.input} tokens of {words} words"
    return None


def price_of(spec: SweepSpec) -> Price | None:
    """What the calls are charged at. With no price, only a cap in tokens can hold."""
    assert spec.live
    named = spec.live.price or spec.price
    price = parse_price(named) if named else find_price(spec.live.model)
    if price is None and spec.live.max_total_tokens is None:
        raise InputError(
            f"no price is known for {spec.live.model!r}, so its spending cannot be capped. Give a "
            "price (--price mine:input=0.5,output=1.5, in dollars per million tokens) or a cap in "
            "tokens (--max-total-tokens)"
        )
    return price
