"""The search for a better configuration, run step by step while its page is open."""

import threading
from dataclasses import dataclass, field

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from ctxsweep.analysis.advice.growth import BudgetRange, baseline_runs, budget_range
from ctxsweep.analysis.advice.search import Search, Step, can_search
from ctxsweep.analysis.advice.stored import (
    finish_search,
    search_digest,
    search_settings,
    working_sweep,
)
from ctxsweep.analysis.floor import Floor
from ctxsweep.analysis.results import Results
from ctxsweep.analysis.summary import longest
from ctxsweep.runtime.errors import InputError
from ctxsweep.sweeps import launch
from ctxsweep.sweeps.store.sweeps import Status, Sweep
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
    """Why it stopped early, such as at a visitor's limit."""
    is_stored: bool = False
    """Whether it reached its end, so that its answer is now read from the store."""
    _working: Sweep | None = None
    """As it was when the latest step began in it."""
    _started: Step | None = None
    _advancing: threading.Lock = field(default_factory=threading.Lock)

    @property
    def is_over(self) -> bool:
        return self.is_stored or self.cancelled or bool(self.refusal)

    @property
    def has_sweep(self) -> bool:
        return any(sweep.id == self.search.results.sweep.id for sweep in data.visible_sweeps())

    @property
    def progress(self) -> float:
        done = job.runner.progress if (job := self._job) else None
        share = (done.finished - done.reused) / max(done.total - done.reused, 1) if done else 0
        return self.search.progress(share)

    @property
    def leader(self) -> str | None:
        """The series that it would recommend now."""
        found = self.search.recommendation
        return found.choice.row.series if found and found.choice else None

    def advance(self) -> None:
        """Take in the step that has finished, if it has, and start the next or store the result."""
        with self._advancing:
            if self.is_over or self._job:
                return
            try:
                self._advance(self._last_step())
            except InputError as refusal:
                self.refusal = str(refusal)

    def cancel(self) -> None:
        with self._advancing:
            self.cancelled = True
            if job := self._job:
                data.cancel(job.runner.sweep)

    @property
    def _job(self) -> launch.BackgroundSweep | None:
        return launch.running(self._working.id) if self._working else None

    def _last_step(self) -> Sweep | None:
        """The working sweep, unless it was deleted or a command has used it since."""
        sweeps = data.visible_sweeps() if (began := self._working) else []
        return next(
            (s for s in sweeps if began and (s.id, s.digest) == (began.id, began.digest)), None
        )

    def _advance(self, working: Sweep | None) -> None:
        if working and working.status != Status.DONE:
            self.cancelled = True
            return
        if working and self._started is self.search.step:
            self.search.take(data.search_runs(working, self.search.results))
        if step := self.search.step:
            self._start(step)
        elif working:
            finish_search(data.store(), self.search, working)
            self.is_stored = True
        else:
            raise InputError("It found no configuration that it could try.")

    def _start(self, step: Step) -> None:
        search, sweep = self.search, self.search.results.sweep
        plan = data.replan(sweep, step.changes(sweep))
        if working := working_sweep(data.visible_sweeps(), search, current_access().owner):
            self._working = data.start_in(working, plan, continues=self._started is not None)
        else:
            settings = search_settings(search.results, search.floors)
            self._working = data.start(plan, sweep, searched_with=settings)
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
) -> Search | None:
    """Draw the search's button, or its progress. Returns the search while it is under way."""
    if not _is_ready(results, unasked=unasked):
        return None
    digest, searches = search_digest(results, floors), _searches()
    if data.reuse_search(results, floors, digest):
        return None
    # Not by sweep, so that it goes on when the sliders ask for other curves on the same logs.
    key = (str(data.store().path), current_access().owner, digest)

    def start() -> None:
        searches[key] = BackgroundSearch(Search(results, budgets_worth_trying(results), floors))
        for old in list(searches)[:-_MOST_KEPT]:
            searches.pop(old, None)

    if (searching := searches.get(key)) and (searching.is_stored or not searching.has_sweep):
        searching = None  # Its result, or the sweep that it was for, has been deleted.
    if unasked and searching is None:
        start()
        searching = searches[key]
    if searching:
        searching.advance()
    if searching and searching.is_stored:
        data.reuse_search(results, floors, digest)
        return None
    if searching and not searching.is_over:
        with progress, beside_cancel("cancel_search", searching.cancel):
            _progress(searching, searching.leader)
        return searching.search
    button.button(
        "Search more strategies and budgets",
        type="tertiary",
        size="small",
        icon=":material/search:",
        on_click=start,
        help="Looks beyond the curves below for the cheapest configuration that meets the "
        "thresholds, and confirms it on further runs. It runs offline and costs nothing.",
    )
    if searching:
        with progress:
            _show_why_it_stopped(searching)
    return None


def _is_ready(results: Results, *, unasked: bool) -> bool:
    """A search that starts by itself needs all of the baseline's runs, but none of the curves."""
    sweep = results.sweep
    has_baseline = sum(run.spec.is_baseline for run in results.runs) == len(sweep.kind.traces)
    return can_search(results) and (has_baseline if unasked else sweep.status != Status.RUNNING)


def _show_why_it_stopped(searching: BackgroundSearch) -> None:
    if searching.cancelled:
        st.caption("The search was cancelled. If you start it again, its finished runs are reused.")
    else:
        warn(f"The search stopped early. {searching.refusal}")


@st.fragment(run_every=0.3)
def _progress(searching: BackgroundSearch, shown_leader: str | None) -> None:
    data.check_again()
    searching.advance()
    if searching.is_over or searching.leader != shown_leader:
        redraw()
    st.progress(searching.progress, "Searching other strategies and budgets")


@st.cache_resource(show_spinner=False)
def _searches() -> dict[tuple[str, ...], BackgroundSearch]:
    """The latest searches of all users, so that one goes on after a reload."""
    return {}
