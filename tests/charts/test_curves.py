from ctxsweep.charts.curves import budget_curves, length_curves
from ctxsweep.charts.style import GREY
from ctxsweep.measures.measure import QUALITY, RETENTION
from ctxsweep.traces.sample import sample_trace
from tests.sweeps import swept


def named(figure):
    return {trace["name"]: trace for trace in figure.to_dict()["data"] if "name" in trace}


def test_curves_carry_the_rows_their_evidence_and_their_flags(store):
    rows = swept(
        store, strategies=("trimming", "trimming-recipe:max_tokens=900"), max_tokens=(900, 2000)
    ).rows
    figure = length_curves(rows, "documents")
    baseline, small, large, recipe = named(figure).values()
    assert figure.to_dict()["layout"]["annotations"][0]["text"] == "simulated"
    assert baseline["y"] == [row[QUALITY] for row in rows[:2]]
    assert baseline["line"]["color"] == GREY
    assert small["line"]["color"] == large["line"]["color"]
    assert small["line"]["dash"] != large["line"]["dash"]
    assert "95% interval" in small["hovertext"][0]
    assert recipe["name"].endswith("(flagged)")
    assert recipe["marker"]["symbol"] == ["x", "x"]


def test_budgets_of_one_strategy_join_in_a_curve_and_names_stay_text(store):
    strategies = ("trimming:pin_task=false", "selective:read_tool=<b>x")
    rows = swept(store, [sample_trace()], strategies=strategies, max_tokens=(4000, 2000)).rows
    traces = named(budget_curves(rows, RETENTION))
    assert traces["trimming:pin_task=false"]["x"] == [2000, 4000]
    assert "selective:read_tool=&lt;b&gt;x" in traces
