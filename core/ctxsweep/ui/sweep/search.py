"""The search for a better configuration, run step by step while its page is open."""

import threading
from dataclasses import dataclass, field
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from ctxsweep.analysis.advice.growth import BudgetRange, baseline_runs, budget_range
from ctxsweep.analysis.advice.search import Search, Step, can_search
from ctxsweep.analysis.advice.stored import search_name, search_sweep
from ctxsweep.analysis.floor import Floor
from ctxsweep.analysis.results import Results
from ctxsweep.analysis.summary import longest
from ctxsweep.runtime.errors import InputError
from ctxsweep.sweeps import launch
from ctxsweep.sweeps.store.sweeps import Purpose, Status, Sweep
from ctxsweep.ui import data
from ctxsweep.ui.controls import warn
from ctxsweep.ui.guard import current_access
from ctxsweep.ui.navigation import redraw
from ctxsweep.ui.progress import beside_cancel

_MOST_KEPT = 32


@dataclass
class BackgroundSearch:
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

    @property
    def leader(self) -> str | None:
        """The series that it would recommend now."""
        found = self.search.recommendation
        return found.choice.row.series if found and found.choice else None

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


def budgets_worth_trying(results: Results) -> BudgetRange:
    baseline = baseline_runs(results.runs)
    return budget_range(baseline, data.turns_of(longest(baseline)))


def search_control(
    results: Results,
    floors: tuple[Floor, ...],
    button: DeltaGenerator,
    progress: DeltaGenerator,
    *,
    unasked: bool,
) -> BackgroundSearch | None:
    """Draw the search's button, or its progress. Returns the search on these runs, if any."""
    if results.sweep.status == Status.RUNNING or not can_search(results):
        return None
    searches = _searches()
    key = (current_access().owner, data.version_of(results.sweep), results.price, repr(floors))
    searching = searches.get(key)
    if searching and searching.is_over and searching.working and not searching.last_step():
        searching = None  # A search with other thresholds has taken its runs' place.

    def start() -> None:
        searches[key] = BackgroundSearch(Search(results, budgets_worth_trying(results), floors))
        for old in list(searches)[:-_MOST_KEPT]:
            searches.pop(old, None)

    if searching is None and unasked and results.sweep.status == Status.DONE:
        start()
        searching = searches[key]
    if searching:
        searching.advance()
    if searching is None or searching.cancelled or searching.refusal:
        button.button(
            "Search more strategies and budgets",
            type="tertiary",
            size="small",
            icon=":material/search:",
            on_click=start,
            help="Looks beyond the curves below for the cheapest configuration that meets the "
            "thresholds, and confirms it on further runs. It runs offline and costs nothing.",
        )
    with progress:
        _show_state(searching)
    return searching


def _show_state(searching: BackgroundSearch | None) -> None:
    if searching is None:
        return
    if searching.cancelled:
        st.caption("The search was cancelled. If you start it again, its finished runs are reused.")
    elif searching.refusal:
        warn(f"The search stopped early. {searching.refusal}")
    elif not searching.is_over:
        with beside_cancel("cancel_search", searching.cancel):
            _progress(searching, searching.leader)


@st.fragment(run_every=0.3)
def _progress(searching: BackgroundSearch, shown_leader: str | None) -> None:
    data.check_again()
    searching.advance()
    if searching.is_over or searching.leader != shown_leader:
        redraw()
    st.progress(searching.progress, "Searching other strategies and budgets")


@st.cache_resource(show_spinner=False)
def _searches() -> dict[tuple[Any, ...], BackgroundSearch]:
    """The latest searches of all users, so that one goes on after a reload."""
    return {}
