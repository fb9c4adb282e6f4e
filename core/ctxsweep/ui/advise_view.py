"""The Advise page: the range of budgets, the search that it drives, and the advice."""

import threading
from dataclasses import dataclass, field, replace
from typing import Any

import streamlit as st

from ctxsweep.analysis.advice.growth import BudgetRange, baseline_runs, budget_range
from ctxsweep.analysis.advice.recommendation import Recommendation, recommend
from ctxsweep.analysis.advice.search import Search, Step, can_search
from ctxsweep.analysis.advice.stored import search_name, search_sweep
from ctxsweep.analysis.floor import DEFAULT_FLOOR, DEFAULT_REREADS, Floor, floors_for, lost_most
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


@dataclass
class Searching:
    """One user's search, in all their tabs. It runs each step as a sweep in the background."""

    search: Search
    cancelled: bool = False
    refusal: str = ""
    """Why it stopped early, such as at a visitor's limit. The runs so far still give an answer."""
    working: Sweep | None = None
    """As it was when the latest step began in it."""
    _started: Step | None = None
    _advancing: threading.Lock = field(default_factory=threading.Lock)

    @property
    def is_over(self) -> bool:
        return self.search.step is None or self.cancelled or bool(self.refusal)

    @property
    def progress(self) -> float:
        job = launch.running(self.working.id) if self.working else None
        done = job.runner.progress if job else None
        share = (done.finished - done.reused) / max(done.total - done.reused, 1) if done else 0
        return self.search.progress(share)

    def advance(self) -> None:
        """Take in the step that has finished, if it has, and start the next."""
        with self._advancing:
            if self.is_over or self._running():
                return
            try:
                self._take_in()
                if (step := self.search.step) and not self.cancelled:
                    self._start(step)
            except InputError as refusal:
                self.refusal = str(refusal)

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
        own = (current_access().owner, self.search.results.sweep.id)
        sweeps = [job.runner.sweep for job in launch.all_running()]
        return [sweep for sweep in sweeps if (sweep.owner, sweep.advises_on) == own]

    def _take_in(self) -> None:
        if self._started is self.search.step and (working := self.last_step()):
            self.cancelled = working.status != Status.DONE
            if not self.cancelled:
                self.search.take(data.results_of(working, self.search.results.price).runs)

    def _start(self, step: Step) -> None:
        sweep = self.search.results.sweep
        plan = data.replan(sweep, step.changes(sweep))
        if working := search_sweep(data.visible_sweeps(), sweep, current_access().owner):
            self.working = data.start_in(working, plan)
        else:
            self.working = data.start(plan, sweep, name=search_name(sweep), purpose=Purpose.SEARCH)
        self._started = step


@st.fragment(run_every=0.3)
def show_progress(searching: Searching) -> None:
    data.check_again()
    searching.advance()
    search = searching.search
    if searching.is_over:
        redraw()
    st.progress(searching.progress, plain(search.step.title if search.step else ""))
    if (found := search.recommendation) and found.has_alternatives:
        st.markdown(plain(" ".join(AdviceReport(search.results, found, provisional=True).answer)))


def show_advice(results: Results) -> None:
    baseline, stored = baseline_runs(results.runs), recommend(results.runs)
    if stored is None:
        st.info("Advice starts from the baseline, and none of its runs has finished yet.")
        return
    budgets = budget_range(baseline, data.turns_of(longest(baseline)))
    report = AdviceReport(results, stored, data.bill_of(results.sweep, results.price), budgets)
    for caution in report.cautions:
        st.warning(plain(caution), icon=":material/warning:")
    _show_range(report, budgets)
    with st.container(border=True, key="advice"):
        floors, searching = _search_control(results, budgets)
        if searching is None:
            if advice := data.advice_of(results, floors):
                _show_choice(advice, None)
        elif searching.cancelled:
            st.info("The search was cancelled. Start it again, and its finished runs are reused.")
        elif not searching.is_over:
            with beside_cancel("cancel_search", searching.cancel):
                show_progress(searching)
        else:
            if searching.refusal:
                st.warning(plain(f"The search stopped early. {searching.refusal}"))
            found = searching.search.recommendation or stored
            _show_choice(replace(report, recommendation=found), searching.last_step())


def _show_range(report: AdviceReport, budgets: BudgetRange) -> None:
    with st.container(border=True, key="range"):
        st.markdown(f"**{plain(words.range_headline(budgets))}**")
        reasons = report.range_reasons
        for column, (title, reason) in zip(st.columns(3), reasons.items(), strict=True):
            column.markdown(f":gray[{title}]  \n{plain(reason)}")
        evidence_note(report.results.sweep.kind, report.results.prices)


@st.cache_resource(max_entries=32, show_spinner=False)
def _searching(
    _results: Results, _budgets: BudgetRange, _floors: tuple[Floor, ...], about: tuple[Any, ...]
) -> Searching:
    return Searching(Search(_results, _budgets, _floors))


def _search_control(
    results: Results, budgets: BudgetRange
) -> tuple[tuple[Floor, ...], Searching | None]:
    """The floors and the search that the URL asks for."""
    kind = results.sweep.kind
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
    floors = floors_for(kind, least and round(least, 6), most)
    if asked("find") and results.sweep.status == Status.RUNNING:
        stop_working_ahead(results.sweep)
        st.info("The search begins once this sweep has finished.")
    elif asked("find") and can_search(results):
        about = (current_access().owner, data.version_of(results.sweep), results.price, least, most)
        searching = _searching(results, budgets, floors, about)
        is_finished = searching.search.step is None
        was_used_since = is_finished and searching.working and not searching.last_step()
        if (clicked and searching.is_over) or was_used_since:
            _searching.clear(results, budgets, floors, about)
            searching = _searching(results, budgets, floors, about)
        searching.advance()
        return floors, searching
    st.caption(
        "New runs would spend money, so only the stored ones are weighed."
        if results.sweep.kind.spends
        else "It tries strategies at several budgets, and confirms the cheapest that meets your "
        "floor on runs that the search did not use. It is offline and free."
    )
    return floors, None


def _show_choice(report: AdviceReport, working: Sweep | None) -> None:
    found, kind = report.recommendation, report.results.sweep.kind
    tell = st.warning if found.choice is None else st.success if found.confirmed else st.info
    tell(f"**{plain(' '.join(report.answer))}**", icon=":material/lightbulb:")
    why, frontier = st.columns([2, 3], gap="medium")
    with why:
        st.markdown("\n".join(f"- {plain(reason)}" for reason in report.details))
        st.caption(f"{words.evidence(kind)} {priced(report.results.runs)}")
        own = found.choice.runs if found.choice else []
        if worst := next((r for f in found.floors for r in lost_most(own, f.measure)), None):
            _link_to_run(worst, report.results.sweep, working)
    with frontier:
        _show_frontier(found)
    if report.snippet:
        st.markdown("**Put it in your agent**")
        st.code(report.snippet, "python")
    if report.evaluate_command:
        st.markdown("**Then check it on your own agent**, since a replay cannot show how it acts")
        st.code(report.evaluate_command, "shell", wrap_lines=True)
    with st.expander("All that was compared"):
        rows_table([c.row for c in found.tried], report.results.runs, "advice.csv")


def _link_to_run(run: Run, advised: Sweep, working: Sweep | None) -> None:
    place: dict[str, object] = {"length": run.length, "seed": run.seed, "trace": run.trace_name}
    if working and run.series not in advised.series:
        place |= {"trial": working.id, "fix": run.series}
    else:
        place["series"] = run.series
    link_to("inspect", "See what it still forgets", None, **place)


def _show_frontier(found: Recommendation) -> None:
    if not found.floors:
        return
    rows, chosen = [c.row for c in found.tried], found.choice.row.series if found.choice else None
    chart(frontier_chart(rows, found.frontier, found.floors[0], found.cost, chosen), "frontier")
    st.caption(
        "Each point is a strategy at one budget. "
        "× is flagged or ends early, and is never recommended."
    )
