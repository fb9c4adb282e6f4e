"""A model's prices and cache rules, from `genai-prices` and the user's overrides."""

import time
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from pydantic import Field

from ctxsweep.pricing.cache_rules import ANY_PREFIX, CacheRule, cache_rule
from ctxsweep.pricing.model_names import listed_names
from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.parameters import Parameters, parse_assignments

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

DEFAULT_PRICE = "gpt-6-sol"

PRICE_PERIOD = 1800
"""In seconds. Prices change at midnight, and off-peak rates on the hour or the half hour."""
_LATEST = 1e11
"""The year 5138, which `datetime` can still hold."""


@dataclass(frozen=True)
class Terms:
    """What decides a call's price, apart from its model."""

    time: float | None = None
    """Seconds since the epoch. None is now."""
    service_tier: str | None = None
    speed: str | None = None


STANDARD_NOW = Terms()


@dataclass(frozen=True)
class Rates:
    """A model's rates, in dollars per million tokens."""

    input: float
    output: float
    cache_read: float
    cache_write: float


@dataclass(frozen=True)
class Price:
    """What one model charges on given terms, and how it caches."""

    name: str
    rates: Rates
    tiers: tuple[tuple[int, Rates], ...] = ()
    """Rates for the whole of a call whose prompt is longer than so many tokens."""
    cache: CacheRule = ANY_PREFIX
    source: str | None = field(default=None, compare=False)
    """The text that this price was looked up by."""

    def on(self, terms: Terms) -> "Price":
        """The same model's price at another time, service tier or speed."""
        return parse_price(self.source, terms) if self.source else self

    def rates_for(self, prompt_tokens: int) -> Rates:
        passed = [rates for start, rates in self.tiers if prompt_tokens > start]
        return passed[-1] if passed else self.rates


class _Overrides(Parameters):
    input: float | None = Field(None, ge=0)
    output: float | None = Field(None, ge=0)
    cache_read: float | None = Field(None, ge=0)
    cache_write: float | None = Field(None, ge=0)


def parse_price(text: str, terms: Terms = STANDARD_NOW) -> Price:
    """The price that the text of `--price` names.

    `MODEL`, or `MODEL:input=2.5,output=10,cache_read=1.25,cache_write=2.5` in whole or part.
    """
    model, _, assignments = text.rpartition(":") if "=" in text else (text, "", "")
    what = f"price {text!r}"
    given = _Overrides.checked(parse_assignments(assignments, what), what).changed()
    known = find_price(model, terms)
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
    return replace(known, name=text, rates=replace(known.rates, **given), tiers=(), source=text)


def find_price(model: str, terms: Terms = STANDARD_NOW) -> Price | None:
    """A model's list price, or None if it is unknown. The name may be in any host's spelling."""
    moment = time.time() if terms.time is None else min(max(terms.time, 0), _LATEST)
    period = int(moment // PRICE_PERIOD)
    return _list_price(model, period, terms.service_tier, terms.speed)


@lru_cache(maxsize=4096)
def _list_price(model: str, period: int, tier: str | None, speed: str | None) -> Price | None:
    found = _listed_model(model)
    if found is None:
        return None
    # Anthropic reports a batch as a service tier, and `genai-prices` lists it as processing.
    context = {"processing" if tier == "batch" else "service_tier": tier, "speed": speed}
    moment = datetime.fromtimestamp(period * PRICE_PERIOD, UTC)
    listed = found.get_prices(moment, {key: value for key, value in context.items() if value})
    starts = {step.start for rate in vars(listed).values() for step in getattr(rate, "tiers", ())}
    return Price(
        name=found.id,
        rates=_rates(listed, 0),
        tiers=tuple((start, _rates(listed, start + 1)) for start in sorted(starts)),
        cache=cache_rule(found.id),
        source=model,
    )


@lru_cache(maxsize=256)
def _listed_model(model: str) -> "ModelInfo | None":
    # Imported here since its price list takes a while to load.
    import genai_prices

    for name, provider in listed_names(model):
        try:
            return genai_prices.calc_price(genai_prices.Usage(), name, provider_id=provider).model
        except (LookupError, ValueError):
            continue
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
