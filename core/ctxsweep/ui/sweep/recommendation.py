"""The top of the Sweep page: the recommendation and its code, with the method one click away."""

import re
from dataclasses import replace

import streamlit as st

from ctxsweep.analysis.floor import Floor, lost_most
from ctxsweep.analysis.results import Results
from ctxsweep.analysis.summary import notes_of
from ctxsweep.report import advice_text as words
from ctxsweep.report.advice_report import DEFAULT_MONTHLY, AdviceReport
from ctxsweep.report.charts.curves import frontier_chart
from ctxsweep.runtime.errors import InputError
from ctxsweep.ui import controls, data
from ctxsweep.ui.navigation import change, link_to, selection
from ctxsweep.ui.selection import SLIDERS
from ctxsweep.ui.sweep.search import budgets_worth_trying, search_control
from ctxsweep.ui.tables import rows_table
from ctxsweep.ui.text import plain
from ctxsweep.ui.thresholds import floor_controls
from ctxsweep.ui.widgets import chart, priced

_FIELD_WIDTH = 240


def show_recommendation(results: Results, *, searches: bool) -> None:
    """With `searches`, the search for a better configuration starts without being asked."""
    kind = results.sweep.kind
    with st.container(border=True, gap="xxsmall", key="advice"):
        answer, progress = st.container(gap="xxsmall"), st.container()
        with st.container(horizontal=True, key="advice_actions"):
            title = "Full code, thresholds and method"
            method = st.expander(title, key="method", type="compact", on_change="rerun")
            button = st.container(width="content", horizontal=True)
        with method, st.container(horizontal=True, vertical_alignment="bottom"):
            floors = floor_controls(kind, _FIELD_WIDTH)
            monthly = _monthly_control() if kind.traces else DEFAULT_MONTHLY
        try:
            search = search_control(results, floors, button, progress, unasked=searches)
            report = data.advice_of(results, floors, monthly)
        except InputError as error:
            with answer:
                controls.warn(str(error))
            return
        if search and (found := search.recommendation) and found.has_alternatives:
            bill = data.bill_of(results.sweep, results.price)
            report = AdviceReport(results, found, bill, monthly=monthly, provisional=True)
        elif search and report:
            report = replace(report, provisional=True)
        with answer:
            _show_answer(report)
        with button:
            _offer_to_draw(report)
        if report and method.open:
            with method:
                _show_method(report, floors)


def _monthly_control() -> int:
    return controls.number(
        "Conversations a month",
        "monthly",
        DEFAULT_MONTHLY,
        least=1,
        most=10**9,
        help="The monthly saving assumes this many conversations like these.",
        step=100,
        width=_FIELD_WIDTH,
    )


def _show_answer(report: AdviceReport | None) -> None:
    if report is None:
        st.markdown("The recommendation appears here once a strategy has been run.")
        return
    text = " ".join(
        f"**{plain(line)}**" if line == report.headline else plain(line) for line in report.answer
    )
    call = re.search(r"ctxsweep\.middleware\(.*\)", report.snippet or "")
    sentence, code = st.columns([3, 2], vertical_alignment="center") if call else (st, st)
    sentence.markdown(f":blue-badge[{report.results.sweep.evidence}] {text}")
    if call:
        code.code(call[0], "python", wrap_lines=True)
    if report.cautions:
        st.caption(plain(" ".join(report.cautions)))


def _offer_to_draw(report: AdviceReport | None) -> None:
    """A button that moves the sliders to the recommended configuration."""
    choice, shown = report.recommendation.choice if report else None, selection()
    if not (report and choice) or choice.is_baseline or choice.row.series == shown.series:
        return
    if shown.via == SLIDERS or choice.row.series in report.results.sweep.series:
        st.button(
            "Move the sliders to it",
            type="tertiary",
            size="small",
            icon=":material/tune:",
            on_click=change,
            args=[{"series": choice.row.series}],
        )


def _show_method(report: AdviceReport, floors: tuple[Floor, ...]) -> None:
    results, found = report.results, report.recommendation
    if report.snippet:
        st.markdown("**Put it in your agent**")
        st.code(report.snippet, "python")
    if report.evaluate_command:
        st.markdown("**Then check it on your own agent**, since a replay cannot show how it acts")
        st.code(report.evaluate_command, "shell", wrap_lines=True)
    budgets = budgets_worth_trying(results)
    reasons = replace(report, budgets=budgets).range_reasons.values()
    notes = notes_of(results.rows)  # The page shows these beside the results.
    details = [line for line in report.details if line not in notes]
    lines = [*details, " ".join([words.range_headline(budgets), *reasons])]
    why, frontier = st.columns([2, 3], gap="medium")
    with why:
        st.markdown("**How it was chosen**\n" + "\n".join(f"- {plain(line)}" for line in lines))
        st.caption(f"{results.sweep.kind.caveat} {priced(results.runs)}")
        _link_to_worst_run(report, floors)
    rows = [candidate.row for candidate in found.tried]
    if found.floors:
        chosen = found.choice.row.series if found.choice else None
        with frontier:
            figure = frontier_chart(rows, found.frontier, found.floors[0], found.cost, chosen)
            chart(figure, "frontier")
            st.caption("Each point is a strategy at one budget. × marks one that had problems.")
    rows_table(rows, results.runs, "advice.csv")


def _link_to_worst_run(report: AdviceReport, floors: tuple[Floor, ...]) -> None:
    found = report.recommendation
    runs = found.choice.runs if found.choice else []
    worst = next((run for floor in found.floors for run in lost_most(runs, floor.measure)), None)
    if worst is None:
        return
    place: dict[str, object] = {"length": worst.length, "seed": worst.seed}
    place["trace"] = worst.trace_name
    if any(run.id == worst.id for run in report.results.runs):
        place["series"] = worst.series
    elif search := data.search_of(report.results, floors):
        place |= {"trial": search.id, "fix": worst.series}
    else:
        return
    link_to("inspect", ":primary[See what it still forgets]", None, **place)
