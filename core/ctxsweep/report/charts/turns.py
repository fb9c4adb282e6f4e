"""Charts of `turn_deltas`: what each turn held, gained and lost."""

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ctxsweep.report.charts.rereads import reread_marks
from ctxsweep.report.charts.style import BLUE, GREEN, GREY, ORANGE, PINK, RED, faded, figure

_KINDS = {
    "system": ("system prompt", GREY),
    "schema": ("tool schemas", PINK),
    "human": ("user messages", GREEN),
    "ai": ("model replies", ORANGE),
    "tool": ("tool results", BLUE),
}
_DOLLARS: dict[str, Any] = {"tickformat": "$,.4~f"}
_AXIS_TITLES = {
    "delta": "{} minus the baseline's",
    "running": "running total of {}",
    "cut": "{} left out of the prompt",
}


def token_deltas(
    deltas: pd.DataFrame, evidence: str, colour: str, which: str = "delta"
) -> go.Figure:
    """`which` is `delta`, `running` or `cut`."""
    traces = [_tokens(deltas, colour, which), *_flags(deltas)]
    return _turn_figure(traces, evidence, _AXIS_TITLES[which].format("tokens"))


def dollar_deltas(
    deltas: pd.DataFrame, evidence: str, colour: str, which: str = "delta"
) -> go.Figure:
    traces = [*_dollars(deltas, colour, which), *_flags(deltas)]
    return _turn_figure(traces, evidence, _AXIS_TITLES[which].format("dollars"), y=_DOLLARS)


def both_deltas(deltas: pd.DataFrame, evidence: str, colour: str) -> go.Figure:
    """Tokens above dollars. A browser draws one figure much sooner than two."""
    below = [trace | {"yaxis": "y2"} for trace in _dollars(deltas, colour, "delta")]
    return figure(
        [_tokens(deltas, colour, "delta"), *below, *_flags(deltas)],
        *(evidence, "turn", "tokens"),
        height=360,
        x={"anchor": "y2"},
        y={"domain": [0.55, 1]},
        yaxis2=_DOLLARS | {"domain": [0, 0.47], "title": {"text": "dollars"}},
        hovermode="x unified",
        hoversubplots="axis",
    )


def _tokens(deltas: pd.DataFrame, colour: str, which: str) -> dict[str, Any]:
    trace = _series(deltas, f"{which}_tokens", "tokens", colour, bars=which != "running")
    return trace | {"showlegend": False}


def _dollars(deltas: pd.DataFrame, colour: str, which: str) -> list[dict[str, Any]]:
    uncached = _series(deltas, f"{which}_uncached_usd", "without caching", colour)
    uncached["line"] |= {"dash": "dot", "width": 1.5}
    cached = _series(deltas, f"{which}_usd", "with caching", colour, bars=which != "running")
    if (column := f"{which}_with_rereads_usd") not in deltas:
        return [cached, uncached]
    looped = _series(deltas, column, "with caching and re-reads", RED)
    looped["line"]["width"] = 2 if which == "running" else 1
    return [cached, uncached, looped, *reread_marks(deltas, deltas[column], RED)]


def history_and_view(deltas: pd.DataFrame, evidence: str, colour: str) -> go.Figure:
    history = _series(deltas, "history_tokens", "whole history", GREY)
    view = _series(deltas, "view_tokens", "sent to the model", colour)
    view |= {"fill": "tozeroy", "fillcolor": faded(colour, 0.15)}
    return _turn_figure([history, view, *_flags(deltas)], evidence, "tokens")


def history_by_kind(deltas: pd.DataFrame, evidence: str) -> go.Figure:
    reached = deltas[deltas["runs"] > 0]
    traces = [
        _series(reached, f"{kind}_tokens", name, colour) | {"stackgroup": "history"}
        for kind, (name, colour) in _KINDS.items()
    ]
    return _turn_figure(traces, evidence, "tokens in the history")


def _turn_figure(
    traces: list[dict[str, Any]], evidence: str, title: str, y: dict[str, Any] | None = None
) -> go.Figure:
    return figure(traces, evidence, "turn", title, y=y, hovermode="x unified")


def _series(
    deltas: pd.DataFrame, column: str, name: str, colour: str, *, bars: bool = False
) -> dict[str, Any]:
    values = deltas[column].to_numpy(dtype=float)
    trace = {
        "name": name,
        "x": deltas["turn"].tolist(),
        "y": [None if np.isnan(value) else float(value) for value in values],
        "hovertemplate": "%{y:$,.5f}" if column.endswith("usd") else "%{y:,.0f}",
    }
    # Filled steps look like bars, and are one shape to draw in place of one for each turn.
    filled = {"fill": "tozeroy", "fillcolor": faded(colour, 0.6)} if bars else {}
    line = {"color": colour} | ({"width": 1, "shape": "hvh"} if bars else {"width": 2})
    return trace | filled | {"type": "scatter", "mode": "lines", "line": line}


def _flags(deltas: pd.DataFrame) -> list[dict[str, Any]]:
    flagged = deltas[deltas["flagged"] > 0]
    marks = {
        "type": "scatter",
        "mode": "markers",
        "name": "faulty prompt",
        "x": flagged["turn"].tolist(),
        "y": [0] * len(flagged),
        "marker": {"symbol": "x", "color": RED, "size": 8},
        "customdata": flagged["flagged"].tolist(),
        "hovertemplate": "in %{customdata} of the runs",
    }
    return [marks] if len(flagged) else []
