"""Stored runs, priced. Pages, the CLI and exports all read through here."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd

from ctxsweep.analysis.bill.stored import counter_of, has_bill, price_list_of, stored_traces
from ctxsweep.analysis.evaluation import against_baseline
from ctxsweep.analysis.summary import Row, Run, price_names, prices_of, summarise
from ctxsweep.pricing.cost import price_turns
from ctxsweep.pricing.price_list import PriceList
from ctxsweep.pricing.prices import PRICE_PERIOD, Price, Terms, find_price
from ctxsweep.runs.billed_calls import log_figures
from ctxsweep.runs.kinds import Kind
from ctxsweep.runs.measures.measure import (
    COST_WITH_REREADS,
    MEASURES,
    RECORDED_COST,
    RECORDED_TURNS,
    SHIPPED_COST,
    SIDE_COST,
    TOKEN_SCALE,
)
from ctxsweep.runs.spec import spec_as_json
from ctxsweep.runtime.history.counters import make_counter
from ctxsweep.runtime.records import Ending
from ctxsweep.runtime.strategies.spec import Spec
from ctxsweep.sweeps.store.database import Store
from ctxsweep.sweeps.store.runs import loop_turn_frame, run_records, turn_frame
from ctxsweep.sweeps.store.sweeps import Sweep

_RUNS_AT_ONCE = 400
_REPORTED_CACHE = ("reported_cache_read_tokens", "reported_cache_write_tokens")


@dataclass(frozen=True)
class Results:
    """A stored sweep with its priced runs."""

    sweep: Sweep
    runs: list[Run]
    price: str | None
    """As asked for, or else the sweep's own. Each run's `price` is the one that was applied."""

    @cached_property
    def rows(self) -> list[Row]:
        return against_baseline(summarise(self.runs, self.sweep.series), self.runs)

    @property
    def prices(self) -> list[str]:
        """The names of the prices, for display. One that is only a guess says so."""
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
    """A sweep's results. `earlier` are runs at this price, whose turns need not be read again."""
    runs = load_runs(store, [sweep], price, earlier=earlier)
    return Results(sweep, runs, price or sweep.spec.own_price)


def load_runs(
    store: Store,
    sweeps: Sequence[Sweep],
    price: str | None,
    series: Sequence[str] | None = None,
    earlier: Sequence[Run] = (),
    priced_like: Sweep | None = None,
) -> list[Run]:
    """The runs of sweeps that share a protocol, priced like the first unless another is named."""
    names = {digest: name for sweep in sweeps for digest, name in sweep.trace_names.items()}
    kind, prices = sweeps[0].kind, price_list_of(priced_like or sweeps[0], price)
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
        turns = _priced_turns(store, some)
        if has_bill(sweeps[0]):
            some = [_with_log_figures(store, run, sweeps[0], prices) for run in some]
            some = _with_shipped_costs(store, some, turns)
        known |= {run.id: run for run in _with_totals(some, turns)}
    return [known[run.id] for run in runs]


def load_turns(store: Store, runs: Sequence[Run]) -> pd.DataFrame:
    """The runs' priced turns: `Turn`, `price_turns`, `run_id`, `series` and `flagged`.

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
    """A run's price. A paid model with no known price has none, and any other has the default."""
    return None if kind.spends and prices.is_guess(model) else prices.price(Terms(), model)


def _with_log_figures(store: Store, run: Run, sweep: Sweep, prices: PriceList) -> Run:
    """A baseline's run with its log priced anew: at a chosen price, or if stored without today."""
    if not (run.spec.is_baseline and run.trace):
        return run
    if not prices.chosen and run[SIDE_COST] is not None:
        return run
    stale = (RECORDED_COST.key, RECORDED_TURNS.key)
    others = {key: value for key, value in run.figures.items() if key not in stale}
    trace = stored_traces(store, [run.trace])[run.trace]
    own = log_figures(trace, prices, make_counter(counter_of(sweep)))
    return replace(run, figures=others | own if prices.chosen else {**own, **run.figures})


def _with_shipped_costs(store: Store, runs: list[Run], turns: pd.DataFrame) -> list[Run]:
    """Runs on logs that never asked for caching, priced also with the marks that we would send."""
    is_uncached = turns["reported_cache_read_tokens"].eq(0) & turns["reported_input_tokens"].isna()
    ids = set(turns["run_id"][is_uncached.fillna(False)])
    uncached = [run for run in runs if run.id in ids and run.price and run.price.cache.needs_marks]
    if not uncached:
        return runs
    by_run = _priced_turns(store, uncached, with_marks=True).groupby("run_id")
    costs = by_run[COST_WITH_REREADS.key].sum(min_count=1).dropna().to_dict()
    return [
        replace(run, figures={**run.figures, SHIPPED_COST.key: costs[run.id]})
        if run.id in costs
        else run
        for run in runs
    ]


def _costs(turns: pd.DataFrame, runs: Sequence[Run], with_marks: bool = False) -> pd.DataFrame:
    """`price_turns` for each turn, at the price of its own model, time, service tier and speed.

    `with_marks` applies the model's cache rule where the log says that nothing was cached.
    """
    if with_marks:
        turns = turns.assign(**dict.fromkeys(_REPORTED_CACHE, np.nan))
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
        model, time, tier, speed = (
            None if pd.isna(value) else value for value in cast(tuple[Any, ...], key)
        )
        own = Terms(run.priced_at if time is None else time, tier, speed)
        named = find_price(model, own) if model and run.priced_by_call else None
        rows.setdefault(named or (run.price and run.price.on(own)), []).append(places)
    return [(price, turns.iloc[np.concatenate(places)]) for price, places in rows.items()]


def _priced_turns(store: Store, runs: Sequence[Run], with_marks: bool = False) -> pd.DataFrame:
    turns = turn_frame(store, [run.id for run in runs])
    flagged = turns["invalid"] | turns["empty"] | turns["over_budget"]
    turns = pd.concat([turns, _costs(turns, runs, with_marks), flagged.rename("flagged")], axis=1)
    return _with_rereads(store, turns, [run for run in runs if run.rereads is not None], with_marks)


def _with_rereads(
    store: Store, turns: pd.DataFrame, looped: Sequence[Run], with_marks: bool
) -> pd.DataFrame:
    """The turns with their cost with re-reads. Until the first re-read, it is the plain cost."""
    cost = turns["cost_usd"].where(turns["run_id"].isin([run.id for run in looped]))
    turns = turns.assign(cost_with_rereads_usd=cost, rereads=0, reread_usd=0.0)
    if parted := [run for run in looped if run.rereads]:
        calls = loop_turn_frame(store, [run.id for run in parted])
        cost = _costs(calls, parted, with_marks)["cost_usd"]
        is_reread = calls["fetched_tokens"] > 0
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
