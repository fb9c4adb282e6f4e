import pytest

from ctxsweep.analysis.floor import Floor
from ctxsweep.analysis.results import load_results
from ctxsweep.analysis.summary import summarise
from ctxsweep.runs.measures.measure import COST, MEASURES, RETENTION, TURNS, Better, Measure, Unit
from tests.pages import opened, table_with
from tests.priced import priced_run
from tests.stored_sweeps import swept


def test_one_definition_reaches_the_table_the_json_the_report_and_compare(
    store, ctxsweep, monkeypatch
):
    toy = Measure("human_per_turn", "chatter", Unit.NUMBER, sum_of="human_tokens", per=TURNS)
    monkeypatch.setitem(MEASURES, toy.key, toy)
    figure = swept(store, lengths=0, seeds=1).rows[0][toy]
    assert 10 < figure < 1000
    assert ctxsweep("show", "latest", "--json").json["rows"][0][toy.key] == figure
    for text in (ctxsweep("show", "latest").out, ctxsweep("export", "latest", "--format=html").out):
        assert "chatter" in text and f"{figure:.2f}" in text
    assert table_with(opened("compare"), "chatter")["chatter"][0] == figure


def test_a_ratio_is_pooled_and_its_interval_is_over_the_runs():
    runs = [priced_run(needs=n, needs_kept=kept) for n, kept in ((90, 90), (10, 0), (0, 0))]
    (row,) = summarise(runs)
    assert (row[RETENTION], row.intervals[RETENTION].mean) == (0.9, 0.5)


def test_a_floor_knows_which_way_is_better():
    (row,) = summarise([priced_run(cost_usd=0.1 + 0.2)])
    assert COST.better is Better.LOWER and Floor(COST, 0.3).shortfall(row) == ""
    assert Floor(COST, 0.25).shortfall(row) == "cost_usd $0.3000 is over 0.25"
    assert "no tool call reuses" in Floor(RETENTION, 0.5).shortfall(row)


def test_compare_prices_a_sweep_as_the_command_does(store):
    sweep = swept(store, lengths=4, seeds=1, price="gpt-4o-mini").sweep
    expected = [row[COST] for row in load_results(store, sweep).rows]
    assert table_with(opened("compare"), "cost")["cost"].tolist() == pytest.approx(expected)
    assert expected[0] < load_results(store, sweep, "gpt-4o").rows[0][COST] / 10
