"""Prices applied to recorded turns. Every strategy, the baseline included, goes through here."""

from dataclasses import astuple
from functools import partial

import numpy as np
import numpy.typing as npt
import pandas as pd

from ctxsweep.pricing.cache_rules import HOUR, CacheRule
from ctxsweep.pricing.prices import Price, Rates

_Floats = npt.NDArray[np.float64]
_PER_MILLION = 1e-6
_UNKNOWN = Rates(np.nan, np.nan, np.nan, np.nan)


def price_turns(
    turns: pd.DataFrame, price: Price | None, embedding_rate: float = 0
) -> pd.DataFrame:
    """For rows with the fields of `Turn`: the tokens billed and their cost, NaN with no price.

    `billed_tokens` is all the input of a turn, the strategy's own calls included. `cache_estimated`
    marks a turn that was stored without what the model's cache rule needs.
    """
    column = partial(_column, turns)

    def reported_or(name: str, estimate: _Floats) -> _Floats:
        reported = column(f"reported_{name}_tokens")
        return np.where(np.isnan(reported), estimate, reported)

    rules = price or Price("", _UNKNOWN)
    cache = rules.cache
    prompt = reported_or("input", column("input_tokens"))
    output = reported_or("output", column("output_tokens"))
    read = reported_or("cache_read", _cache_reads(turns, prompt, cache))
    written = reported_or("cache_write", np.where(prompt < cache.shortest, 0, prompt - read))
    is_unknown = np.isnan(column("entry_tokens")) & np.isnan(column("reported_cache_read_tokens"))

    rates = np.tile(astuple(rules.rates), (len(turns), 1))
    for start, tier in rules.tiers:
        rates[prompt > start] = astuple(tier)
    input_rate, output_rate, read_rate, write_rate = rates.T
    if cache.hour_write:
        write_rate += column("hour_write_share") * (cache.hour_write * input_rate - write_rate)
    own_input = column("strategy_input_tokens")
    others = (
        own_input * rules.rates.input
        + column("strategy_output_tokens") * rules.rates.output
        + column("embedding_tokens") * embedding_rate
        + output * output_rate
    )
    cached = (prompt - read - written) * input_rate + read * read_rate + written * write_rate
    return pd.DataFrame(
        {
            "billed_tokens": prompt + own_input,
            "billed_output_tokens": output + column("strategy_output_tokens"),
            "cache_read_tokens": read,
            "cost_usd": (cached + others) * _PER_MILLION,
            "cost_uncached_usd": (prompt * input_rate + others) * _PER_MILLION,
            "cache_estimated": is_unknown & cache.breakpoints,
        },
        index=turns.index,
    )


def _cache_reads(turns: pd.DataFrame, prompt: _Floats, rule: CacheRule) -> _Floats:
    column = partial(_column, turns)
    lasts_an_hour = (column("hour_write_share") > 0) & bool(rule.hour_write)
    lifetime = np.where(lasts_an_hour, HOUR, rule.seconds)
    shared, entry = np.minimum(column("shared_tokens"), prompt), column("entry_tokens")
    if rule.breakpoints:
        too_far = column("entry_blocks_back") >= (rule.look_back_blocks or np.inf)
        too_far |= column("entry_messages_back") > (rule.look_back_messages or np.inf)
        found = np.where(too_far | (column("entry_idle_seconds") > lifetime), 0, entry)
        read = np.minimum(np.maximum(found, column("opening_tokens") * rule.needs_marks), prompt)
    else:
        read = shared // rule.step * rule.step
    # A run stored without its entries keeps the bill that it was first shown with.
    read = np.where(np.isnan(entry), shared, read)
    cold = column("cold")
    missed = np.where(np.isnan(cold), column("idle_seconds") > lifetime, cold == 1)
    return np.where(missed | (read < rule.shortest), 0, read)


def _column(turns: pd.DataFrame, name: str) -> _Floats:
    return turns[name].to_numpy(dtype=float, na_value=np.nan)
