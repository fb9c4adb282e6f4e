import pandas as pd
import pytest

from ctxsweep.analysis.deltas import KINDS, payoff_turn, turn_deltas
from ctxsweep.analysis.paired import pairs
from ctxsweep.analysis.results import load_turns
from ctxsweep.report.headline import headline
from ctxsweep.runs.measures.measure import COST, INPUT_TOKENS, TURNS
from tests.stored_sweeps import swept


def test_deltas_add_up_to_the_difference_of_the_rows_although_one_run_is_longer(store):
    results = swept(store, lengths=(12,), price="gpt-5.4")
    base_row, row = results.rows
    assert row[TURNS] > base_row[TURNS]
    base, own = ([r for r in results.runs if r.series == s] for s in results.sweep.series)
    deltas = turn_deltas(load_turns(store, results.runs), pairs(own, base))
    for running, total in (("tokens", INPUT_TOKENS), ("usd", COST)):
        assert deltas[f"running_{running}"].iloc[-1] == pytest.approx(row[total] - base_row[total])
    assert deltas["delta_tokens"].iloc[-1] > 0
    assert deltas["cut_tokens"].iloc[0] == 0 < deltas["cut_tokens"].iloc[-1]
    by_kind = sum(deltas[f"{kind}_tokens"] for kind in KINDS if kind != "schema")
    assert by_kind.tolist() == pytest.approx(deltas["history_tokens"].tolist())
    assert deltas["cut_uncached_usd"].tolist() == pytest.approx(deltas["cut_tokens"] * 2.5e-6)

    untouched = turn_deltas(load_turns(store, base), pairs(base, base))
    assert untouched[["cut_tokens", "cut_usd", "delta_usd"]].abs().max().max() < 1e-12


@pytest.mark.parametrize(
    ("running", "turn"),
    [([0, 0, -1, -2], 3), ([0, -1, 2, -1], 4), ([0, -5, 1], None), ([0, 0], None), ([-1], 1)],
)
def test_it_has_paid_off_once_it_stays_ahead(running, turn):
    assert payoff_turn(pd.Series(running, dtype=float)) == turn


def test_the_headline_never_calls_a_broken_strategys_low_cost_a_saving(store):
    runs = swept(store, strategies=("trimming", "trimming-recipe")).runs
    assert "fewer tokens" in headline(runs, "trimming:max_tokens=1500", "documents")
    sentence = headline(runs, "trimming-recipe:max_tokens=1500", "documents")
    assert "not a real saving" in sentence
    assert "fewer" not in sentence
