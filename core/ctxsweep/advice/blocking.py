"""Advice for a caller that can wait: each step of the search is run there and then."""

from collections.abc import Callable
from dataclasses import replace

from ctxsweep.advice.advisor import advise, advised_id, working_name
from ctxsweep.advice.cases import Step
from ctxsweep.advice.growth import baseline_runs, budget_range
from ctxsweep.advice.report import AdviceReport
from ctxsweep.errors import InputError
from ctxsweep.measures.summary import Run, longest
from ctxsweep.store.database import Store
from ctxsweep.store.sweeps import Status, Sweep, sweep_with_id
from ctxsweep.sweep import launch
from ctxsweep.sweep.results import load_results, load_turns
from ctxsweep.sweep.runner import Progress


def report_on(
    store: Store,
    sweep: Sweep,
    floor: float | None,
    *,
    price: str | None = None,
    workers: int | None = None,
    on_step: Callable[[str], None] = lambda title: None,
    on_progress: Callable[[Progress], None] = lambda progress: None,
) -> AdviceReport:
    # After one search, `latest` is the sweep that it ran in.
    sweep = sweep_with_id(store, advised_id(sweep) or sweep.id) or sweep
    results = load_results(store, sweep, price)
    baseline = baseline_runs(results.runs)
    report = AdviceReport(results, budget_range(baseline, load_turns(store, longest(baseline))))
    if floor is None:
        return report
    working: Sweep | None = None

    def fetch(step: Step) -> list[Run]:
        nonlocal working
        plan = launch.replan(store, sweep, step.changes(sweep), trusted=sweep.local)
        on_step(step.title)
        if working:
            runner = launch.resume(store, working, plan)
        else:
            runner = launch.begin(store, plan, name=working_name(sweep))
        working = runner.run(workers=workers, on_progress=on_progress)
        if working.status != Status.DONE:
            raise InputError(f"the search was {working.status}; ask again, and its runs are reused")
        return load_results(store, working, results.price).runs

    return replace(report, advice=advise(results, report.budgets, floor, fetch))
