"""The pages' only way to stored sweeps. Each function asks the guard first."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
import streamlit as st

from ctxsweep.errors import InputError
from ctxsweep.measures.deltas import turn_deltas
from ctxsweep.measures.paired import with_baseline
from ctxsweep.measures.summary import Run
from ctxsweep.records import RunResult
from ctxsweep.runs.plan import Plan
from ctxsweep.store import runs as stored_runs
from ctxsweep.store import sweeps as stored_sweeps
from ctxsweep.store.database import Store
from ctxsweep.store.sweeps import Status, Sweep
from ctxsweep.sweep import launch, runner
from ctxsweep.sweep.results import Results, load_results, load_runs, load_turns
from ctxsweep.ui.guard import check_launch, current_access, require_owner


def store() -> Store:
    return Store()


def may_see(sweep: Sweep) -> bool:
    return sweep.published or may_steer(sweep)


def may_steer(sweep: Sweep) -> bool:
    """Whether they may cancel or resume it."""
    access = current_access()
    return access.is_owner or sweep.owner == access.owner


def visible_sweeps() -> list[Sweep]:
    """Their own and the published ones, newest first. Visitors' are not listed for the owner."""
    owner = current_access().owner
    sweeps = _listed(str(store().path), store().stamp(), owner)
    # A runner can die without a write, so only a fresh look tells whether it is still running.
    is_settled = all(sweep.status != Status.RUNNING for sweep in sweeps)
    return sweeps if is_settled else stored_sweeps.list_sweeps(store(), owner)


def get_sweep(sweep_id: str) -> Sweep:
    sweep = stored_sweeps.sweep_with_id(store(), sweep_id)
    if sweep is None or not may_see(sweep):
        raise InputError("That sweep is not here: it is private, or it was deleted.")
    return sweep


def sweep_of(plan: Plan) -> Sweep | None:
    """A stored sweep of exactly this plan."""
    owner = current_access().owner
    sweep = _by_digest(str(store().path), store().stamp(), plan.digest, owner)
    return get_sweep(sweep.id) if sweep and sweep.status == Status.RUNNING else sweep


def start(plan: Plan, *, name: str = "", api_key: str | None = None) -> Sweep:
    """Store the plan and run it in the background."""
    check_launch(store(), plan)
    started = launch.begin(store(), plan, name=name, owner=current_access().owner)
    launch.start(started, api_key)
    return started.sweep


def replan(sweep: Sweep, changes: Mapping[str, Any] | None = None) -> Plan:
    """The plan of a sweep that they may see, with `changes` to its spec. It loads no code."""
    return launch.replan(store(), get_sweep(sweep.id), changes)


def resume(
    sweep: Sweep, changes: Mapping[str, Any] | None = None, api_key: str | None = None
) -> None:
    if not may_steer(sweep):
        require_owner("resume this sweep")
    plan = replan(sweep, changes)
    check_launch(store(), plan)
    launch.start(launch.resume(store(), sweep, plan), api_key)


def cancel(sweep: Sweep) -> None:
    if not may_steer(sweep):
        require_owner("cancel this sweep")
    runner.cancel(store(), sweep.id)


def version_of(*sweeps: Sweep) -> tuple[Any, ...]:
    """A cache key that changes whenever the sweeps' runs may have."""
    settled = all(sweep.status == Status.DONE for sweep in sweeps)
    names = tuple((sweep.id, sweep.digest, sweep.created_at) for sweep in sweeps)
    return (str(store().path), names, () if settled else store().stamp())


def results_of(sweep: Sweep, price: str | None = None) -> Results:
    """Shared between sessions: read it, and do not change it."""
    results = _results(sweep, version_of(sweep), price)
    return results if results.sweep == sweep else replace(results, sweep=sweep)


def runs_of(sweeps: Sequence[Sweep], series: Sequence[str], price: str | None) -> list[Run]:
    return _runs(sweeps, version_of(*sweeps), tuple(series), price)


def turns_of(runs: Sequence[Run]) -> pd.DataFrame:
    return load_turns(store(), runs)


def deltas_of(results: Results, runs: Sequence[Run]) -> pd.DataFrame:
    """`turn_deltas` for some runs of one configuration."""
    matched = with_baseline(runs, results.runs)
    keys = tuple((run.id, run.key, base.id, base.key) for run, base in matched)
    return _deltas(matched, keys, results.price)


def run_of(sweep: Sweep, key: str) -> RunResult:
    """One whole run, with its transcript. It must belong to the sweep."""
    if key not in stored_sweeps.planned_keys(store(), get_sweep(sweep.id).id):
        raise InputError("That run is not part of this sweep.")
    return stored_runs.load_run(store(), key)


@st.cache_resource(max_entries=8, show_spinner=False)
def _listed(path: str, stamp: tuple[int, ...], owner: str) -> list[Sweep]:
    return stored_sweeps.list_sweeps(store(), owner)


@st.cache_resource(max_entries=256, show_spinner=False)
def _by_digest(path: str, stamp: tuple[int, ...], digest: str, owner: str) -> Sweep | None:
    return stored_sweeps.find_by_digest(store(), digest, owner)


@st.cache_resource(max_entries=64, show_spinner=False)
def _results(_sweep: Sweep, version: tuple[Any, ...], price: str | None) -> Results:
    return load_results(store(), _sweep, price)


@st.cache_resource(max_entries=16, show_spinner=False)
def _runs(
    _sweeps: Sequence[Sweep], version: tuple[Any, ...], series: tuple[str, ...], price: str | None
) -> list[Run]:
    return load_runs(store(), _sweeps, price, series)


@st.cache_resource(max_entries=128, show_spinner=False)
def _deltas(
    _pairs: list[tuple[Run, Run]], keys: tuple[Any, ...], price: str | None
) -> pd.DataFrame:
    runs = list({run.id: run for pair in _pairs for run in pair}.values())
    return turn_deltas(load_turns(store(), runs), _pairs)
