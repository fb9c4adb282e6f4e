"""Choosing a run, and opening it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import streamlit as st

from ctxsweep.analysis.diagnosis import Finding, diagnose
from ctxsweep.analysis.diagnosis_presence import Presence
from ctxsweep.analysis.summary import Run, is_sound
from ctxsweep.runs.measures.measure import QUALITY
from ctxsweep.runs.records import RunResult
from ctxsweep.runtime.history.transcript import Transcript
from ctxsweep.sweeps.store.sweeps import Sweep
from ctxsweep.ui import data
from ctxsweep.ui.controls import choice
from ctxsweep.ui.widgets import worst_first

_MOST_BUTTONS = 20


@dataclass(frozen=True)
class DiagnosedRun:
    """A run with its diagnosis. Sessions share it, so it must not be changed."""

    run: RunResult
    presence: Presence
    findings: list[Finding]


def run_control(runs: Sequence[Run]) -> Run:
    """Let the user choose among a point's runs, starting with the one that did worst."""
    if runs[0].seed is None or len(runs) == 1:
        return runs[0]
    by_seed = {str(run.seed): run for run in sorted(runs, key=lambda run: run.seed or 0)}
    worst = str(worst_first(by_seed.values())[0].seed)

    def title(seed: str) -> str:
        run = by_seed[seed]
        quality = "no score" if run[QUALITY] is None else f"{run[QUALITY]:.2f}"
        return f"Run {int(seed) + 1}: {quality}{'' if is_sound([run]) else ' ×'}"

    seed = choice(
        "Runs and their quality, from 0 to 1",
        "seed",
        list(by_seed),
        worst,
        widget=partial(st.pills, required=True) if len(by_seed) <= _MOST_BUTTONS else None,
        quiet=True,
        format_func=title,
        help="The worst run is shown first. × marks a run that ended early or had a faulty prompt.",
    )
    return by_seed[seed]


def open_run(sweep: Sweep, run: Run) -> DiagnosedRun:
    return _opened(sweep, data.version_of(sweep), run.key)


@st.cache_resource(max_entries=8, show_spinner=False)
def _opened(_sweep: Sweep, version: tuple[Any, ...], key: str) -> DiagnosedRun:
    run = data.run_of(_sweep, key)
    presence = Presence(Transcript.unpack(run.history, run.views), run.turns)
    return DiagnosedRun(run, presence, diagnose(run, presence))
