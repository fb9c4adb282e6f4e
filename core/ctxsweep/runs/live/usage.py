"""The tokens of a paid call: the most that it can take, and what was reported for it."""

import json
import re
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import BaseMessage

from ctxsweep.pricing.prices import Price, find_price, parse_price
from ctxsweep.pricing.usage import Usage
from ctxsweep.runs.records import Turn
from ctxsweep.runs.spec import SweepSpec
from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.history.messages import full_text_of, to_openai

_FRAMING_TOKENS = 100
_TOOL_PROMPT_TOKENS = 600
"""Providers put a prompt of their own before tool schemas."""
_SMALLEST_CONTEXT = 256
_WORD = re.compile(r"[^\W_]+")


def note_usage(turn: Turn, usage: Usage | None) -> None:
    """Record on the turn all that the provider billed for it."""
    if not usage:
        return

    def total(name: str) -> int | None:
        counts = [getattr(step, name) for step in usage.steps]
        return None if counts[0] is None else sum(filter(None, counts))

    turn.reported_input_tokens, turn.reported_output_tokens = total("input"), total("output")
    turn.reported_cache_read_tokens = total("cache_read")
    turn.reported_cache_write_tokens = written = total("cache_write")
    turn.service_tier, turn.speed = usage.service_tier, usage.speed
    if written:
        turn.hour_write_share = sum(step.cache_write_1h or 0 for step in usage.steps) / written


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
