"""The Advise page: the range of budgets, the search that it drives, and the advice."""

import threading
from dataclasses import dataclass, field, replace
from typing import Any

import streamlit as st

from ctxsweep.analysis.advice.advisor import advise, working_name, working_sweep
from ctxsweep.analysis.advice.cases import Fetch, Step
from ctxsweep.analysis.advice.growth import baseline_runs, budget_range
from ctxsweep.analysis.advice.outcome import Advice
from ctxsweep.analysis.floor import DEFAULT_FLOOR, DEFAULT_REREADS
from ctxsweep.analysis.results import Results
from ctxsweep.analysis.summary import Run, longest
from ctxsweep.report import advice_text as words
from ctxsweep.report.advice_report import AdviceReport
from ctxsweep.report.charts.curves import frontier_chart
from ctxsweep.runs.measures.measure import REREADS
from ctxsweep.runtime.errors import InputError
from ctxsweep.sweeps import launch
from ctxsweep.sweeps.store.sweeps import Purpose, Status, Sweep
from ctxsweep.ui import data
from ctxsweep.ui.controls import asked, optional_number
from ctxsweep.ui.explore.logs import stop_working_ahead
from ctxsweep.ui.guard import current_access
from ctxsweep.ui.navigation import change, link_to, redraw
from ctxsweep.ui.progress import beside_cancel
from ctxsweep.ui.tables import rows_table
from ctxsweep.ui.text import plain
from ctxsweep.ui.widgets import chart, evidence_note, priced


class _Missing(Exception):
    def __init__(self, step: Step) -> None:
        self.step = step


@dataclass(frozen=True)
class _Floors:
    least: float | None
    max_rereads: float | None


@dataclass
class Searching:
    """One user's, in all their tabs. It is over once it has `advice`, or is `cancelled`."""

    report: AdviceReport
    floors: _Floors
    advice: Advice | None = None
    cancelled: bool = False
    step: Step | None = None
    working: Sweep | None = None
    """As it was when `step` began in it."""
    fetched: dict[Step, list[Run]] = field(default_factory=dict)
    _advancing: threading.Lock = field(default_factory=threading.Lock)

    def advance(self) -> None:
        """Take in the step that has finished, if it has, and start the next."""
        with self._advancing:
            if self.advice or self.cancelled or self._running():
                return
            try:
                self._take_in()
                if not self.cancelled:
                    self._go_on()
            except InputError as refusal:
                self.advice = self._advise(None)
                why = f"The search stopped: {str(refusal).rstrip('.')}."
                self.advice.notes.append(f"{why} So this weighs the stored runs only.")

    def cancel(self) -> None:
        with self._advancing:
            self.cancelled = True
            for sweep in self._running():
                data.cancel(sweep)

    def last_step(self) -> Sweep | None:
        """The working sweep, unless it was deleted or another search has used it since."""
        sweeps = data.visible_sweeps() if (began := self.working) else []
        return next(
            (s for s in sweeps if began and (s.id, s.digest) == (began.id, began.digest)), None
        )

    def _running(self) -> list[Sweep]:
        """All of a user's searches on one sweep share a working sweep, and so take turns."""
        own = (current_access().owner, self.report.results.sweep.id)
        sweeps = [job.runner.sweep for job in launch.all_running()]
        return [sweep for sweep in sweeps if (sweep.owner, sweep.advises_on) == own]

    def _advise(self, fetch: Fetch | None) -> Advice:
        results, budgets = self.report.results, self.report.budgets
        return advise(results, budgets, self.floors.least, fetch, self.floors.max_rereads)

    def _take_in(self) -> None:
        if self.step and (working := self.last_step()):
            self.cancelled = working.status != Status.DONE
            self.fetched[self.step] = data.results_of(working, self.report.results.price).runs

    def _go_on(self) -> None:
        try:
            self.advice = self._advise(self._fetch)
        except _Missing as missing:
            sweep, self.step = self.report.results.sweep, missing.step
            plan = data.replan(sweep, missing.step.changes(sweep))
            if working := working_sweep(data.visible_sweeps(), sweep, current_access().owner):
                self.working = data.start_in(working, plan)
            else:
                self.working = data.start(
                    plan, sweep, name=working_name(sweep), purpose=Purpose.SEARCH
                )

    def _fetch(self, step: Step) -> list[Run]:
        if step not in self.fetched:
            raise _Missing(step)
        return self.fetched[step]


@st.fragment(run_every=0.3)
def show_progress(searching: Searching) -> None:
    data.check_again()
    searching.advance()
    if searching.advice or searching.cancelled:
        redraw()
    job = launch.running(searching.working.id) if searching.working else None
    title = searching.step.title if searching.step else "Waiting for another search"
    text = f"Step {len(searching.fetched) + 1}. {plain(title)}"
    share = 1.0
    if job:
        progress = job.runner.progress
        text += f": {progress.finished:,} of {progress.total:,} runs"
        share = progress.finished / progress.total
    st.progress(share, text)


def show_advice(results: Results) -> None:
    try:
        baseline = baseline_runs(results.runs)
    except InputError:
        st.info("Advice starts from the baseline, and none of its runs has finished yet.")
        return
    report = AdviceReport(results, budget_range(baseline, data.turns_of(longest(baseline))))
    for caution in report.cautions:
        st.warning(plain(caution), icon=":material/warning:")
    _show_range(report)
    with st.container(border=True, key="advice"):
        searching = _search_control(report)
        if searching is None:
            return
        if searching.advice:
            _show_choice(replace(report, advice=searching.advice), searching)
        elif searching.cancelled:
            st.info("The search was cancelled. Start it again, and its finished runs are reused.")
        else:
            with beside_cancel("cancel_search", searching.cancel):
                show_progress(searching)


def _show_range(report: AdviceReport) -> None:
    with st.container(border=True, key="range"):
        st.markdown(f"**{plain(words.range_headline(report.budgets))}**")
        reasons = report.range_reasons
        for column, (title, reason) in zip(st.columns(3), reasons.items(), strict=True):
            column.markdown(f":gray[{title}]  \n{plain(reason)}")
        evidence_note(report.results.sweep.kind, report.results.prices)


@st.cache_resource(max_entries=32, show_spinner=False)
def _searching(_report: AdviceReport, floors: _Floors, about: tuple[Any, ...]) -> Searching:
    return Searching(_report, floors)


def _search_control(report: AdviceReport) -> Searching | None:
    """The search that the URL asks for. The same runs and floors always give the same advice."""
    results, kind = report.results, report.results.sweep.kind
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        look: dict[str, Any] = {"width": 240, "format": "%.3f", "step": 0.01}
        unset = "any" if asked("max_rereads") and kind.reports(REREADS) else str(DEFAULT_FLOOR)
        label = f"The least {kind.main.title} that you accept"
        least, most = optional_number(label, "min_quality", 1.0, placeholder=unset, **look), None
        if kind.reports(REREADS):
            label, look = "The most re-reads in 100 turns", look | {"format": "%.2f", "step": 0.5}
            unset = str(DEFAULT_REREADS) if least is None else "any"
            most = optional_number(label, "max_rereads", None, placeholder=unset, **look)
        clicked = st.button(
            "Find the cheapest",
            type="primary",
            icon=":material/search:",
            on_click=change,
            args=[{"find": "cheapest"}],
        )
    if asked("find") and results.sweep.status == Status.RUNNING:
        stop_working_ahead(results.sweep)
        st.info("The search begins once this sweep has finished.")
    elif asked("find"):
        floors = _Floors(least and round(least, 6), most)
        about = (current_access().owner, data.version_of(results.sweep), results.price)
        searching = _searching(report, floors, about)
        is_over = searching.advice or searching.cancelled
        was_used_since = searching.advice and searching.working and not searching.last_step()
        if (clicked and is_over) or was_used_since:
            _searching.clear(report, floors, about)
            searching = _searching(report, floors, about)
        searching.advance()
        return searching
    st.caption(
        "New runs would spend money, so only the stored ones are weighed."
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
        st.caption(f"{words.evidence(kind)} {priced(report.results.runs)}")
        if advice.overall and (worst := advice.overall.worst):
            _link_to_run(worst, report.results.sweep, searching.last_step())
    with frontier:
        _show_frontier(advice)
    if report.snippet:
        st.markdown("**Put it in your agent**")
        st.code(report.snippet, "python")
    if report.next_step:
        st.markdown("**Then check it on your own agent**, since a replay cannot show how it acts")
        st.code(report.next_step, "shell", wrap_lines=True)
    with st.expander("All that was compared"):
        rows_table(advice.tried, report.results.runs, "advice.csv")


def _link_to_run(run: Run, advised: Sweep, working: Sweep | None) -> None:
    place: dict[str, object] = {"length": run.length, "seed": run.seed, "trace": run.trace_name}
    if working and run.series not in advised.series:
        place |= {"trial": working.id, "fix": run.series}
    else:
        place["series"] = run.series
    link_to("inspect", "See what it still forgets", None, **place)


def _show_frontier(advice: Advice) -> None:
    goal, chosen = advice.goal, advice.choice.series if advice.choice else None
    chart(frontier_chart(advice.tried, advice.frontier, goal.floor, goal.cost, chosen), "frontier")
    st.caption(
        f"Each point is a strategy at one budget, on the search's {advice.searched.words}. "
        "× is flagged or ends early, and is never recommended."
    )
