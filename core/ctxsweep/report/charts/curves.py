"""Charts of rows: a measure against length, budget, history or cost."""

import math
import re
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import plotly.graph_objects as go

from ctxsweep.analysis.advice.today import TODAY, today_row
from ctxsweep.analysis.floor import Floor
from ctxsweep.analysis.summary import Row, faults_of
from ctxsweep.report.charts.style import (
    GREY,
    RED,
    SYMBOLS,
    LineStyle,
    colour_of,
    faded,
    figure,
    label,
    legend_name,
    line_styles,
)
from ctxsweep.report.names import series_title
from ctxsweep.runs.measures.measure import COST, QUALITY, Measure, Unit
from ctxsweep.runtime.wording import counted

MOST_IN_A_LEGEND = 10
_Trace = dict[str, Any]
_TODAY_STYLE = LineStyle(RED, "dot", "circle")


def length_curves(
    rows: Sequence[Row],
    unit: str,
    measure: Measure = QUALITY,
    focus: str | None = None,
    length: int | None = None,
) -> go.Figure:
    """A measure against length, with a band for its interval and a cross for unsound runs.

    The series `focus` is bold, and its point at `length` gets a ring.
    """
    traces = []
    for series, line_style in line_styles(rows).items():
        points = [row for row in rows if row.series == series and row[measure] is not None]
        traces += _band(points, measure, line_style, 0.16 if series == focus else 0.07)
        lengths = [row.length for row in points]
        traces.append(
            _curve(series, points, lengths, measure, line_style, 3.5 if series == focus else 2)
        )
        ringed = (row for row in points if (row.series, row.length) == (focus, length))
        traces += [_ring(length, row[measure], line_style) for row in ringed]
    traces += _crosses([(row.length, row[measure]) for row in rows if not row.sound])
    ticks = sorted({row.length or 0 for row in rows})
    axis = {"tickvals": ticks} if len(ticks) <= 8 else {}
    return _figure(traces, rows, f"length of the run ({unit})", measure, 400, axis)


def budget_curves(
    rows: Sequence[Row], measure: Measure, focus: str = "", budgets: Sequence[int] = ()
) -> go.Figure:
    """A measure against the budget. Today, and a strategy with no budget, are level lines.

    `budgets` fix the axis, so that it stays as points come in. The series `focus` gets a ring.
    """
    budgets = sorted({*budgets, *(row.max_tokens for row in rows if row.max_tokens)}) or [4000]
    ends, traces = [budgets[0] / 1.25, budgets[-1] * 1.25], []
    for family, line_style in line_styles(rows, _family).items():
        points = [row for row in rows if _family(row) == family and row[measure] is not None]
        points.sort(key=lambda row: row.max_tokens or 0)
        bolder = 1.5 * (family == without_budget(focus))
        if points and not points[0].max_tokens:
            level = _curve(family, points[:1] * 2, ends, measure, line_style, 1.5 + bolder)
            traces.append(level | {"mode": "lines"})
        else:
            places = [row.max_tokens for row in points]
            traces.append(_curve(family, points, places, measure, line_style, 2 + bolder))
        ringed = (row for row in points if row.series == focus and row.max_tokens)
        traces += [_ring(row.max_tokens, row[measure], line_style) for row in ringed]
    faulty = (row for row in rows if not row.sound and row[measure] is not None)
    traces += _crosses([(row.max_tokens or budgets[0], row[measure]) for row in faulty])
    if (today := today_row(rows)) and today[measure] is not None:
        line = _curve(TODAY, [today] * 2, ends, measure, _TODAY_STYLE, 2)
        traces.append(line | {"mode": "lines"})
    ticks = budgets[:: -(-len(budgets) // 7)]
    axis: _Trace = {"type": "log", "range": [math.log10(end) for end in ends], "tickvals": ticks}
    return _figure(
        traces, rows, "token budget (max_tokens)", measure, 380, axis | {"tickformat": "~s"}
    )


def against_cost(rows: Sequence[Row], measure: Measure, cost: Measure = COST) -> go.Figure:
    """A measure against cost, with a point for each row of one length."""
    traces, are_few = [], len(rows) <= MOST_IN_A_LEGEND
    name_of = (lambda row: row.series) if are_few else _family
    for name, line_style in line_styles(rows, name_of).items():
        points = [r for r in rows if name_of(r) == name and None not in (r[measure], r[cost])]
        points.sort(key=lambda row: row.max_tokens or 0)
        trace = _curve(name, points, [row[cost] for row in points], measure, line_style, 1)
        if are_few:
            trace["mode"], trace["marker"]["size"] = "markers", 13
        bounds = [(row[measure] or 0, *b) for row in points if (b := row.bounds(measure))]
        if len(bounds) == len(points) and not measure.per:
            trace["error_y"] = {
                "array": [high - mean for mean, _, high in bounds],
                "arrayminus": [mean - low for mean, low, _ in bounds],
                "color": faded(line_style.colour, 0.6),
                "width": 3,
            }
        traces.append(trace)
    traces += _crosses([(row[cost], row[measure]) for row in rows if not row.sound])
    layout: dict[str, Any] = {"x": from_zero(cost), "shapes": _today_lines(rows, cost)}
    if measure.unit is Unit.SHARE:
        layout["y"] = {"autorangeoptions": {"clipmin": -0.02, "clipmax": 1.02}}
    return figure(traces, evidence_of(rows), cost.axis, measure.axis, height=400, **layout)


def _today_lines(rows: Sequence[Row], cost: Measure) -> list[dict[str, Any]]:
    """An upright line at today's cost, where that differs from the baseline's."""
    if (today := today_row(rows)) is None or today[cost] is None:
        return []
    colour = _TODAY_STYLE.colour
    place = {"yref": "paper", "y0": 0, "y1": 1, "x0": today[cost], "x1": today[cost]}
    named = {"text": TODAY, "textposition": "start", "textangle": 0, "font": {"color": colour}}
    style = {"color": colour, "dash": _TODAY_STYLE.dash, "width": 2}
    return [{"type": "line", **place, "line": style, "label": named}]


def evidence_of(rows: Sequence[Row]) -> str:
    return " and ".join(dict.fromkeys(row.kind.evidence for row in rows))


def from_zero(measure: Measure) -> dict[str, Any]:
    return {"rangemode": "tozero", "tickprefix": measure.unit.prefix}


def hover(row: Row, *measures: Measure) -> str:
    lines = [f"<b>{label(series_title(row.series))}</b>"]
    for measure in measures:
        lines.append(f"{label(measure.axis)}: {measure.unit.text(row[measure] or 0)}")
        if bounds := row.bounds(measure):
            lines.append(f"95% confidence interval: {' to '.join(map(measure.unit.text, bounds))}")
    faults = "" if row.sound else faults_of(row) or "had problems on other runs"
    return "<br>".join(filter(None, [*lines, counted(row.runs, "run"), faults]))


def without_budget(series: str) -> str:
    return re.sub(r"max_tokens=\d+,|[:,]max_tokens=\d+(?![\d,])", "", series)


def _family(row: Row) -> str:
    return without_budget(row.series)


def _figure(
    traces: list[_Trace], rows: Sequence[Row], title: str, measure: Measure, height: int, x: _Trace
) -> go.Figure:
    # For a share, a lower end that seldom moves, so that a curve is seen to move against its axis.
    lowest = min((value for row in rows if (value := row[measure]) is not None), default=0)
    shares = {"range": [0.5 if lowest >= 0.55 else -0.02, 1.02]}
    y = shares if measure.unit is Unit.SHARE else from_zero(measure)
    return figure(traces, evidence_of(rows), title, measure.axis, height=height, x=x, y=y)


def _curve(
    name: str,
    points: Sequence[Row],
    x: Sequence[Any],
    measure: Measure,
    line_style: LineStyle,
    width: float,
) -> _Trace:
    return {
        "type": "scatter",
        "mode": "lines+markers",
        "name": legend_name(name),
        "legendgroup": name,
        "x": x,
        "y": [row[measure] for row in points],
        "line": {"color": line_style.colour, "dash": line_style.dash, "width": width},
        "marker": {
            "color": line_style.colour,
            "symbol": line_style.symbol,
            "size": 8,
        },
        "unselected": {"marker": {"opacity": 1}},
        "customdata": [[row.series, row.length] for row in points],
        "hovertext": [hover(row, measure) for row in points],
        "hoverinfo": "text",
    }


def _crosses(places: Sequence[tuple[float | None, float | None]]) -> list[_Trace]:
    """A cross on each point whose runs had problems, with one entry in the legend."""
    if not places:
        return []
    marker = {"symbol": "x-thin-open", "size": 12, "color": RED, "line": {"width": 2.5}}
    xs, ys = map(list, zip(*places, strict=True))
    at = {"x": xs, "y": ys, "cliponaxis": False, "hoverinfo": "skip"}
    return [at | {"type": "scatter", "mode": "markers", "name": "had problems", "marker": marker}]


def _ring(x: int | None, y: float | None, line_style: LineStyle) -> _Trace:
    ring = {"symbol": "circle-open", "size": 20, "color": line_style.colour, "line": {"width": 2}}
    at = {"x": [x], "y": [y], "showlegend": False, "cliponaxis": False}
    return at | {"type": "scatter", "marker": ring, "hoverinfo": "skip"}


def _band(
    points: Sequence[Row], measure: Measure, line_style: LineStyle, opacity: float
) -> list[_Trace]:
    bounded = [(row.length, *bounds) for row in points if (bounds := row.bounds(measure))]
    if not bounded:
        return []
    lengths, lows, highs = map(list, zip(*bounded, strict=True))
    band = {
        "type": "scatter",
        "mode": "lines",
        "x": lengths + lengths[::-1],
        "y": highs + lows[::-1],
        "fill": "toself",
        "fillcolor": faded(line_style.colour, opacity),
        "line": {"width": 0 if len(bounded) > 1 else 2, "color": faded(line_style.colour, 0.5)},
        "legendgroup": points[0].series,
        "showlegend": False,
        "hoverinfo": "skip",
    }
    return [band]


def frontier_chart(
    rows: Sequence[Row], frontier: Sequence[Row], floor: Floor, cost: Measure, chosen: str | None
) -> go.Figure:
    """What was tried against its cost, with the floor as a line and a ring around `chosen`."""
    measure, bound, evidence = floor.measure, floor.bound, evidence_of(rows)
    rows = [row for row in rows if row[measure] is not None and row[cost]]

    def at(points: Sequence[Row]) -> dict[str, Any]:
        places = {"x": [row[cost] for row in points], "y": [row[measure] for row in points]}
        return {"type": "scatter", "hoverinfo": "skip"} | places

    steps = {"color": GREY, "width": 1.5, "shape": "hv"}
    traces = [at(frontier) | {"name": "best for its cost", "mode": "lines", "line": steps}]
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
    line |= {
        "label": {"text": f"threshold {bound:g}", "textposition": "end", "font": {"color": RED}}
    }
    axis, lines = from_zero(cost), [line, *_today_lines(rows, cost)]
    return figure(traces, evidence, cost.axis, measure.axis, height=420, x=axis, shapes=lines)
