"""A search's runs in the store: running them, and finding them again for every later reader."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from ctxsweep.analysis.advice.growth import BudgetRange, baseline_runs, budget_range
from ctxsweep.analysis.advice.search import Search, is_left_to_search, starting_runs
from ctxsweep.analysis.bill.stored import stored_traces
from ctxsweep.analysis.floor import Floor, floors_for
from ctxsweep.analysis.results import Results, load_runs, load_turns
from ctxsweep.analysis.summary import Run, longest
from ctxsweep.runs.fingerprint import code_versions, digest_of
from ctxsweep.runs.kinds import kind_of
from ctxsweep.runs.measures.measure import REREADS
from ctxsweep.runs.spec import SweepSpec
from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.strategies.spec import Spec
from ctxsweep.sweeps import launch
from ctxsweep.sweeps.plan import make_plan
from ctxsweep.sweeps.runner import Progress
from ctxsweep.sweeps.store.database import Store
from ctxsweep.sweeps.store.sweeps import (
    OWNER,
    Purpose,
    SearchSettings,
    Status,
    Sweep,
    list_sweeps,
    put_finished_search,
)


def search_settings(results: Results, floors: Sequence[Floor]) -> SearchSettings:
    bounds = {floor.measure: floor.bound for floor in floors}
    price = None if results.price == results.sweep.spec.own_price else results.price
    return SearchSettings(bounds.get(results.sweep.kind.main), bounds.get(REREADS), price)


def search_digest(results: Results, floors: Sequence[Floor]) -> str:
    """A digest that is equal for searches that would take the same steps, on whichever sweep."""
    runs = sorted((run.key, run.trace_name or "") for run in starting_runs(results))
    prices = [results.price, results.sweep.spec.default_price]
    return digest_of([runs, [(f.measure.key, f.bound) for f in floors], prices, code_versions()])


def finished_searches(sweeps: Iterable[Sweep], advised: Sweep, owner: str) -> list[Sweep]:
    wanted = (advised.id, owner, Purpose.FINISHED_SEARCH)
    return [sweep for sweep in sweeps if (sweep.advises_on, sweep.owner, sweep.purpose) == wanted]


def finished_search(
    sweeps: Iterable[Sweep], results: Results, floors: Sequence[Floor], owner: str
) -> Sweep | None:
    """The search to advise from. One that had other thresholds or prices tried other things."""
    searches = finished_searches(sweeps, results.sweep, owner)
    return next((s for s in searches if s.searched_with == search_settings(results, floors)), None)


def working_sweep(sweeps: Iterable[Sweep], search: Search, owner: str) -> Sweep | None:
    """The sweep that the same search ran in before, so that asking again adds none."""
    wanted = (search.results.sweep.id, owner, search_settings(search.results, search.floors))
    own = (s for s in sweeps if (s.advises_on, s.owner, s.searched_with) == wanted)
    return next(
        (s for s in own if s.status != Status.RUNNING and not s.imported and not s.published), None
    )


def candidate_runs(store: Store, results: Results, search: Sweep | None) -> list[Run]:
    """What to give `recommend`: the runs of a finished search, and the sweep's own.

    Of the sweep's own, those that a search on the logs might have tried are left out. Otherwise
    the answer would depend on which curves a page or a command happened to draw.
    """
    sweep = results.sweep
    if search is None:
        return results.runs
    found = load_runs(store, [search], results.price, earlier=results.runs, priced_like=sweep)
    if search.conditions.get("code") != sweep.conditions.get("code"):
        return found  # Runs by different code cannot be compared.
    own = [run for run in results.runs if not is_left_to_search(run.spec, sweep)]
    return list({(run.series, run.cell): run for run in [*own, *found]}.values())


def lacks_candidates(results: Results) -> bool:
    """Whether any of the sweep's own runs that `candidate_runs` would take is still to come."""
    sweep, finished = results.sweep, Counter(run.series for run in results.runs)
    own = (series for series in sweep.series if not is_left_to_search(Spec(series), sweep))
    return any(finished[series] < len(sweep.kind.cells()) for series in own)


@dataclass(frozen=True)
class StoredCandidates:
    """All that `recommend` needs, as the sweep's owner last left it."""

    runs: list[Run]
    floors: Sequence[Floor]
    searched: bool


def stored_candidates(
    store: Store, results: Results, floors: Sequence[Floor] | None = None
) -> StoredCandidates:
    """With no `floors` at all, those of the latest search apply, so that its answer is repeated."""
    sweep, sweeps = results.sweep, list_sweeps(store)
    if floors is None:
        default = search_settings(results, ())
        asked = (search.searched_with for search in finished_searches(sweeps, sweep, sweep.owner))
        latest = next((settings for settings in asked if settings.price == default.price), default)
        floors = floors_for(sweep.kind, latest.min_quality, latest.max_rereads)
    search = finished_search(sweeps, results, floors, sweep.owner)
    return StoredCandidates(candidate_runs(store, results, search), floors, search is not None)


def stored_range(store: Store, results: Results) -> BudgetRange:
    if not (baseline := baseline_runs(results.runs)):
        raise InputError("there is nothing to advise from yet: no run of the baseline has finished")
    return budget_range(baseline, load_turns(store, longest(baseline)))


def run_search(
    store: Store,
    search: Search,
    workers: int | None = None,
    on_progress: Callable[[float], None] = lambda share: None,
) -> None:
    """Run a search to its end, in this thread. `on_progress` gets the share of it that is done."""
    sweep, price = search.results.sweep, search.results.price
    working = working_sweep(list_sweeps(store), search, OWNER)
    traces = stored_traces(store, [ref.digest for ref in sweep.kind.traces], sweep.trace_names)

    def report(progress: Progress) -> None:
        fresh = progress.total - progress.reused
        on_progress(search.progress((progress.finished - progress.reused) / max(fresh, 1)))

    while step := search.step:
        spec = _changed(sweep, step.changes(sweep))
        own = [traces[ref.digest] for ref in kind_of(spec).traces]
        plan = make_plan(spec, own, trusted=sweep.local)
        if working:
            runner = launch.resume(store, working, plan)
        else:
            settings = search_settings(search.results, search.floors)
            runner = launch.begin(store, plan, advises_on=sweep.id, searched_with=settings)
        working = runner.run(workers=workers, on_progress=report)
        if working.status != Status.DONE:
            raise InputError(f"the search was {working.status}; ask again, and its runs are reused")
        search.take(load_runs(store, [working], price, earlier=search.runs, priced_like=sweep))
        on_progress(search.progress())
    if working and search.taken:
        finish_search(store, search, working)


def finish_search(store: Store, search: Search, working: Sweep) -> None:
    """Make the sweep that ran the last step hold the runs of all the steps, for readers to use."""
    sweep, runs = search.results.sweep, search.taken
    finished = replace(
        working,
        spec=_changed(sweep, search.all_taken.changes(sweep)),
        series=list(dict.fromkeys(run.series for run in runs)),
        digest=search_digest(search.results, search.floors),
        created_at=datetime.now(UTC).replace(tzinfo=None),  # Asking again makes it the latest.
    )
    put_finished_search(store, finished, [run.key for run in runs])


def _changed(sweep: Sweep, changes: dict[str, object]) -> SweepSpec:
    return sweep.spec.from_values(dict(sweep.spec) | changes, f"sweep {sweep.id}")
