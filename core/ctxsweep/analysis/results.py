"""Stored runs, priced. Pages, the CLI and exports all read through here."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ctxsweep.analysis.bill.stored import has_bill, price_list_of, stored_traces
from ctxsweep.analysis.evaluation import against_baseline
from ctxsweep.analysis.summary import Row, Run, price_names, prices_of, summarise
from ctxsweep.pricing.cost import price_turns
from ctxsweep.pricing.price_list import PriceList
from ctxsweep.pricing.prices import PRICE_PERIOD, Price, Terms, find_price
from ctxsweep.runs.billed_calls import recorded_figures
from ctxsweep.runs.kinds import Kind
from ctxsweep.runs.measures.measure import MEASURES, RECORDED_COST, RECORDED_TURNS, TOKEN_SCALE
from ctxsweep.runs.spec import spec_as_json
from ctxsweep.runtime.records import Ending
from ctxsweep.runtime.strategies.spec import Spec
from ctxsweep.sweeps.store.database import Store
from ctxsweep.sweeps.store.runs import loop_turn_frame, run_records, turn_frame
from ctxsweep.sweeps.store.sweeps import Sweep

_RUNS_AT_ONCE = 400
_REPORTED_CACHE = ("reported_cache_read_tokens", "reported_cache_write_tokens")


@dataclass(frozen=True)
class Results:
    sweep: Sweep
    runs: list[Run]
    price: str | None
    """As asked for, or else the sweep's own. Each run's `price` is the one that was applied."""

    @cached_property
    def rows(self) -> list[Row]:
        return against_baseline(summarise(self.runs, self.sweep.series), self.runs)

    @property
    def prices(self) -> list[str]:
        """For display: a price that is only a guess says so."""
        return prices_of(self.runs)

    def prices_as_json(self) -> dict[str, Any]:
        guessed = any(run.price_is_guess for run in self.runs)
        return {"prices": price_names(self.runs), "price_guessed": guessed}

    def as_json(self) -> dict[str, Any]:
        figures = self.prices_as_json() | {"rows": [row.as_json() for row in self.rows]}
        return sweep_as_json(self.sweep) | {"finished": len(self.runs)} | figures


def sweep_as_json(sweep: Sweep) -> dict[str, Any]:
    shown = ("id", "status", "evidence", "name", "message", "published", "planned")
    return {name: getattr(sweep, name) for name in shown} | {
        "spec": spec_as_json(sweep.spec),
        "created_at": sweep.created_at.isoformat(timespec="seconds") + "Z",
    }


def load_results(
    store: Store, sweep: Sweep, price: str | None = None, earlier: Sequence[Run] = ()
) -> Results:
    """`earlier` are runs from this sweep at this price, whose turns need not be read again."""
    runs = load_runs(store, [sweep], price, earlier=earlier)
    return Results(sweep, runs, price or sweep.spec.own_price)


def load_runs(
    store: Store,
    sweeps: Sequence[Sweep],
    price: str | None,
    series: Sequence[str] | None = None,
    earlier: Sequence[Run] = (),
) -> list[Run]:
    """Of sweeps that share a protocol. With no `price`, the first sweep's own applies to all."""
    names = {digest: name for sweep in sweeps for digest, name in sweep.trace_names.items()}
    kind, prices = sweeps[0].kind, price_list_of(sweeps[0], price)
    runs = []
    for record in run_records(store, [sweep.id for sweep in sweeps], series):
        record |= {"kind": kind, "spec": Spec(record["spec"]), "ending": Ending(record["ending"])}
        record |= {"figures": json.loads(record["figures"]), "history_tokens": 0}
        by_call = not prices.chosen and not kind.spec.live
        record |= {"priced_by_call": by_call, "cache_estimated": False}
        named = by_call and record["model"]
        record |= {"call_models": (record["model"],) if named else (), "output_estimated": False}
        record["trace_name"] = names.get(record["trace"])
        record["price"] = _own_price(record["model"], kind, prices)
        record["priced_at"] = prices.date
        runs.append(Run(**{name: record[name] for name in Run.__dataclass_fields__}))
    known = {run.id: run for run in earlier}
    new = [run for run in runs if run.id not in known]
    for start in range(0, len(new), _RUNS_AT_ONCE):
        some = new[start : start + _RUNS_AT_ONCE]
        if prices.chosen and has_bill(sweeps[0]):
            some = [_with_recorded_cost(store, run, prices) for run in some]
        known |= {run.id: run for run in _with_totals(some, _priced_turns(store, some))}
    return [known[run.id] for run in runs]


def load_turns(store: Store, runs: Sequence[Run]) -> pd.DataFrame:
    """The fields of `Turn` and of `price_turns`, with `run_id`, `series` and `flagged`.

    `whole_usd` and `whole_uncached_usd` price the turn as if its whole history had been sent.
    `cost_with_rereads_usd` is its cost in the closed loop. Where `rereads` is 1, `reread_usd` of
    that went on the extra call, which brought in `fetched_tokens`.
    """
    turns = _priced_turns(store, runs)
    ids = turns["run_id"]
    turns["series"] = ids.map({run.id: run.series for run in runs})
    scale = ids.map({run.id: run[TOKEN_SCALE] or 1.0 for run in runs})
    cut = (turns["history_tokens"] - turns["view_tokens"]) * scale
    prompt = (turns["billed_tokens"] - turns["strategy_input_tokens"] + cut).where(
        turns["input_tokens"] > 0, 0
    )
    is_reported = turns["reported_input_tokens"].notna()
    before = prompt.groupby(ids).shift(fill_value=0)
    grew = turns["entry_tokens"] == turns["input_tokens"].groupby(ids).shift(fill_value=0)
    is_first = turns["turn"] == 1
    whole = turns.assign(
        input_tokens=prompt,
        shared_tokens=before.mask(is_first, turns["shared_tokens"]),
        entry_tokens=before.mask(is_first | turns["entry_tokens"].isna(), turns["entry_tokens"]),
        entry_blocks_back=turns["entry_blocks_back"].where(grew.fillna(False), 0),
        entry_messages_back=turns["entry_messages_back"].where(grew.fillna(False), 0),
        entry_idle_seconds=np.nan,
        **dict.fromkeys(("strategy_input_tokens", "strategy_output_tokens", "embedding_tokens"), 0),
        reported_input_tokens=np.nan,
        # A live provider's cache figures are for the view alone; a log's "none" holds for any.
        **{name: turns[name].where(~is_reported) for name in _REPORTED_CACHE},
    )
    costs = _costs(whole, runs)
    return turns.assign(whole_usd=costs["cost_usd"], whole_uncached_usd=costs["cost_uncached_usd"])


def _own_price(model: str | None, kind: Kind, prices: PriceList) -> Price | None:
    """A model that was paid has no cost without its price; any other is priced as the default."""
    return None if kind.spends and prices.is_guess(model) else prices.price(Terms(), model)


def _with_recorded_cost(store: Store, run: Run, prices: PriceList) -> Run:
    """With the log's recorded usage priced at the chosen price, as the modelled calls are."""
    if not (run.spec.is_baseline and run.trace):
        return run
    stale = (RECORDED_COST.key, RECORDED_TURNS.key)
    others = {key: value for key, value in run.figures.items() if key not in stale}
    trace = stored_traces(store, [run.trace])[run.trace]
    return replace(run, figures=others | recorded_figures(trace, prices))


def _costs(turns: pd.DataFrame, runs: Sequence[Run]) -> pd.DataFrame:
    """`price_turns` for each turn, at the price of its own model, time, service tier and speed."""
    alike: dict[tuple[Any, ...], list[Run]] = {}
    for run in runs:
        key = (run.price, run.priced_by_call, run.priced_at, run.embedding_model)
        alike.setdefault(key, []).append(run)
    parts = []
    for first, *others in alike.values():
        ids = [run.id for run in (first, *others)]
        own = turns[turns["run_id"].isin(ids)] if len(alike) > 1 else turns
        embedding = find_price(first.embedding_model or "", Terms(first.priced_at))
        rate = embedding.rates.input if embedding else 0
        parts += [price_turns(calls, price, rate) for price, calls in _by_price(own, first)]
    return pd.concat(parts).sort_index() if parts else price_turns(turns, None)


def _by_price(turns: pd.DataFrame, run: Run) -> list[tuple[Price | None, pd.DataFrame]]:
    """The turns of runs that are priced like `run`, grouped by the price that applies."""
    terms = turns[["model", "timestamp", "service_tier", "speed"]]
    if terms.isna().all(axis=None):
        return [(run.price, turns)]
    terms = terms.assign(timestamp=terms["timestamp"] // PRICE_PERIOD * PRICE_PERIOD)
    rows: dict[Price | None, list[Any]] = {}
    for key, places in terms.groupby(list(terms), dropna=False).indices.items():
        model, time, tier, speed = (None if pd.isna(value) else value for value in key)
        own = Terms(run.priced_at if time is None else time, tier, speed)
        named = find_price(model, own) if model and run.priced_by_call else None
        rows.setdefault(named or (run.price and run.price.on(own)), []).append(places)
    return [(price, turns.iloc[np.concatenate(places)]) for price, places in rows.items()]


def _priced_turns(store: Store, runs: Sequence[Run]) -> pd.DataFrame:
    turns = turn_frame(store, [run.id for run in runs])
    flagged = turns["invalid"] | turns["empty"] | turns["over_budget"]
    turns = pd.concat([turns, _costs(turns, runs), flagged.rename("flagged")], axis=1)
    return _with_rereads(store, turns, [run for run in runs if run.rereads is not None])


def _with_rereads(store: Store, turns: pd.DataFrame, looped: Sequence[Run]) -> pd.DataFrame:
    """Until its first re-read, the closed loop's calls are the plain replay's."""
    cost = turns["cost_usd"].where(turns["run_id"].isin([run.id for run in looped]))
    turns = turns.assign(cost_with_rereads_usd=cost, rereads=0, reread_usd=0.0)
    if parted := [run for run in looped if run.rereads]:
        calls = loop_turn_frame(store, [run.id for run in parted])
        cost, is_reread = _costs(calls, parted)["cost_usd"], calls["fetched_tokens"] > 0
        own = {"cost_with_rereads_usd": cost, "rereads": is_reread, "reread_usd": cost * is_reread}
        by_turn = calls.assign(**own).groupby(["run_id", "turn"])[[*own, "fetched_tokens"]]
        sums = by_turn.sum(min_count=1)
        rows = pd.MultiIndex.from_frame(turns[["run_id", "turn"]]).get_indexer(sums.index)
        turns.update(sums.set_index(turns.index[rows]).astype(turns.dtypes[sums.columns]))
    return turns


def _with_totals(runs: list[Run], turns: pd.DataFrame) -> Iterator[Run]:
    ids, starts = np.unique(turns["run_id"], return_index=True)

    def by_run(combine: np.ufunc, column: str) -> dict[int, float]:
        totals = combine.reduceat(turns[column].to_numpy(dtype=float), starts)
        return dict(zip(ids.tolist(), totals.tolist(), strict=True))

    sizes = by_run(np.maximum, "history_tokens")
    estimated = by_run(np.maximum, "cache_estimated")
    guessed = by_run(np.maximum, "output_estimated")
    others = turns.dropna(subset="model").groupby("run_id")["model"].unique()
    totals = {
        key: by_run(np.add if measure.sum_of else np.maximum, column)
        for key, measure in MEASURES.items()
        if (column := measure.sum_of or measure.peak_of)
    }
    for run in runs:
        own = {key: values.get(run.id, 0.0) for key, values in totals.items()}
        known = {key: total for key, total in own.items() if not math.isnan(total)}
        yield replace(
            run,
            history_tokens=int(sizes.get(run.id, 0)),
            cache_estimated=bool(estimated.get(run.id)),
            output_estimated=bool(guessed.get(run.id)),
            call_models=run.call_models and (*run.call_models, *others.get(run.id, ())),
            figures={**run.figures, **known},
        )
