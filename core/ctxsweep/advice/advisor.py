"""From a stored sweep and a floor to advice.

`advise` keeps no state, so a caller that cannot wait may raise from `fetch`, and ask again later.
"""

from dataclasses import replace

from ctxsweep.advice.advice import Advice, Verdict
from ctxsweep.advice.cases import Fetch, split_cases
from ctxsweep.advice.confirm import Confirmation
from ctxsweep.advice.fixes import is_free
from ctxsweep.advice.growth import BudgetRange, baseline_runs
from ctxsweep.advice.search import Goal, Search
from ctxsweep.errors import InputError
from ctxsweep.measures.floor import Floor
from ctxsweep.measures.measure import COST, INPUT_TOKENS
from ctxsweep.measures.summary import longest, summarise
from ctxsweep.runs.fingerprint import code_versions
from ctxsweep.store.sweeps import Status, Sweep
from ctxsweep.strategies.spec import BASELINE
from ctxsweep.sweep.results import Results

_WORKING = "advice on "


def working_name(sweep: Sweep) -> str:
    """The name of the one sweep that all the steps of a search run in."""
    return _WORKING + sweep.id


def advised_id(sweep: Sweep) -> str | None:
    """For a sweep that a search ran in, the id of the one that it advised on."""
    return sweep.name.removeprefix(_WORKING) if sweep.name.startswith(_WORKING) else None


def advise(results: Results, budgets: BudgetRange, floor: float, fetch: Fetch | None) -> Advice:
    """Without `fetch`, and always on a live sweep, it weighs the stored runs and runs nothing."""
    sweep = results.sweep
    fetch = None if sweep.kind.spends else fetch
    baseline = longest(baseline_runs(results.runs))
    priced = all(run[COST] is not None for run in results.runs)
    goal = Goal(Floor(sweep.kind.main, floor), COST if priced else INPUT_TOKENS)
    if summarise(baseline)[0][goal.measure] is None:
        raise InputError(f"no floor can be checked, since {goal.measure.why_none}")
    searched, held_out = split_cases(sweep, baseline, hold_out=fetch is not None)
    search = Search(goal, searched, {row.series for row in results.rows if not row.sound})
    search.add(results.runs)
    notes = [] if priced else ["No price is known for this model, so cost is in input tokens."]
    if fetch:
        notes += _search(search, results, fetch, budgets, baseline[0].memory)
    else:
        notes += _stored_only(search, sweep)
    advice = Advice(Verdict.NOTHING_MEETS_FLOOR, goal, searched, held_out, search.rows, notes=notes)
    Confirmation(advice, search, results, fetch).decide()
    advice.tried = [
        replace(r, sound=False) if r.series in search.barred else r for r in advice.tried
    ]
    return advice


def _search(
    search: Search, results: Results, fetch: Fetch, budgets: BudgetRange, memory: str | None
) -> list[str]:
    unsafe = {row.series for row in results.rows if not is_free(row.spec)}
    search.runs = {series: own for series, own in search.runs.items() if series not in unsafe}
    if (
        results.sweep.status != Status.DONE
        or results.sweep.conditions.get("code") != code_versions()
    ):
        # Runs that are few, or by other code, only say which configurations to measure again.
        promising, search.runs = search.shortlist(), {}
        for kind in dict.fromkeys(row.memory for row in promising):
            specs = [row.spec for row in promising if row.memory == kind]
            search.run(fetch, "Measuring the sweep's best again", specs, kind)
    search.run(fetch, "Measuring the baseline", [BASELINE], memory)
    search.climb(fetch, budgets, memory)
    notes = [f"Further budgets were tried with the memory {memory} only."] if memory else []
    if unsafe:
        notes.append(
            "Left out, since the search runs no code of yours and no embeddings, which might "
            f"spend money: {', '.join(sorted(unsafe))}."
        )
    return notes


def _stored_only(search: Search, sweep: Sweep) -> list[str]:
    notes = []
    if sweep.kind.spends:
        notes.append("New live runs would spend money, so this weighs the stored runs only.")
    if missing := [series for series in sweep.series if series not in search.runs]:
        notes.append(f"Left out, since their runs are unfinished: {', '.join(missing)}.")
    return notes
