"""The pages' only way to stored sweeps. Every read passes `may_read`, at the time of reading.

Caches are shared between sessions and keyed by the runs that they describe. None holds a verdict.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import pandas as pd
import streamlit as st

from ctxsweep.analysis.advice.recommendation import Recommendation, recommend
from ctxsweep.analysis.advice.stored import (
    candidate_runs,
    finished_search,
    lacks_candidates,
    search_settings,
)
from ctxsweep.analysis.bill.bill import Bill
from ctxsweep.analysis.bill.stored import stored_bill
from ctxsweep.analysis.deltas import turn_deltas
from ctxsweep.analysis.floor import Floor
from ctxsweep.analysis.paired import with_baseline
from ctxsweep.analysis.results import Results, load_results, load_runs, load_turns
from ctxsweep.analysis.summary import Run
from ctxsweep.logs.trace import Reading, Trace
from ctxsweep.report.advice_report import DEFAULT_MONTHLY, AdviceReport
from ctxsweep.runs.records import RunResult
from ctxsweep.runtime.errors import InputError
from ctxsweep.sweeps import launch, runner
from ctxsweep.sweeps.baseline_logs import baseline_traces
from ctxsweep.sweeps.job_order import JobOrder
from ctxsweep.sweeps.plan import Plan
from ctxsweep.sweeps.store import runs as stored_runs
from ctxsweep.sweeps.store import sweeps as stored_sweeps
from ctxsweep.sweeps.store.database import Store
from ctxsweep.sweeps.store.sweeps import DEFAULT_SEARCH, Purpose, SearchSettings, Status, Sweep
from ctxsweep.ui.guard import SWEEPS_READ, Access, check_launch, current_access, require_owner

_growing: WeakKeyDictionary[launch.BackgroundSweep, dict[str | None, list[Run]]] = (
    WeakKeyDictionary()
)
"""For each sweep while it runs: its runs so far at each price, so that only new ones are priced."""


def store() -> Store:
    return Store()


def may_read(access: Access, sweep: Sweep) -> bool:
    """Whether they may read the sweep.

    What a visitor made from someone else's sweep is theirs only while that one is published.
    """
    if access.is_owner or sweep.published:
        return True
    if sweep.owner != access.owner or sweep.source is None:
        return sweep.owner == access.owner
    source = _stored(sweep.source)
    return bool(source and source.published and set(sweep.trace_names) <= set(source.trace_names))


def readable(access: Access, sweep_id: str) -> Sweep:
    sweep = _stored(sweep_id)
    if sweep is None or not may_read(access, sweep):
        raise InputError("That sweep cannot be shown: it is private, or it was deleted.")
    return sweep


def may_steer(sweep: Sweep) -> bool:
    """Whether they may cancel or resume it."""
    return current_access().is_owner or is_own(sweep)


def is_own(sweep: Sweep) -> bool:
    return sweep.owner == current_access().owner


def visible_sweeps() -> list[Sweep]:
    """Their own and the published ones, newest first. Visitors' are not listed for the owner."""
    access = current_access()
    sweeps = _listed(_moment(), access.owner)
    # A runner can die without a write, so only a fresh look tells whether it is still running.
    if any(sweep.status == Status.RUNNING for sweep in sweeps):
        sweeps = stored_sweeps.list_sweeps(store(), access.owner)
    return [sweep for sweep in sweeps if may_read(access, sweep)]


def listed_sweeps() -> list[Sweep]:
    """The sweeps that a picker offers: of all that sliders and searches made, only the newest."""
    sweeps = visible_sweeps()
    newest = next((sweep for sweep in sweeps if sweep.purpose is Purpose.SLIDERS), None)
    return [sweep for sweep in sweeps if sweep is newest or sweep.published or not sweep.is_trial]


def get_sweep(sweep_id: str) -> Sweep:
    sweep = readable(current_access(), sweep_id)
    st.session_state.setdefault(SWEEPS_READ, set()).add(sweep.id)
    return sweep


def check_again() -> None:
    """Raise unless all that the page has read may still be read. Fragments call it to redraw."""
    for sweep_id in list(st.session_state.get(SWEEPS_READ, ())):
        get_sweep(sweep_id)


def sweep_of(plan: Plan) -> Sweep | None:
    """A stored sweep of exactly this plan."""
    access = current_access()
    alike = _by_digest(_moment(), plan.digest, access.owner)
    return next((get_sweep(sweep.id) for sweep in alike if may_read(access, sweep)), None)


def start(
    plan: Plan,
    source: Sweep | None,
    *,
    name: str = "",
    purpose: Purpose = Purpose.USER,
    api_key: str | None = None,
    job_order: JobOrder | None = None,
    searched_with: SearchSettings | None = None,
) -> Sweep:
    """Store the plan and run it in the background. `source` is the sweep that it was made from.

    With `searched_with`, the plan is the first step of a search on `source`.
    """
    check_launch(store(), plan)
    started = launch.begin(
        store(),
        plan,
        name=name,
        owner=current_access().owner,
        source=_followed(source) if source else None,
        purpose=purpose,
        advises_on=source.id if source and searched_with else None,
        searched_with=searched_with or DEFAULT_SEARCH,
    )
    started.job_order = job_order
    launch.start(started, api_key)
    return started.sweep


def _followed(source: Sweep) -> str | None:
    """The id of the sweep whose access a sweep that is made from `source` must follow."""
    return source.source if is_own(get_sweep(source.id)) else source.id


def replan(sweep: Sweep, changes: Mapping[str, Any] | None = None) -> Plan:
    """The plan of a sweep that they may see, with `changes` to its spec. It loads no code."""
    return launch.replan(store(), get_sweep(sweep.id), changes)


def resume(
    sweep: Sweep, changes: Mapping[str, Any] | None = None, api_key: str | None = None
) -> None:
    start_in(sweep, replan(sweep, changes), api_key)


def start_in(
    sweep: Sweep,
    plan: Plan,
    api_key: str | None = None,
    job_order: JobOrder | None = None,
    *,
    continues: bool = False,
) -> Sweep:
    """Run the plan under that sweep's id, in place of what it held.

    `continues` is for the later steps of a search, which count as one launch with its first.
    """
    if not may_steer(get_sweep(sweep.id)):
        require_owner("resume this sweep")
    check_launch(store(), plan, counts=not continues)
    resumed = launch.resume(store(), sweep, plan)
    resumed.job_order = job_order
    launch.start(resumed, api_key)
    return resumed.sweep


def cancel(sweep: Sweep) -> None:
    if not may_steer(sweep):
        require_owner("cancel this sweep")
    runner.cancel(store(), sweep.id)


def stop_background_work(sweep: Sweep) -> JobOrder | None:
    """Stop a sweep that is only running budgets in advance. Returns its order, to go on with."""
    job = launch.running(sweep.id)
    if not (job and job.runner.is_ahead and may_steer(sweep)):
        return None
    job.runner.interrupt()
    job.thread.join()
    order = job.runner.job_order
    return order and JobOrder(order.spec, order.budget, launch.nobody_waits)


def note_reading(sweep: Sweep, reading: Reading) -> None:
    """Keep what went wrong in reading a sweep's logs, to show whenever they are opened."""
    stored_sweeps.note_reading(store(), get_sweep(sweep.id).id, reading.errors, reading.warnings)


def finished_count(sweep: Sweep) -> int:
    return len(_run_ids(_moment(), get_sweep(sweep.id).id))


def version_of(*sweeps: Sweep) -> tuple[Any, ...]:
    """A cache key that changes with the sweeps' runs. It raises unless they may be read."""
    stored = [get_sweep(sweep.id) for sweep in sweeps]
    runs = (hash(frozenset(_run_ids(_moment(), sweep.id).items())) for sweep in stored)
    return (str(store().path), *((sweep.id, sweep.digest) for sweep in sweeps), *runs)


def results_of(sweep: Sweep, price: str | None = None) -> Results:
    """The sweep's priced results. Sessions share them, so they must not be changed."""
    sweep = get_sweep(sweep.id)
    results = _results(sweep, version_of(sweep), price)
    return results if results.sweep == sweep else replace(results, sweep=sweep)


def bill_of(sweep: Sweep, price: str | None = None) -> Bill | None:
    """The bill of the logs that a sweep replayed, or None for another kind of sweep."""
    sweep = get_sweep(sweep.id)
    return _bill(sweep, (str(store().path), sweep.id, sweep.digest), price)


def advice_of(
    results: Results, floors: Sequence[Floor] = (), monthly: int = DEFAULT_MONTHLY
) -> AdviceReport | None:
    """The recommendation from a sweep's runs and its search's. None until a strategy has run."""
    sweep, search = get_sweep(results.sweep.id), search_of(results, floors)
    version = (
        str(store().path),
        sweep.id,
        # The sweep may have stored more runs since `results` was read.
        hash(tuple(run.id for run in results.runs)),
        results.price,
        search and (search.id, search.digest),
    )
    found = _recommendation(results, search, tuple(floors), (*version, repr(floors)))
    if not (found and found.has_alternatives):
        return None
    is_pending = sweep.status == Status.RUNNING and (search is None or lacks_candidates(results))
    bill = bill_of(sweep, results.price)
    return AdviceReport(
        results, found, bill, monthly=monthly, provisional=is_pending, searched=search is not None
    )


def search_of(results: Results, floors: Sequence[Floor]) -> Sweep | None:
    """The finished search on a sweep: their own, or else that of the sweep's owner.

    A published sweep thus gives a visitor the owner's answer.
    """
    owners = (current_access().owner, get_sweep(results.sweep.id).owner)
    searches = (finished_search(_listed(_moment(), own), results, floors, own) for own in owners)
    return next(filter(None, searches), None)


def reuse_search(results: Results, floors: Sequence[Floor], digest: str) -> bool:
    """Whether the sweep has a finished search. It is given one that they ran on the same logs."""
    if search_of(results, floors):
        return True
    sweep = results.sweep
    for alike in _by_digest(_moment(), digest, current_access().owner):
        if is_own(alike) and alike.source == _followed(sweep):
            launch.copy_search(store(), alike, sweep.id, search_settings(results, floors))
            return True
    return False


def search_runs(working: Sweep, advised: Results) -> list[Run]:
    """The runs of a search's step, priced like those of the sweep that it is for."""
    sweeps = [get_sweep(working.id)]
    return load_runs(
        store(), sweeps, advised.price, earlier=advised.runs, priced_like=advised.sweep
    )


def runs_of(sweeps: Sequence[Sweep], series: Sequence[str], price: str | None) -> list[Run]:
    return _runs(sweeps, version_of(*sweeps), tuple(series), price)


def turns_of(runs: Sequence[Run]) -> pd.DataFrame:
    return load_turns(store(), _checked(runs))


def deltas_of(results: Results, runs: Sequence[Run]) -> pd.DataFrame:
    """`turn_deltas` for some runs of one configuration."""
    matched = with_baseline(runs, results.runs)
    keys = (version_of(results.sweep), *((run.id, base.id) for run, base in matched))
    return _deltas(matched, keys, results.price)


def run_of(sweep: Sweep, key: str) -> RunResult:
    """One whole run, with its transcript. It must belong to the sweep."""
    if key not in _run_ids(_moment(), get_sweep(sweep.id).id):
        raise InputError("That run is not part of this sweep.")
    return stored_runs.load_run(store(), key)


def baseline_of(sweep: Sweep) -> list[Trace]:
    """An evaluation's baseline runs, as logs. A visitor's replay would outlive its withdrawal."""
    require_owner("replay an evaluation")
    return _baseline(sweep, version_of(sweep))


def _checked(runs: Sequence[Run]) -> Sequence[Run]:
    """The runs, after checking that each is still in a sweep that the page may read."""
    check_again()
    known = [_run_ids(_moment(), sweep_id) for sweep_id in st.session_state.get(SWEEPS_READ, ())]
    if not all(any(ids.get(run.key) == run.id for ids in known) for run in runs):
        raise InputError("These runs are no longer stored. Reload the page.")
    return runs


def _moment() -> tuple[Any, ...]:
    """A cache key that changes with every write to the results file."""
    return (str(store().path), *store().stamp())


def _stored(sweep_id: str) -> Sweep | None:
    sweep = _with_id(_moment(), sweep_id)
    is_running = sweep and sweep.status == Status.RUNNING and not launch.running(sweep_id)
    return stored_sweeps.sweep_with_id(store(), sweep_id) if is_running else sweep


@st.cache_resource(max_entries=256, show_spinner=False)
def _with_id(moment: tuple[Any, ...], sweep_id: str) -> Sweep | None:
    return stored_sweeps.sweep_with_id(store(), sweep_id)


@st.cache_resource(max_entries=256, show_spinner=False)
def _run_ids(moment: tuple[Any, ...], sweep_id: str) -> dict[str, int]:
    return stored_runs.run_ids(store(), sweep_id)


@st.cache_resource(max_entries=8, show_spinner=False)
def _listed(moment: tuple[Any, ...], owner: str) -> list[Sweep]:
    return stored_sweeps.list_sweeps(store(), owner)


@st.cache_resource(max_entries=256, show_spinner=False)
def _by_digest(moment: tuple[Any, ...], digest: str, owner: str) -> list[Sweep]:
    return stored_sweeps.find_by_digest(store(), digest, owner)


@st.cache_resource(max_entries=64, show_spinner=False)
def _results(_sweep: Sweep, version: tuple[Any, ...], price: str | None) -> Results:
    if not (job := launch.running(_sweep.id)):
        return load_results(store(), _sweep, price)
    earlier = _growing.setdefault(job, {})
    results = load_results(store(), _sweep, price, earlier.get(price, ()))
    earlier[price] = results.runs
    return results


@st.cache_resource(max_entries=32, show_spinner=False)
def _recommendation(
    _results: Results, _search: Sweep | None, _floors: tuple[Floor, ...], version: tuple[Any, ...]
) -> Recommendation | None:
    return recommend(candidate_runs(store(), _results, _search), _floors)


@st.cache_resource(max_entries=4, show_spinner=False)
def _bill(_sweep: Sweep, version: tuple[Any, ...], price: str | None) -> Bill | None:
    return stored_bill(store(), _sweep, price)


@st.cache_resource(max_entries=4, show_spinner=False)
def _baseline(_sweep: Sweep, version: tuple[Any, ...]) -> list[Trace]:
    return baseline_traces(store(), _sweep)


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
