"""Quality against cost for all that a search tried, with its frontier and the floor."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import plotly.graph_objects as go

from ctxsweep.charts.curves import evidence_of, from_zero, hover
from ctxsweep.charts.style import GREY, RED, SYMBOLS, colour_of, figure, label
from ctxsweep.measures.floor import Floor
from ctxsweep.measures.measure import Measure
from ctxsweep.measures.summary import Row


def frontier_chart(
    rows: Sequence[Row], frontier: Sequence[Row], floor: Floor, cost: Measure, chosen: str | None
) -> go.Figure:
    """`chosen` is the series to ring."""
    measure, bound, evidence = floor.measure, floor.bound, evidence_of(rows)
    rows = [row for row in rows if row[measure] is not None and row[cost]]

    def at(points: Sequence[Row]) -> dict[str, Any]:
        places = {"x": [row[cost] for row in points], "y": [row[measure] for row in points]}
        return {"type": "scatter", "hoverinfo": "skip"} | places

    steps = {"color": GREY, "width": 1.5, "shape": "hv"}
    traces = [at(frontier) | {"name": "frontier", "mode": "lines", "line": steps}]
    for strategy, symbol in zip(sorted({row.strategy for row in rows}), cycle(SYMBOLS)):
        own = [row for row in rows if row.strategy == strategy]
        symbols = [symbol if row.sound else "x" for row in own]
        marker = {"color": colour_of(strategy), "size": 11, "symbol": symbols}
        texts = {"hoverinfo": "text", "hovertext": [hover(row, measure, cost) for row in own]}
        traces.append(
            at(own) | texts | {"name": label(strategy), "mode": "markers", "marker": marker}
        )
    if ringed := [row for row in rows if row.series == chosen]:
        ring = {"symbol": "circle-open", "size": 22, "color": RED, "line": {"width": 2}}
        traces.append(at(ringed) | {"name": "the choice", "mode": "markers", "marker": ring})
    line = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": bound, "y1": bound}
    line |= {"line": {"color": RED, "dash": "dash", "width": 1}}
    line |= {"label": {"text": f"floor {bound:g}", "textposition": "end", "font": {"color": RED}}}
    axis = from_zero(cost)
    return figure(traces, evidence, cost.axis, measure.axis, height=420, x=axis, shapes=[line])
