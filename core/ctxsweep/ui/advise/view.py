"""The range of budgets, the form for a floor, and the advice that comes of it."""

import streamlit as st

from ctxsweep.advice import words
from ctxsweep.advice.advice import Advice
from ctxsweep.advice.growth import baseline_runs, budget_range
from ctxsweep.advice.report import AdviceReport
from ctxsweep.charts.frontier import frontier_chart
from ctxsweep.errors import InputError
from ctxsweep.measures.summary import longest
from ctxsweep.sweep.results import Results
from ctxsweep.ui import data
from ctxsweep.ui.advise.searching import Searching, show_progress
from ctxsweep.ui.navigation import link_to
from ctxsweep.ui.tables import rows_table
from ctxsweep.ui.text import plain
from ctxsweep.ui.widgets import IN_URL, chart, evidence_note

_DEFAULT_FLOOR = 0.9


def show_advice(results: Results) -> None:
    try:
        baseline = baseline_runs(results.runs)
    except InputError:
        st.info("Advice starts from the baseline, and none of its runs has finished yet.")
        return
    report = AdviceReport(results, budget_range(baseline, data.turns_of(longest(baseline))))
    _show_range(report)
    with st.container(border=True, key="advice"):
        searching = _search_control(report)
        if searching is None:
            return
        if searching.advice:
            _show_choice(
                AdviceReport(searching.results, searching.budgets, searching.advice), searching
            )
        elif searching.cancelled:
            st.info("The search was cancelled. Start it again, and its finished runs are reused.")
        else:
            show_progress(searching)


def _show_range(report: AdviceReport) -> None:
    with st.container(border=True, key="range"):
        st.markdown(f"**{plain(words.range_headline(report.budgets))}**")
        reasons = report.range_reasons
        for column, (title, reason) in zip(st.columns(3), reasons.items(), strict=True):
            column.markdown(f":gray[{title}]  \n{plain(reason)}")
        evidence_note(report.results.sweep.kind, report.results.prices)


def _search_control(report: AdviceReport) -> Searching | None:
    """The session's one search, if it is for what the controls now say."""
    results, figure = report.results, report.results.sweep.kind.main.title
    is_live = results.sweep.kind.spends
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        floor = st.number_input(
            f"The least {figure} that you accept",
            0.0,
            1.0,
            _DEFAULT_FLOOR,
            0.01,
            format="%.3f",
            key="min_quality",
            bind=IN_URL,
            persist_state="session",
            width=240,
        )
        clicked = st.button("Find the cheapest", type="primary", icon=":material/search:")
    floor = round(floor, 6)
    searching: Searching | None = st.session_state.get("searching")
    if clicked:
        if searching:
            searching.cancel()
        searching = Searching(results, report.budgets, floor)
        searching.advance()
        st.session_state["searching"] = searching
    if searching and searching.question == (results.sweep.id, results.price, floor):
        return searching
    st.caption(
        "This sweep is live, so only its stored runs are weighed, and nothing is spent."
        if is_live
        else "It tries strategies at several budgets, and confirms the cheapest that meets your "
        "floor on runs that the search did not use. It is offline and free."
    )
    return None


def _show_choice(report: AdviceReport, searching: Searching) -> None:
    advice, kind = report.advice, report.results.sweep.kind
    assert advice
    tell = st.warning if advice.choice is None else st.success if advice.confirmed else st.info
    tell(f"**{plain(words.headline(advice))}**", icon=":material/lightbulb:")
    why, frontier = st.columns([2, 3], gap="medium")
    with why:
        st.markdown("\n".join(f"- {plain(reason)}" for reason in report.reasons))
        st.caption(words.evidence(kind))
        if advice.choice:
            shown = searching.working_id if advice.confirmed else report.results.sweep.id
            if shown and advice.choice.series in data.get_sweep(shown).series:
                label = "See what it still forgets"
                link_to("inspect", label, sweep=shown, series=advice.choice.series)
    with frontier:
        _show_frontier(advice)
    if report.snippet:
        st.markdown("**Put it in your agent**")
        st.code(report.snippet, "python")
    with st.expander("All that was compared"):
        rows_table(advice.tried, "advice.csv")


def _show_frontier(advice: Advice) -> None:
    goal, chosen = advice.goal, advice.choice.series if advice.choice else None
    chart(frontier_chart(advice.tried, advice.frontier, goal.floor, goal.cost, chosen), "frontier")
    st.caption(
        f"Each point is a strategy at one budget, on the search's {advice.searched.words}. "
        "× is flagged or ends early, and is never recommended."
    )
