"""The chart of a bill's five parts."""

import plotly.graph_objects as go

from ctxsweep.analysis.bill.bill import Bill
from ctxsweep.report.bill.sentences import money
from ctxsweep.report.bill.tables import PART_MEANINGS, PART_NAMES
from ctxsweep.report.charts.style import BLUE, GREY, figure


def parts_chart(bill: Bill) -> go.Figure:
    costs = list(bill.parts.values())
    bars = {
        "type": "bar",
        "orientation": "h",
        "y": [PART_NAMES[part] for part in bill.parts],
        "x": costs,
        "text": [f"{money(usd, beside=bill.total_usd)} ({bill.share(usd):.0%})" for usd in costs],
        "textposition": "outside",
        "cliponaxis": False,
        "marker": {"color": [BLUE if usd == max(costs) else GREY for usd in costs]},
        "customdata": [PART_MEANINGS[part] for part in bill.parts],
        "hovertemplate": "%{y}: %{text}<br>%{customdata}<extra></extra>",
    }
    evidence = f"{bill.basis}, at a guessed price" if bill.guessed_prices else bill.basis
    # With room for the label beside the longest bar.
    dollars = {"tickformat": "$,.4~f", "range": [0, 1.4 * max(costs)]}
    names = {"autorange": "reversed", "showgrid": False, "ticksuffix": " "}
    return figure([bars], evidence, "dollars", "", height=260, x=dollars, y=names)
