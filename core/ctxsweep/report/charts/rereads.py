"""Cost with re-reads beside cost without, and the turns that had one."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from ctxsweep.analysis.summary import Row
from ctxsweep.runs.measures.measure import COST, COST_WITH_REREADS, Measure

BOTH_COSTS = {COST: "Cost without re-reads", COST_WITH_REREADS: "Cost with re-reads"}


def has_rereads(rows: Sequence[Row]) -> bool:
    """Whether any of them was replayed in the closed loop, and has a price."""
    return any(row[COST_WITH_REREADS] is not None for row in rows)


def on_one_scale(
    rows: Sequence[Row], draw: Callable[[Measure], go.Figure], axis: str = "yaxis"
) -> dict[Measure, go.Figure]:
    """A chart for each of `BOTH_COSTS`, so that the two can be compared by eye."""
    highest = max(row[cost] or 0 for row in rows for cost in BOTH_COSTS)
    scale = {axis: {"range": [0, 1.06 * highest]}}
    return {cost: draw(cost).update_layout(scale) for cost in BOTH_COSTS}


def reread_marks(
    turns: pd.DataFrame, heights: "pd.Series[float]", colour: str
) -> list[dict[str, Any]]:
    marked = turns["rereads"] > 0
    marks = {
        "type": "scatter",
        "mode": "markers",
        "name": "re-read",
        "x": turns["turn"][marked].tolist(),
        "y": heights[marked].fillna(0).tolist(),
        "marker": {"symbol": "triangle-up", "color": colour, "size": 8},
        "hovertemplate": "on turn %{x}",
    }
    return [marks] if marked.any() else []
