from ctxsweep.charts.frontier import frontier_chart
from ctxsweep.measures.floor import Floor
from ctxsweep.measures.measure import COST, QUALITY
from ctxsweep.measures.summary import summarise
from tests.priced import priced_run


def row(series, quality, cost, sound=True):
    return summarise([priced_run(series, quality=quality, cost_usd=cost, flagged_turns=1 - sound)])[
        0
    ]


def test_it_rings_the_choice_crosses_the_faulty_and_draws_the_floor():
    rows = [row("<b>:1", 0.9, 0.1, False), row("<b>:2", 0.8, 0.2), row("baseline", None, 1)]
    figure = frontier_chart(rows, rows[1:2], Floor(QUALITY, 0.75), COST, "<b>:2")
    traces = {trace.name: trace for trace in figure.data}
    assert list(traces) == ["frontier", "&lt;b&gt;", "the choice"]
    assert list(traces["&lt;b&gt;"].marker.symbol) == ["x", "circle"]
    assert (*traces["the choice"].x, *traces["the choice"].y) == (0.2, 0.8)
    assert figure.layout.shapes[0].y0 == 0.75
