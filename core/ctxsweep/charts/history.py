"""Charts of `by_history`."""

from collections.abc import Sequence

import pandas as pd
import plotly.graph_objects as go

from ctxsweep.charts.curves import evidence_of, from_zero
from ctxsweep.charts.style import figure, label, looks
from ctxsweep.measures.measure import Measure, Unit
from ctxsweep.measures.summary import Row


def history_curves(bands: pd.DataFrame, rows: Sequence[Row], measure: Measure) -> go.Figure:
    traces, name, title = [], measure.key, measure.axis.replace("per run", "per turn")
    for series, look in looks(rows).items():
        points = bands[bands["series"] == series].dropna(subset=name).to_dict("records")
        hovers = [
            f"<b>{label(series)}</b><br>{title}: {measure.unit.text(point[name])}<br>"
            f"{point['needs']:,} needs in {point['turns']:,} turns, {point['flagged']:,} flagged"
            for point in points
        ]
        symbols = ["x" if point["flagged"] else look.symbol for point in points]
        traces.append(
            {
                "type": "scatter",
                "mode": "lines+markers",
                "name": label(series),
                "x": [point["history_tokens"] for point in points],
                "y": [point[name] for point in points],
                "line": {"color": look.colour, "dash": look.dash},
                "marker": {"symbol": symbols, "size": 7},
                "hovertext": hovers,
                "hoverinfo": "text",
            }
        )
    y = None if measure.unit is Unit.SHARE else from_zero(measure)
    return figure(traces, evidence_of(rows), "history so far (tokens)", title, height=400, y=y)
