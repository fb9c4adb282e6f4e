"""The one reader of token usage, shared by the log formats, live runs and evaluations."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from langchain_core.messages import AIMessage

from ctxsweep.pricing.fields import count, dig, first, snake_cased
from ctxsweep.pricing.prices import Price, Terms
from ctxsweep.runtime.errors import printable

_WHOLE_PROMPTS = ("prompt_tokens", "prompt_token_count", "request_tokens", "prompt")
_OUTPUTS = (
    *("completion_tokens", "output_tokens", "candidates_token_count", "response_tokens"),
    *("output", "completion"),
)
_DETAILS = (
    *("prompt_tokens_details", "input_tokens_details", "input_token_details"),
    *("prompt_token_details", "prompt_details"),
)
_READS = (
    *("cached_tokens", "cache_read", "cache_read_tokens", "cached_input_tokens"),
    *("prompt_cache_hit_tokens", "cached_content_token_count", "cached"),
    *("priority_cache_read", "flex_cache_read"),
)
_WRITES = (
    *("cache_creation", "cache_write", "cache_write_tokens", "cache_write_input_tokens"),
    *("priority_cache_creation", "flex_cache_creation"),
)
TIERS_IN_DETAILS = ("priority", "flex")
"""The service tiers that LangChain reports as keys among a usage's details."""
_STANDARD = ("standard", "default", "auto", "on_demand")
_REPLY_STEPS = ("message", "fallback_message")


@dataclass(frozen=True)
class Usage:
    """The tokens that one model call was billed for. None means unknown, not zero."""

    input: int
    """The whole prompt, including what was read from the cache and written to it."""
    output: int | None
    """Including thinking."""
    cache_read: int | None = None
    cache_write: int | None = None
    cache_write_1h: int | None = None
    """The part of `cache_write` that is kept for an hour."""
    service_tier: str | None = None
    """Such as `flex` or `priority`. None is the standard tier, and likewise for `speed`."""
    speed: str | None = None
    model: str | None = None
    """Set on one of `other_steps` that names its own model."""
    other_steps: tuple[Usage, ...] = ()
    """Steps that the provider ran and billed within the same call, such as a compaction."""

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Usage:
        """The reverse of `dataclasses.asdict`."""
        steps = tuple(map(cls.from_json, values.get("other_steps", ())))
        return replace(cls(**values), other_steps=steps)

    @property
    def steps(self) -> tuple[Usage, ...]:
        return (self, *self.other_steps)

    @property
    def total(self) -> int:
        """All tokens of all steps."""
        return sum(step.input + (step.output or 0) for step in self.steps)

    def cost(self, price: Price) -> float:
        """The cost in dollars of all steps, for a call made now at its service tier and speed."""
        if self.service_tier or self.speed:
            price = price.on(Terms(None, self.service_tier, self.speed))
        return sum(step.input_cost(price) + step.output_cost(price) for step in self.steps)

    def input_cost(self, price: Price) -> float:
        """The cost of the prompt in dollars, without `other_steps`."""
        rates = price.rates_for(self.input)
        read, written = self.cache_read or 0, self.cache_write or 0
        for_an_hour = (self.cache_write_1h or 0) if price.cache.hour_write else 0
        return (
            max(self.input - read - written, 0) * rates.input
            + read * rates.cache_read
            + (written - for_an_hour) * rates.cache_write
            + for_an_hour * rates.input * (price.cache.hour_write or 0)
        ) / 1e6

    def output_cost(self, price: Price) -> float:
        """The cost of the output in dollars, without `other_steps`."""
        return (self.output or 0) * price.rates_for(self.input).output / 1e6


def read_usage(record: Any, service_tier: Any = None) -> Usage | None:
    """Usage in any provider's or framework's form, or None if the record reports no prompt.

    Pass `service_tier` where a response gives it beside the usage, as OpenAI's does.
    """
    if not isinstance(record, dict):
        return None
    listed = record.get("iterations")
    steps = [(step, _read_step(step)) for step in listed] if isinstance(listed, list) else []
    billed = [(step, usage) for step, usage in steps if usage]
    if len(billed) < 2:
        return _read_step(record, service_tier) or next((usage for _, usage in billed), None)
    # Claude's top-level counts add up some steps and leave out others, so only the steps count.
    replies = [usage for step, usage in billed if step.get("type") in _REPLY_STEPS]
    reply = (replies or [billed[-1][1]])[-1]
    others = [replace(u, model=_name(step.get("model"))) for step, u in billed if u is not reply]
    return replace(
        reply,
        service_tier=_variant(record.get("service_tier") or service_tier),
        speed=_variant(record.get("speed")),
        other_steps=tuple(others),
    )


def langchain_usage(usage_metadata: Any, response_metadata: dict[str, Any]) -> Any:
    """A LangChain message's usage record, with what only the provider's own record holds."""
    own = first(response_metadata, "token_usage", "usage", "tokenUsage")
    usage = usage_metadata or own
    if not isinstance(usage, dict):
        return None
    omitted = {key: dig(own, key) for key in ("cache_creation", "iterations", "speed")}
    tier = response_metadata.get("service_tier") or dig(own, "service_tier")
    return {**omitted, "service_tier": tier, **usage}


def reported_usage(reply: AIMessage) -> Usage | None:
    """The usage of a reply that a LangChain model has just returned."""
    usage = read_usage(langchain_usage(reply.usage_metadata, reply.response_metadata))
    # LangChain writes 0 for a count that the server left out.
    return replace(usage, output=usage.output or None) if usage else None


def _read_step(record: Any, service_tier: Any = None) -> Usage | None:
    usage = snake_cased(record)
    if not usage:
        return None
    details = snake_cased(first(usage, *_DETAILS))
    # Anthropic, Bedrock and pi count cached tokens beside the input; the others, inside it.
    reads_beside = count(usage.get("cache_read_input_tokens"), record.get("cacheRead"))
    writes_beside = count(
        usage.get("cache_creation_input_tokens"),
        first(record, "cacheWrite", "cacheWriteInputTokens"),
    )
    prompt = count(*map(usage.get, _WHOLE_PROMPTS))
    if prompt is None:
        prompt = count(usage.get("input_tokens"), usage.get("input"))
        if prompt is not None and not details:
            prompt += (reads_beside or 0) + (writes_beside or 0)
    short_writes, hour_writes = _writes_by_lifetime(usage, details)
    reads = _first_nonzero(reads_beside, *map(details.get, _READS), *map(usage.get, _READS))
    writes = _first_nonzero(
        writes_beside,
        *map(details.get, _WRITES),
        *map(usage.get, _WRITES),
        dig(usage, "extra", "cache_creation_input_tokens"),
        short_writes + hour_writes or None,
    )
    # Some tracing tools pass Anthropic's input on as if it were the whole prompt.
    cached = (reads or 0) + (writes or 0)
    if prompt is not None and prompt < cached:
        prompt += cached
    if not prompt:
        # No prompt is empty: zeros stand for a call that the provider never reported on.
        return None
    tier_in_details = next((tier for tier in TIERS_IN_DETAILS if tier in details), None)
    return Usage(
        input=prompt,
        output=_output(usage, prompt, cached),
        cache_read=reads,
        cache_write=writes,
        cache_write_1h=min(hour_writes, writes or 0) or None,
        service_tier=_variant(usage.get("service_tier") or service_tier or tier_in_details),
        speed=_variant(usage.get("speed")),
    )


def _output(usage: dict[str, Any], prompt: int, cached: int) -> int | None:
    """Output with thinking, which Gemini reports apart, or in `total_tokens` alone."""
    output = count(*map(usage.get, _OUTPUTS))
    if thoughts := count(usage.get("thoughts_token_count")):
        return (output or 0) + thoughts
    if output is None:
        return None
    excess = (count(usage.get("total_tokens")) or 0) - prompt - output
    # Some gateways add the cached tokens to the total a second time.
    return output + excess if excess > 0 and excess != cached else output


def _variant(name: Any) -> str | None:
    """A service tier or a speed, unless it is the standard one."""
    name = (_name(name) or "").lower()
    return name if name and name not in _STANDARD else None


def _name(value: Any) -> str | None:
    return printable(value) if value and isinstance(value, str) else None


def _first_nonzero(*values: Any) -> int | None:
    """The first count above zero, since a log may zero one name for a count and fill another."""
    return count(*filter(count, values), *values)


def _writes_by_lifetime(usage: dict[str, Any], details: dict[str, Any]) -> tuple[int, int]:
    """The tokens written to Claude's cache for five minutes, and for an hour."""
    listed = usage.get("cache_details")
    bedrock = (
        {str(dig(d, "ttl")): dig(d, "inputTokens") for d in listed}
        if isinstance(listed, list)
        else {}
    )
    short, long = (
        _first_nonzero(
            dig(usage, "cache_creation", f"ephemeral_{life}_input_tokens"),
            details.get(f"ephemeral_{life}_input_tokens"),
            dig(details, "cache_creation_token_details", f"ephemeral_{life}_input_tokens"),
            first(usage, f"cache_write_{life}_tokens", f"cache_write{life}"),
            bedrock.get(life),
        )
        for life in ("5m", "1h")
    )
    return short or 0, long or 0
