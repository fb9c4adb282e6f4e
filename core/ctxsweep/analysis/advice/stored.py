"""A search's runs in the store: running them, and finding them again for every later reader."""

from collections.abc import Callable, Iterable, Sequence

from ctxsweep.analysis.advice.growth import BudgetRange, baseline_runs, budget_range
from ctxsweep.analysis.advice.search import Search
from ctxsweep.analysis.bill.stored import stored_traces
from ctxsweep.analysis.results import Results, load_runs, load_turns
from ctxsweep.analysis.summary import Run, longest
from ctxsweep.runs.kinds import kind_of
from ctxsweep.runtime.errors import InputError
from ctxsweep.sweeps import launch
from ctxsweep.sweeps.plan import make_plan
from ctxsweep.sweeps.runner import Progress
from ctxsweep.sweeps.store.database import Store
from ctxsweep.sweeps.store.sweeps import OWNER, Purpose, Status, Sweep, list_sweeps


def search_name(sweep: Sweep) -> str:
    """The name of the one sweep that all the steps of a search run in."""
    return f"advice on {sweep.id}"


def search_sweep(sweeps: Iterable[Sweep], advised: Sweep, owner: str) -> Sweep | None:
    """The sweep that the owner's searches on `advised` run in, so that asking again adds none."""
    own = (s for s in sweeps if s.advises_on == advised.id and s.owner == owner)
    return next(
        (s for s in own if s.status != Status.RUNNING and not s.imported and not s.published), None
    )


def latest_search(sweeps: Sequence[Sweep], advised: Sweep, owner: str) -> Sweep | None:
    """The search to advise from: the owner's own, or else the one that came with an import."""
    imported = (s for s in sweeps if s.advises_on == advised.id and s.owner == owner and s.imported)
    return search_sweep(sweeps, advised, owner) or next(imported, None)


def candidate_runs(store: Store, results: Results, search: Sweep | None) -> list[Run]:
    """What to give `recommend`: a sweep's runs, and those of the finalists of its search."""
    sweep = results.sweep
    if search is None or search.status != Status.DONE:
        return results.runs
    found = load_runs(store, [search], results.price, earlier=results.runs, priced_like=sweep)
    if search.conditions.get("code") != sweep.conditions.get("code"):
        return found  # Runs by different code cannot be compared.
    return list({(run.series, run.cell): run for run in [*results.runs, *found]}.values())


def stored_candidates(store: Store, results: Results) -> list[Run]:
    """`candidate_runs` with the search that the sweep's own owner ran."""
    sweep = results.sweep
    return candidate_runs(store, results, latest_search(list_sweeps(store), sweep, sweep.owner))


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
    working = search_sweep(list_sweeps(store), sweep, OWNER)
    traces = stored_traces(store, [ref.digest for ref in sweep.kind.traces], sweep.trace_names)

    def report(progress: Progress) -> None:
        fresh = progress.total - progress.reused
        on_progress(search.progress((progress.finished - progress.reused) / max(fresh, 1)))

    while step := search.step:
        spec = sweep.spec.from_values(dict(sweep.spec) | step.changes(sweep), f"sweep {sweep.id}")
        own = [traces[ref.digest] for ref in kind_of(spec).traces]
        plan = make_plan(spec, own, trusted=sweep.local)
        if working:
            runner = launch.resume(store, working, plan)
        else:
            name, purpose = search_name(sweep), Purpose.SEARCH
            runner = launch.begin(store, plan, name=name, purpose=purpose, advises_on=sweep.id)
        working = runner.run(workers=workers, on_progress=report)
        if working.status != Status.DONE:
            raise InputError(f"the search was {working.status}; ask again, and its runs are reused")
        search.take(load_runs(store, [working], price, earlier=search.runs, priced_like=sweep))
        on_progress(search.progress())
