"""A stored sweep is priced by each call's own terms, and the same whenever it is opened."""

import json
from dataclasses import replace

import pytest
from pytest import approx

from ctxsweep.analysis.bill.stored import stored_bill
from ctxsweep.analysis.results import load_results
from ctxsweep.logs.read import read_paths
from ctxsweep.logs.trace import Trace
from ctxsweep.pricing.prices import DEFAULT_PRICE
from ctxsweep.report.headline import recorded_against_modelled
from ctxsweep.sweeps.store.sweeps import find_sweep
from tests.analysis.bill.recordings import CASES
from tests.histories import conversation, exchange
from tests.stored_sweeps import swept

UNNAMED = Trace("log", conversation(exchange("a"), exchange("b")))


def replay_of(store, name):
    return swept(store, read_paths([CASES / f"{name}.jsonl"]).traces, strategies="baseline")


def baseline(results):
    return results.rows[0].as_json()


@pytest.mark.parametrize(
    ("name", "usd"),
    [
        ("old-price", 1.04),
        ("flex-tier", 0.1325),
        ("fast-mode", 1.05),
        ("thinking-in-total", 0.101),
        ("parallel-calls", 0.0998),
    ],
)
def test_the_recorded_and_the_modelled_bill_are_right(store, name, usd):
    row = baseline(replay_of(store, name))
    assert row["recorded_cost_usd"] == approx(usd, abs=5e-5)
    assert row["cost_usd"] == approx(usd, rel=0.05)


def test_the_recorded_bill_has_every_step(store):
    assert baseline(replay_of(store, "compaction-step"))["recorded_cost_usd"] == approx(0.975)


def test_a_chosen_price_applies_to_the_recorded_bill_too(store):
    results = load_results(store, replay_of(store, "parallel-calls").sweep, "claude-opus-4-8")
    row = baseline(results)
    assert row["recorded_cost_usd"] == approx(0.0998 * 5 / 3, rel=0.001)
    assert row["cost_usd"] == approx(row["recorded_cost_usd"], rel=0.05)
    assert "At the prices of claude-opus-4-8" in recorded_against_modelled(results.runs)


def test_undated_calls_are_priced_at_the_date_of_the_sweep(store):
    sweep = swept(store, [replace(UNNAMED, model="o3")], strategies="baseline").sweep
    before_the_cut = replace(sweep, created_at=sweep.created_at.replace(2025, 5, 1))
    now, then = (baseline(load_results(store, s))["cost_usd"] for s in (sweep, before_the_cut))
    assert then == approx(5 * now)
    assert stored_bill(store, before_the_cut).total_usd == approx(then)


def test_a_sweep_stored_without_a_default_price_keeps_the_old_default(store):
    results = swept(store, [UNNAMED], strategies="baseline")
    assert results.as_json()["prices"] == [DEFAULT_PRICE]
    with store.writing() as connection:
        (spec,) = connection.execute("SELECT spec FROM sweeps").fetchone()
        old = {key: value for key, value in json.loads(spec).items() if key != "default_price"}
        connection.execute("UPDATE sweeps SET spec = ?", [json.dumps(old)])
    assert load_results(store, find_sweep(store, "latest")).as_json()["prices"] == ["gpt-4o"]


@pytest.mark.parametrize("model", [None, "our-own"])
def test_a_guessed_price_says_so(store, model):
    results = swept(store, [replace(UNNAMED, model=model)], strategies="baseline")
    assert results.prices == [f"{DEFAULT_PRICE} (a guess)"]
    assert results.as_json()["price_guessed"]
    assert any(DEFAULT_PRICE in note for note in results.rows[0].notes)
    assert load_results(store, results.sweep, "gpt-5.4").prices == ["gpt-5.4"]
