import pytest

from ctxsweep.analysis.floor import Floor
from ctxsweep.analysis.paired import paired_difference
from ctxsweep.analysis.summary import summarise
from ctxsweep.logs.sample import sample_trace
from ctxsweep.report.charts.curves import against_cost, budget_curves, frontier_chart, length_curves
from ctxsweep.report.charts.style import GREY
from ctxsweep.report.names import series_title
from ctxsweep.runs.measures.measure import COST, QUALITY, RETENTION
from tests.priced import priced_run
from tests.stored_sweeps import swept


def named(figure):
    return {trace["name"]: trace for trace in figure.to_dict()["data"] if "name" in trace}


def test_curves_carry_the_rows_their_evidence_and_their_flags(store):
    rows = swept(
        store, strategies=("trimming", "trimming-recipe:max_tokens=900"), max_tokens=(900, 2000)
    ).rows
    figure = length_curves(rows, "documents")
    baseline, small, large, recipe, crosses = named(figure).values()
    assert figure.to_dict()["layout"]["annotations"][0]["text"] == "simulated"
    assert baseline["y"] == [row[QUALITY] for row in rows[:2]]
    assert baseline["line"]["color"] == GREY
    assert small["line"]["color"] == large["line"]["color"]
    assert small["line"]["dash"] != large["line"]["dash"]
    assert "95% confidence interval" in small["hovertext"][0]
    assert (crosses["name"], crosses["y"]) == ("had problems", recipe["y"])


def test_budgets_of_one_strategy_join_in_a_curve_and_names_stay_text(store):
    strategies = ("trimming:pin_task=false", "selective:read_tool=<b>x")
    rows = swept(store, [sample_trace()], strategies=strategies, max_tokens=(4000, 2000)).rows
    traces = named(budget_curves(rows, RETENTION))
    assert traces["trimming (pin_task=false)"]["x"] == [2000, 4000]
    assert "selective (read_tool=&lt;b&gt;x)" in traces


def test_a_shares_interval_stays_within_0_and_1_and_a_difference_keeps_its_own():
    runs = [priced_run(seed=n, quality=q, cost_usd=1) for n, q in enumerate((1, 1, 0.6))]
    (summary,) = summarise(runs)
    assert summary.bounds(QUALITY) == pytest.approx((0.293, 1), abs=1e-3)
    bars = against_cost([summary], QUALITY).to_dict()["data"][0]["error_y"]
    assert summary[QUALITY] + bars["array"][0] == pytest.approx(1)
    wrong = [priced_run(seed=seed, quality=0) for seed in range(3)]
    assert paired_difference(runs, wrong, QUALITY).high > 1


def test_a_long_name_wraps_in_the_legend_and_keeps_its_budget():
    series = "selective:read_tool=get_reservation_details|get_user_details,max_tokens=4000"
    (name,) = named(length_curves([row(series, 1, 1)], "steps"))
    assert name.replace("<br>", "") == series_title(series)
    assert "4,000 tokens" in name and max(map(len, name.split("<br>"))) <= 40


def row(series, quality, cost, sound=True):
    return summarise([priced_run(series, quality=quality, cost_usd=cost, flagged_turns=1 - sound)])[
        0
    ]


def test_it_rings_the_choice_crosses_the_faulty_and_draws_the_floor():
    rows = [row("<b>:1", 0.9, 0.1, False), row("<b>:2", 0.8, 0.2), row("baseline", None, 1)]
    figure = frontier_chart(rows, rows[1:2], Floor(QUALITY, 0.75), COST, "<b>:2")
    traces = {trace.name: trace for trace in figure.data}
    assert list(traces) == ["best for its cost", "&lt;b&gt;", "the choice"]
    assert list(traces["&lt;b&gt;"].marker.symbol) == ["x", "circle"]
    assert (*traces["the choice"].x, *traces["the choice"].y) == (0.2, 0.8)
    assert figure.layout.shapes[0].y0 == 0.75
