"""The grid of an evaluation's tasks by configuration."""

from collections.abc import Sequence

import plotly.graph_objects as go

from ctxsweep.analysis.tasks import Outcome, TaskResult
from ctxsweep.report.charts.style import BLUE, GREEN, GREY, RED, faded, figure, label
from ctxsweep.report.evaluation import OUTCOMES
from ctxsweep.report.names import series_title

_LOOKS = {
    Outcome.WORSE: (RED, "x"),
    Outcome.SOLVED: (faded(GREEN, 0.55), "circle"),
    Outcome.UNSOLVED: (GREY, "circle-open"),
    Outcome.BETTER: (BLUE, "star"),
}
_ROW_HEIGHT, _NAME_CHARACTERS = 26, 30


def task_grid(results: Sequence[TaskResult], order: Sequence[str], bold: str) -> go.Figure:
    """A mark for each task and configuration, with its series, task and worst repeat as data."""
    tasks = list(dict.fromkeys(result.task for result in results))
    traces = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": OUTCOMES[outcome],
            "x": [order.index(result.series) for result in own],
            "y": [tasks.index(result.task) for result in own],
            "marker": {"color": colour, "symbol": symbol, "size": 15},
            "unselected": {"marker": {"opacity": 1}},
            "customdata": [[result.series, result.task, result.worst.seed] for result in own],
            "hovertext": list(map(_hover, own)),
            "hoverinfo": "text",
        }
        for outcome, (colour, symbol) in _LOOKS.items()
        if (own := [result for result in results if result.outcome is outcome])
    ]
    headings = [label(series_title(s)).replace(", ", "<br>").replace(" tokens", "") for s in order]
    headings = [f"<b>{h}</b>" if s == bold else h for s, h in zip(order, headings, strict=True)]
    names = [label(task[:_NAME_CHARACTERS]) for task in tasks]
    fixed = {"fixedrange": True, "zeroline": False}
    x = {"tickvals": list(range(len(order))), "ticktext": headings, "side": "top"}
    y = {"tickvals": list(range(len(tasks))), "ticktext": names}
    return figure(
        traces,
        "",
        "",
        "",
        height=150 + _ROW_HEIGHT * len(tasks),
        x=fixed | x | {"range": [-0.5, len(order) - 0.5]},
        y=fixed | y | {"range": [len(tasks) - 0.5, -0.5]},
        showlegend=True,
        annotations=[],
        title={"text": results[0].worst.kind.evidence, "font": {"color": GREY, "size": 12}},
    )


def _hover(result: TaskResult) -> str:
    score = f"score {result.quality:.2f}"
    lines = [series_title(result.series), result.task, score, result.worst.reason[:90]]
    return "<br>".join(map(label, filter(None, lines)))
