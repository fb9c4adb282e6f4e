"""The map of a run: messages down, turns across, and where each message stood."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from ctxsweep.analysis.diagnosis import Finding, is_miss, source_of
from ctxsweep.analysis.diagnosis_presence import MessageStatus, Presence
from ctxsweep.report.charts.style import BLUE, GREEN, GREY, ORANGE, PINK, RED, faded, figure, label
from ctxsweep.report.diagnosis import STATUS_WORDS, miss_in_words
from ctxsweep.runs.records import RunResult

MOST_ROWS, MOST_COLUMNS = 1200, 600
"""Past these, which no screen could tell apart, the map shows every n-th message or turn."""
COLOURS = {
    MessageStatus.UNWRITTEN: faded(GREY, 0),
    MessageStatus.ELSEWHERE: faded(GREY, 0.07),
    MessageStatus.GONE: faded(GREY, 0.24),
    MessageStatus.SUMMARISED: faded(PINK, 0.55),
    MessageStatus.SHORTENED: faded(ORANGE, 0.55),
    MessageStatus.IN_VIEW: faded(BLUE, 0.7),
}
_MARKS = {
    "the task": ("star", ORANGE, 14),
    "agent decides": ("diamond", PINK, 11),
    "first seen": ("triangle-right", "#F4F4F4", 10),
    "needed, and got right": ("circle", GREEN, 9),
    "needed, but missed": ("x", RED, 10),
}
_OUTLINE = {"color": "#222", "width": 0.6}
_MOST_HOVER_LINES = 6
_Marks = dict[str, dict[tuple[int, int], list[str]]]


def presence_map(run: RunResult, presence: Presence, findings: Sequence[Finding]) -> go.Figure:
    """The chart, with messages numbered from 1. Each mark's `customdata` is its turn."""
    count, turns = presence.positions[-1], len(presence.positions)
    down, across = -(-count // MOST_ROWS), -(-turns // MOST_COLUMNS)
    cells = np.array([presence.statuses(i)[1::across] for i in range(0, count, down)])
    steps = len(MessageStatus)
    heatmap = {
        "type": "heatmap",
        "z": cells,
        "x0": 1,
        "dx": across,
        "y0": 1,
        "dy": down,
        "zmin": -0.5,
        "zmax": steps - 0.5,
        "colorscale": [[(s + edge) / steps, COLOURS[s]] for s in MessageStatus for edge in (0, 1)],
        "showscale": False,
        "hovertemplate": "message %{y}, turn %{x}<extra></extra>",
    }
    keys = [_key(MessageStatus(value)) for value in np.unique(cells)[::-1] if value]
    marks = [_marks(name, at) for name, at in _places(run, presence, findings).items() if at]
    plain = {"showgrid": False, "zeroline": False}
    return figure(
        [heatmap, *keys, *marks],
        run.evidence,
        "turn",
        "message",
        height=500,
        x=plain
        | ({"dtick": 1} if turns < 10 else {})
        | {"range": [0.5 - turns / 80, turns * 1.012 + 0.5]},
        y=plain | ({"dtick": 1} if count < 10 else {}) | {"range": [count + 0.5, 0.5 - count / 40]},
    )


def _places(run: RunResult, presence: Presence, findings: Sequence[Finding]) -> _Marks:
    places: _Marks = {name: {} for name in _MARKS}

    def mark(name: str, turn: int, index: int, text: str) -> None:
        if turn <= len(run.turns):
            places[name].setdefault((turn, index), []).append(label(text[:140]))

    for task in presence.tasks.values():
        mark("the task", presence.arrival(task), task, "The user's first message")
    causes = {id(miss.item): miss_in_words(miss) for found in findings for miss in found.misses}
    for item in run.items:
        if (source := source_of(item, presence)) is None:
            continue
        is_need = item.kind == "need"
        decided = not is_need and presence.transcript.messages[source]["role"] == "assistant"
        mark(
            "agent decides" if decided else "first seen",
            presence.arrival(source),
            source,
            item.fact,
        )
        if item.turn:
            what = f"{(item.answer if is_need else item.question)[:70]} {causes.get(id(item), '')}"
            name = "needed, but missed" if is_miss(item) else "needed, and got right"
            mark(name, item.turn, source, what)
    for place in places["needed, but missed"]:
        places["needed, and got right"].pop(place, None)
    return places


def _marks(name: str, places: dict[tuple[int, int], list[str]]) -> dict[str, Any]:
    symbol, colour, size = _MARKS[name]
    size = size if len(places) < 60 else size - 2

    def hover(turn: int, index: int, lines: list[str]) -> str:
        lines = list(dict.fromkeys(lines))
        if len(lines) > _MOST_HOVER_LINES:
            lines[_MOST_HOVER_LINES:] = [f"and {len(lines) - _MOST_HOVER_LINES} more"]
        heading = f"<b>{name}</b>: message {index + 1}, turn {turn}"
        return "<br>".join([heading, *lines])

    return {
        "type": "scatter",
        "mode": "markers",
        "name": name,
        "x": [turn for turn, _ in places],
        "y": [index + 1 for _, index in places],
        "customdata": [[turn] for turn, _ in places],
        "marker": {"symbol": symbol, "color": colour, "size": size, "line": _OUTLINE},
        "unselected": {"marker": {"opacity": 1}},
        "hovertext": [hover(*place, lines) for place, lines in places.items()],
        "hoverinfo": "text",
    }


def _key(status: MessageStatus) -> dict[str, Any]:
    """A legend entry, since a heatmap has none of its own."""
    marker = {"symbol": "square", "size": 13, "color": COLOURS[status]}
    empty = {"type": "scatter", "mode": "markers", "x": [None], "y": [None]}
    return empty | {"name": STATUS_WORDS[status], "marker": marker}
