"""The Advise page: the range of budgets, the search that it drives, and the advice."""

import threading
from dataclasses import dataclass, field

import streamlit as st

from ctxsweep.advice import words
from ctxsweep.advice.advisor import advise, working_name
from ctxsweep.advice.growth import BudgetRange, baseline_runs, budget_range
from ctxsweep.advice.report import AdviceReport
from ctxsweep.advice.search import Advice, Step
from ctxsweep.charts.curves import frontier_chart
from ctxsweep.errors import InputError
from ctxsweep.measures.summary import Run, longest
from ctxsweep.store.sweeps import Status
from ctxsweep.sweep import launch
from ctxsweep.sweep.results import Results
from ctxsweep.ui import data
from ctxsweep.ui.navigation import link_to
from ctxsweep.ui.tables import rows_table
from ctxsweep.ui.text import plain
from ctxsweep.ui.widgets import IN_URL, chart, evidence_note


class _Missing(Exception):
    def __init__(self, step: Step) -> None:
        self.step = step


@dataclass
class Searching:
    """It lives in the session. It is over once it has `advice`, or is `cancelled`."""

    results: Results
    budgets: BudgetRange
    floor: float
    advice: Advice | None = None
    cancelled: bool = False
    step: Step | None = None
    working_id: str | None = None
    fetched: dict[Step, list[Run]] = field(default_factory=dict)
    _advancing: threading.Lock = field(default_factory=threading.Lock)
    """A session's new run of the script can overlap with its last."""

    @property
    def question(self) -> tuple[str, str | None, float]:
        return self.results.sweep.id, self.results.price, self.floor

    def advance(self) -> None:
        """Take in the step that has finished, if it has, and start the next."""
        with self._advancing:
            if self.advice or self.cancelled or launch.running(self.working_id or ""):
                return
            try:
                self._take_in()
                if not self.cancelled:
                    self._go_on()
            except InputError as refusal:
                self.advice = advise(self.results, self.budgets, self.floor, None)
                why = f"The search stopped: {str(refusal).rstrip('.')}."
                self.advice.notes.append(f"{why} So this weighs the stored runs only.")

    def cancel(self) -> None:
        with self._advancing:
            self.cancelled = True
            if self.working_id and launch.running(self.working_id):
                data.cancel(data.get_sweep(self.working_id))

    def _take_in(self) -> None:
        if self.step and self.working_id:
            working = data.get_sweep(self.working_id)
            self.cancelled = working.status != Status.DONE
            self.fetched[self.step] = data.results_of(working, self.results.price).runs

    def _go_on(self) -> None:
        try:
            self.advice = advise(self.results, self.budgets, self.floor, self._fetch)
        except _Missing as missing:
            sweep, self.step = self.results.sweep, missing.step
            changes = missing.step.changes(sweep)
            if self.working_id:
                data.resume(data.get_sweep(self.working_id), changes)
            else:
                plan = data.replan(sweep, changes)
                self.working_id = data.start(plan, sweep, name=working_name(sweep)).id

    def _fetch(self, step: Step) -> list[Run]:
        if step not in self.fetched:
            raise _Missing(step)
        return self.fetched[step]


@st.fragment(run_every=0.3)
def show_progress(searching: Searching) -> None:
    data.check_again()
    searching.advance()
    if searching.advice or searching.cancelled or searching.step is None:
        st.rerun()
    job = launch.running(searching.working_id or "")
    text = f"Step {len(searching.fetched) + 1}. {plain(searching.step.title)}"
    share = 1.0
    if job:
        progress = job.runner.progress
        text += f": {progress.finished:,} of {progress.total:,} runs"
        share = progress.finished / progress.total
    with st.container(horizontal=True, vertical_alignment="center"):
        st.progress(share, text)
        st.button("Cancel", key="cancel_search", on_click=searching.cancel)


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
        if results.sweep.kind.spends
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
