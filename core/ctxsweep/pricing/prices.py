"""A model's prices and cache rules, from `genai-prices` and the user's overrides."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from pydantic import Field

from ctxsweep.pricing.cache_rules import ANY_PREFIX, CacheRule, cache_rule
from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.parameters import Parameters, parse_assignments

DEFAULT_PRICE = "gpt-4o"

_BEDROCK_ID = re.compile(r"(\w+\.)?(anthropic|amazon|meta|mistral)\.")


@dataclass(frozen=True)
class Rates:
    """Dollars per million tokens."""

    input: float
    output: float
    cache_read: float
    cache_write: float


@dataclass(frozen=True)
class Price:
    name: str
    rates: Rates
    tiers: tuple[tuple[int, Rates], ...] = ()
    """Rates for the whole of a call whose prompt is longer than so many tokens."""
    cache: CacheRule = ANY_PREFIX

    def rates_for(self, prompt_tokens: int) -> Rates:
        passed = [rates for start, rates in self.tiers if prompt_tokens > start]
        return passed[-1] if passed else self.rates


class _Overrides(Parameters):
    input: float | None = Field(None, ge=0)
    output: float | None = Field(None, ge=0)
    cache_read: float | None = Field(None, ge=0)
    cache_write: float | None = Field(None, ge=0)


def parse_price(text: str) -> Price:
    """`MODEL`, or `MODEL:input=2.5,output=10,cache_read=1.25,cache_write=2.5` with any of those."""
    model, _, assignments = text.rpartition(":") if "=" in text else (text, "", "")
    what = f"price {text!r}"
    given = _Overrides.checked(parse_assignments(assignments, what), what).changed()
    known = find_price(model)
    if known is None and not {"input", "output"} <= given.keys():
        raise InputError(
            f"no price is known for {model!r}: give one in dollars per million tokens, "
            f"as in {model or 'custom'}:input=2.5,output=10"
        )
    if known is None:
        uncached = {"cache_read": given["input"], "cache_write": given["input"]}
        return Price(text, Rates(**uncached | given), cache=cache_rule(model))
    if not given:
        return known
    if "input" in given and known.rates.input:
        # Providers set cache prices as multiples of the input price, so they follow it.
        scale = given["input"] / known.rates.input
        scaled = {k: getattr(known.rates, k) * scale for k in ("cache_read", "cache_write")}
        given = scaled | given
    return replace(known, name=text, rates=replace(known.rates, **given), tiers=())


@lru_cache(maxsize=256)
def find_price(model: str) -> Price | None:
    """Also by `provider:model` and `proxy/provider/model`. None for an unknown model."""
    import genai_prices

    for name in dict.fromkeys([model.strip(), model.partition(":")[2], model.rpartition("/")[2]]):
        provider = "aws" if _BEDROCK_ID.match(name) else None
        try:
            usage = genai_prices.Usage(input_tokens=1)
            found = genai_prices.calc_price(usage, name, provider_id=provider)
        except (LookupError, ValueError):
            continue
        listed = found.model_price
        starts = {tier.start for v in vars(listed).values() for tier in getattr(v, "tiers", ())}
        return Price(
            name=found.model.id,
            rates=_rates(listed, 0),
            tiers=tuple((start, _rates(listed, start + 1)) for start in sorted(starts)),
            cache=cache_rule(found.model.id),
        )
    return None


def _rates(listed: Any, prompt_tokens: int) -> Rates:
    def rate(key: str, otherwise: float) -> float:
        value = vars(listed).get(f"{key}_mtok")
        if value is None:
            return otherwise
        passed = [tier.price for tier in getattr(value, "tiers", ()) if prompt_tokens > tier.start]
        return float(passed[-1] if passed else getattr(value, "base", value))

    plain = rate("input", 0)
    return Rates(plain, rate("output", 0), rate("cache_read", plain), rate("cache_write", plain))
