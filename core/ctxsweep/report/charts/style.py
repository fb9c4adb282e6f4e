"""The look that all charts share. The colours are Okabe and Ito's, and Paul Tol's."""

import html
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import plotly.graph_objects as go

from ctxsweep.analysis.summary import Row
from ctxsweep.report.names import series_title
from ctxsweep.runtime.strategies.spec import BASELINE

GREY, BLUE, ORANGE, GREEN, RED = "#8A8F98", "#2B8FD0", "#E69F00", "#009E73", "#D55E00"
PINK, SKY = "#CC79A7", "#56B4E9"
_COLOURS = {
    str(BASELINE): GREY,
    "trimming": BLUE,
    "selective": ORANGE,
    "window": PINK,
    "ledger": GREEN,
    "workset": "#B5835A",
    "trimming-recipe": RED,
    "batched": "#AA4499",
    "masking": "#999933",
    "summary": SKY,
    "retrieval": "#44AA99",
    "langchain-summarization": "#CC6677",
    "langchain-editing": "#8877DD",
}
_SPARE = ("#EE3377", "#77AA55", "#6699CC", "#CCBB44")
_LEGEND_CHARACTERS = 40
_WHOLE_WIDTH = {"xref": "container", "x": 0, "yref": "container", "y": 0}
_DASHES = ("solid", "dash", "dot", "dashdot", "longdash", "longdashdot")
SYMBOLS = ("circle", "square", "diamond", "triangle-up", "triangle-down", "pentagon", "star")


@dataclass(frozen=True)
class LineStyle:
    """How one curve is drawn."""

    colour: str
    dash: str
    symbol: str


def colour_of(strategy: str) -> str:
    return _COLOURS.get(strategy) or _SPARE[zlib.crc32(strategy.encode()) % len(_SPARE)]


def line_styles(
    rows: Iterable[Row], key: Callable[[Row], str] = lambda row: row.series
) -> dict[str, LineStyle]:
    """A strategy keeps its colour; its configurations differ by dash and marker."""
    seen: Counter[str] = Counter()
    found = {}
    for name, strategy in {key(row): row.strategy for row in rows}.items():
        nth = seen[strategy]
        seen[strategy] += 1
        dash, symbol = _DASHES[nth % len(_DASHES)], SYMBOLS[nth % len(SYMBOLS)]
        found[name] = LineStyle(colour_of(strategy), dash, symbol)
    return found


def faded(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def label(text: object) -> str:
    """Plotly reads some HTML in names and hover texts, so users' text goes through here."""
    return html.escape(str(text), quote=False)


def legend_name(series: str) -> str:
    """A configuration's name in words, wrapped, since a legend cuts a long line off."""
    lines = [""]
    for piece in re.split(r"(?<=[,|+: ])", series_title(series)):
        if lines[-1] and len(lines[-1] + piece) > _LEGEND_CHARACTERS:
            lines.append("")
        lines[-1] += piece
    return "<br>".join(map(label, lines))


def figure(
    traces: Iterable[dict[str, Any]],
    evidence: str,
    x_title: str,
    y_title: str,
    *,
    height: int = 300,
    x: dict[str, Any] | None = None,
    y: dict[str, Any] | None = None,
    **layout: Any,
) -> go.Figure:
    """Every chart names its kind of evidence, so that a copy of it does too."""
    stamp = {"text": label(evidence), "showarrow": False, "font": {"size": 12}}
    # On the left, since the toolbar has the right, and on a phone it never goes away.
    corner = {"xref": "paper", "yref": "paper", "x": 0, "y": 1, "xanchor": "left"}
    shared = {
        "height": height,
        # Wide enough for most tick labels: Plotly draws it all again if it has to make room.
        "margin": {"l": 64, "r": 12, "t": 24, "b": 44},
        "xaxis": {"title": {"text": label(x_title), "standoff": 6}, "automargin": True} | (x or {}),
        "yaxis": {"title": {"text": label(y_title)}, "automargin": True} | (y or {}),
        "legend": {"orientation": "h", "yanchor": "bottom", "font": {"size": 13}} | _WHOLE_WIDTH,
        "annotations": [stamp | corner | {"yanchor": "bottom"}],
        "hoverlabel": {"align": "left", "namelength": -1},
        "template": {},
    }
    # Checking each property takes longer than all the rest of a page's run.
    return go.Figure({"data": list(traces), "layout": shared | layout}, _validate=False)
