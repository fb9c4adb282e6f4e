"""Checkpoint size against rounds."""

from itertools import cycle

import pandas as pd
import plotly.graph_objects as go

from ctxsweep.report.charts.style import GREEN, ORANGE, RED, colour_of, figure, label
from ctxsweep.runtime.strategies.spec import BASELINE

_TITLES = {"newest": "newest checkpoint (kB)", "total": "all checkpoints of the thread (kB)"}
_SETTINGS = (
    {"color": GREEN, "dash": "dash"},
    {"color": ORANGE, "dash": "dot"},
    {"color": RED, "dash": "dashdot"},
)
"""For what is set on the graph, and is no strategy."""


def checkpoint_sizes(sizes: pd.DataFrame, name: str) -> go.Figure:
    """A chart of bytes by `series` and `round`. `name` is the column: `newest` or `total`."""
    traces, spare = [], cycle(_SETTINGS)
    for series, points in sizes.groupby("series", sort=False):
        strategy = points["strategy"].iloc[0]
        line: dict[str, object] = {"color": colour_of(strategy), "width": 2}
        if series == str(BASELINE):
            line["width"] = 8  # The curves that save nothing lie right on it.
        elif strategy == str(BASELINE):
            line |= next(spare)
        traces.append(
            {
                "type": "scatter",
                "mode": "lines",
                "name": label(series),
                "x": points["round"].tolist(),
                "y": (points[name] / 1000).tolist(),
                "line": line,
                "opacity": 0.45 if series == str(BASELINE) else 1,
                "hovertemplate": "round %{x}: %{y:,.1f} kB",
            }
        )
    evidence = "measured, on a scripted chat"
    return figure(traces, evidence, "rounds", _TITLES[name], height=420, y={"rangemode": "tozero"})
