"""From a stored sweep and a floor to advice.

`advise` keeps no state, so a caller that cannot wait may raise from `fetch`, and ask again later.
"""

from collections.abc import Iterable
from dataclasses import replace

from ctxsweep.analysis.advice.cases import Fetch, split_cases
from ctxsweep.analysis.advice.confirm import Confirmation
from ctxsweep.analysis.advice.fixes import is_free
from ctxsweep.analysis.advice.growth import BudgetRange, baseline_runs
from ctxsweep.analysis.advice.outcome import Advice, Verdict
from ctxsweep.analysis.advice.search import Goal, Search
from ctxsweep.analysis.evaluation import never_cut
from ctxsweep.analysis.floor import default_floors, floors_for, floors_in_words
from ctxsweep.analysis.results import Results
from ctxsweep.analysis.summary import Row, longest, notes_of, of_series, summarise
from ctxsweep.runs.fingerprint import code_versions
from ctxsweep.runs.measures.measure import (
    COST,
    COST_WITH_REREADS,
    INPUT_TOKENS,
    REREADS,
)
from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.strategies.spec import BASELINE
from ctxsweep.sweeps.store.sweeps import Status, Sweep


def working_name(sweep: Sweep) -> str:
    """The name of the one sweep that all the steps of a search run in."""
    return f"advice on {sweep.id}"


def working_sweep(sweeps: Iterable[Sweep], advised: Sweep, owner: str) -> Sweep | None:
    """Every search on a sweep runs in the same one, so asking again adds none to the list."""
    own = (s for s in sweeps if s.advises_on == advised.id and s.owner == owner)
    return next(
        (s for s in own if s.status != Status.RUNNING and not s.imported and not s.published), None
    )


def advise(
    results: Results,
    budgets: BudgetRange,
    floor: float | None,
    fetch: Fetch | None,
    max_rereads: float | None = None,
) -> Advice:
    """Without `fetch`, and always on a live sweep, it weighs the stored runs and runs nothing.

    With neither floor, it takes the default ones.
    """
    sweep = results.sweep
    fetch = None if sweep.kind.spends else fetch
    baseline = longest(baseline_runs(results.runs))
    goal, notes = _goal(
        results, summarise(baseline)[0], floor, max_rereads, measures_anew=bool(fetch)
    )
    searched, held_out = split_cases(sweep, baseline, hold_out=fetch is not None)
    barred = {row.series for row in results.rows if not row.sound}
    barred |= {series for series in sweep.series if never_cut(of_series(results.runs, series))}
    search = Search(goal, searched, barred)
    search.add(results.runs)
    if fetch:
        notes += _search(search, results, fetch, budgets, baseline[0].memory)
    else:
        notes += _stored_only(search, sweep)
    advice = Advice(Verdict.NOTHING_MEETS_FLOOR, goal, searched, held_out, search.rows, notes=notes)
    Confirmation(advice, search, results, fetch).decide()
    if sweep.kind.compares_with_baseline:
        chosen = advice.choice and advice.choice.series
        heeded = [r for r in results.rows if r.spec.is_baseline or r.series in {chosen, *barred}]
        advice.notes += notes_of(heeded)
    advice.tried = [
        replace(r, sound=False) if r.series in search.barred else r for r in advice.tried
    ]
    return advice


def _goal(
    results: Results,
    baseline: Row,
    floor: float | None,
    max_rereads: float | None,
    *,
    measures_anew: bool,
) -> tuple[Goal, list[str]]:
    kind, notes = results.sweep.kind, []
    has_rereads = kind.reports(REREADS) and (measures_anew or baseline[REREADS] is not None)
    floors = floors_for(kind, floor, max_rereads)
    if max_rereads is not None and not has_rereads:
        raise InputError("re-reads were not measured in this sweep: replay its logs again")
    usual = default_floors(baseline, with_rereads=has_rereads)
    if not floors:
        floors = usual
        notes.append(f"No floor was given, so it is {floors_in_words(usual)}.")
    elif floor is None:
        # The frontier needs a share to be drawn on, so a limit on re-reads alone has a floor of 0.
        floors = (replace(usual[0], bound=0), *floors)
    if baseline[floors[0].measure] is None:
        raise InputError(f"no floor can be checked, since {floors[0].measure.why_none}")
    if any(run[COST] is None for run in results.runs):
        notes.append("No price is known for this model, so cost is in input tokens.")
        return Goal(floors, INPUT_TOKENS), notes
    return Goal(floors, COST_WITH_REREADS if has_rereads else COST), notes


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
        earlier = replace(
            search,
            goal=Goal(
                search.goal.floors[:1], INPUT_TOKENS if search.goal.cost is INPUT_TOKENS else COST
            ),
        )
        promising, search.runs = earlier.shortlist(), {}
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
    paid = f"New {sweep.evidence} runs would spend money, so this weighs the stored runs only."
    notes = [paid] if sweep.kind.spends else []
    if missing := [series for series in sweep.series if series not in search.runs]:
        notes.append(f"Left out, since their runs are unfinished: {', '.join(missing)}.")
    return notes
