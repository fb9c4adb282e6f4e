"""A search that a page drives: each step is a background sweep, started through the guard."""

import threading
from dataclasses import dataclass, field

import streamlit as st

from ctxsweep.advice.advice import Advice
from ctxsweep.advice.advisor import advise, working_name
from ctxsweep.advice.cases import Step
from ctxsweep.advice.growth import BudgetRange
from ctxsweep.errors import InputError
from ctxsweep.measures.summary import Run
from ctxsweep.store.sweeps import Status
from ctxsweep.sweep import background
from ctxsweep.sweep.results import Results
from ctxsweep.ui import data
from ctxsweep.ui.text import plain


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
            if self.advice or self.cancelled or background.running(self.working_id or ""):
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
            if self.working_id and background.running(self.working_id):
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
                self.working_id = data.start(plan, name=working_name(sweep)).id

    def _fetch(self, step: Step) -> list[Run]:
        if step not in self.fetched:
            raise _Missing(step)
        return self.fetched[step]


@st.fragment(run_every=0.3)
def show_progress(searching: Searching) -> None:
    searching.advance()
    if searching.advice or searching.cancelled or searching.step is None:
        st.rerun()
    job = background.running(searching.working_id or "")
    text = f"Step {len(searching.fetched) + 1}. {plain(searching.step.title)}"
    share = 1.0
    if job:
        progress = job.runner.progress
        text += f": {progress.finished:,} of {progress.total:,} runs"
        share = progress.finished / progress.total
    with st.container(horizontal=True, vertical_alignment="center"):
        st.progress(share, text)
        st.button("Cancel", key="cancel_search", on_click=searching.cancel)
