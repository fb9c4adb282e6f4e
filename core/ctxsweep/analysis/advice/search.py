"""The search for candidates: which strategies and budgets to run, so that `recommend` can choose.

It compares strategies on a few cases, starting from a likely budget, and then runs only the best
on all cases. It runs nothing itself: the caller runs each `step`, and gives the runs to `take`.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from statistics import median_high
from typing import Any

from ctxsweep.analysis.advice.cases import HELD_OUT_SEEDS, SEARCH_SEEDS, search_cells
from ctxsweep.analysis.advice.fixes import is_free
from ctxsweep.analysis.advice.growth import BudgetRange, baseline_runs
from ctxsweep.analysis.advice.recommendation import (
    TIE_SHARE,
    Candidate,
    Recommendation,
    candidates,
    eligible,
    gaps,
    recommend,
)
from ctxsweep.analysis.floor import Floor
from ctxsweep.analysis.results import Results
from ctxsweep.analysis.summary import Run, longest
from ctxsweep.runs.fingerprint import code_versions
from ctxsweep.runs.measures.measure import COST, REREADS, SHIPPED_COST, UNCACHED
from ctxsweep.runs.records import Cell, series_name
from ctxsweep.runtime.budgets import STOPS
from ctxsweep.runtime.strategies.spec import BASELINE, Spec
from ctxsweep.sweeps.store.sweeps import Sweep

STRATEGIES = ("workset", "batched", "masking", "ledger", "summary")
"""Those that cut rarely, and so keep the cache. The first gives the provisional answer."""
SLIDING_STRATEGIES = ("trimming", "retrieval")
"""These change the prompt's start on every turn, so on logs they can only win without a cache."""
MOST_FINALISTS = 4
_LIKELY_SHARE = 0.4
"""Of a typical history's final size: the budget to start from."""
_NEAR_SHARE = 0.25
"""A strategy that lacks more than this share of the leader's saving gets no smaller budget."""
_CHANCE_REREADS, _CHANCE_SHARE = 0.3, 0.01
"""How far a few cases may differ from all of them: as a share of the re-reads, and in a share."""


@dataclass(frozen=True)
class Step:
    """Runs that the search needs: these strategies and the baseline, on these cases."""

    title: str
    specs: tuple[Spec, ...]
    cells: frozenset[Cell]
    memories: tuple[str, ...] = ()

    def changes(self, sweep: Sweep) -> dict[str, Any]:
        """The changes to a sweep's spec that give the plan for these runs."""
        strategies = {"strategies": list(map(str, self.specs))}
        if traces := [t for t in sweep.kind.traces if Cell(trace=t.digest) in self.cells]:
            return strategies | {"traces": traces}
        seeds = {cell.seed or 0 for cell in self.cells}
        lengths = sorted({cell.length or 0 for cell in self.cells})
        cases = {"first_seed": min(seeds), "seeds": len(seeds), "lengths": lengths}
        return strategies | cases | {"memory": self.memories}


def can_search(results: Results) -> bool:
    """A search needs a finished run of the baseline, and never spends money."""
    return not results.sweep.kind.spends and bool(baseline_runs(results.runs))


def starting_runs(results: Results) -> list[Run]:
    """The runs that a search builds on.

    On logs they are the baseline's alone, so that every sweep of the same logs gets the same
    search. Runs by other code only say which configurations to measure again.
    """
    if results.sweep.kind.traces and _is_current(results.sweep):
        return [run for run in results.runs if run.spec.is_baseline]
    return results.runs


def is_left_to_search(spec: Spec, sweep: Sweep) -> bool:
    """Whether the configuration is only a candidate if the search itself tried it."""
    return bool(sweep.kind.traces) and spec in _within_reach()


class Search:
    """One search on a stored sweep. It is over when `step` is None."""

    def __init__(
        self, results: Results, budgets: BudgetRange, floors: Sequence[Floor] = ()
    ) -> None:
        self.results, self.floors = results, tuple(floors)
        self._budgets, self._baseline = budgets, longest(baseline_runs(results.runs))
        usable = starting_runs(results) if _is_current(results.sweep) else []
        self._runs = {(run.series, run.cell): run for run in usable}
        self._taken: dict[str, Run] = {}
        self._share_done, self._runs_to_come = 0.0, 0
        self.recommendation: Recommendation | None = recommend(self.runs, self.floors)
        """From the runs so far. It is provisional until the search is over."""
        self._steps = self._all_steps()
        self.step: Step | None = next(self._steps, None)

    @property
    def runs(self) -> list[Run]:
        return list(self._runs.values())

    @property
    def taken(self) -> list[Run]:
        """The runs of its steps so far, without the others that it started from."""
        return list(self._taken.values())

    @property
    def all_taken(self) -> Step:
        """The smallest step that would cover all of `taken`."""
        specs = dict.fromkeys(run.spec for run in self.taken)
        memories = dict.fromkeys(run.memory for run in self.taken if run.memory)
        return Step("", tuple(specs), frozenset(run.cell for run in self.taken), tuple(memories))

    def take(self, runs: Sequence[Run]) -> None:
        """Add the runs of the finished `step`, and go on to the next."""
        self._share_done = self.progress(1.0)
        self._taken |= {run.key: run for run in runs}
        self._runs |= {(run.series, run.cell): run for run in runs}
        self.recommendation = recommend(self.runs, self.floors)
        self.step = next(self._steps, None)

    def progress(self, share_of_step: float = 0.0) -> float:
        """About how much of the whole search is done, from 0 to 1. It never goes back."""
        if self.step is None:
            return 1.0
        size = len(self.step.cells) * max(len(self.step.specs), 1)
        weight = (1 - self._share_done) * size / (size + self._runs_to_come)
        return self._share_done + weight * share_of_step

    def _all_steps(self) -> Iterator[Step]:
        kind, first = self.results.sweep.kind, self._baseline[0]
        if kind.traces:
            every = set(kind.cells())
            self._runs_to_come = 6 * len(every)
            yield from self._unless_run("Replaying the baseline", [], every)
            self._baseline = baseline_runs(self.runs) or self._baseline
            few = search_cells(self._baseline)
        else:
            count = max(len(kind.seeds), SEARCH_SEEDS + HELD_OUT_SEEDS)
            seeds = range(kind.seeds.start, kind.seeds.start + count)
            lengths = [length for length in kind.lengths if length <= (first.length or 0)]
            every = {Cell(length, seed) for length, seed in product(lengths, seeds)}
            few = {Cell(first.length, seed) for seed in seeds[:SEARCH_SEEDS]}
        self._runs_to_come = 6 * len(few) + 2 * len(every)
        yield from self._compare(few)
        self._runs_to_come = len(every)
        yield from self._confirm(few, every)

    def _compare(self, few: set[Cell]) -> Iterator[Step]:
        """Try each strategy at a likely budget, and move its budget while it might yet win."""
        likely = _LIKELY_SHARE * median_high(run.history_tokens for run in self._baseline)
        start = min(self._ladder, key=lambda budget: abs(math.log(budget / max(likely, 1))))
        first, *specs = (_at(name, start) for name in self._strategies)
        yield from self._unless_run(f"Trying {first}", [first], few)
        if stored := recommend(starting_runs(self.results)):
            best = sorted(filter(_is_searchable, stored.finalists), key=lambda c: bool(c.failure))
            own, memories = self._grid_of(best[:MOST_FINALISTS])
            yield from self._unless_run("Measuring the sweep's best", own, few, memories)
        asked = {first}
        while specs:
            asked.update(specs)
            yield from self._unless_run("Trying other strategies and budgets", specs, few)
            specs = [spec for spec in self._moves(self._ranked(few)) if spec not in asked]

    def _moves(self, ranked: list[Candidate]) -> Iterator[Spec]:
        """For each strategy that might still win, the budgets next to its best one so far."""
        leader = next(iter(eligible(ranked)), None)
        bar, memory = leader.cost if leader else math.inf, self._baseline[0].memory
        by_spec = {c.row.spec: c for c in ranked if c.row.memory == memory}
        whole = by_spec[BASELINE].cost if BASELINE in by_spec else math.inf
        near = bar + _NEAR_SHARE * max(whole - bar, 0)
        for name in self._strategies:
            tried = {n: by_spec[_at(name, n)] for n in self._ladder if _at(name, n) in by_spec}
            if not tried:
                continue
            budget = min(tried, key=lambda n: self._merit(tried[n]))
            best, place = tried[budget], self._ladder.index(budget)
            holds = self._holds(best)
            # A larger budget forgets less, and may also cost less by emptying the cache less often.
            may_gain = best is leader or bar >= whole or (not holds and best.cost < bar)
            if may_gain or not best.row.sound:
                yield from (_at(name, n) for n in self._ladder[place + 1 : place + 2])
            # One that has needed no re-read yet may go far down, however dear it is here.
            if (best.cost <= near or best.row[REREADS] == 0) and self._may_shrink(best):
                yield from (_at(name, n) for n in self._ladder[:place][-1:])

    def _may_shrink(self, candidate: Candidate) -> bool:
        """Whether a smaller budget might hold the floors. It always means more re-reads."""
        row = candidate.row
        if not row.kind.traces:
            return row.sound  # A simulated model reads a smaller prompt better.
        limits = [_moved(f, -1) for f in self._applied_floors if f.measure is REREADS]
        return self._holds(candidate) and not any(gaps(row, limits))

    def _confirm(self, few: set[Cell], every: set[Cell]) -> Iterator[Step]:
        """Run a safe candidate on all cases, and then each that might be clearly cheaper."""
        ranked, memory = self._ranked(few), self._baseline[0].memory
        ranked = [c for c in ranked if not (c.is_baseline and c.row.memory == memory)]
        ranked = list(filter(_is_searchable, ranked))
        waiting = [c for c in ranked if c.cuts and self._holds(c, leeway=1)]
        safe = [c for c in waiting if self._holds(c, leeway=-1)]
        # If nothing may hold the floors, the nearest is run, to say how near it comes.
        upcoming = safe or waiting or sorted(ranked, key=self._merit)
        finalists: list[Candidate] = []
        while upcoming and len(finalists) < MOST_FINALISTS:
            finalists.append(latest := upcoming[0])
            # Each step names the earlier finalists too, so that the last one holds them all.
            specs, memories = self._grid_of(finalists)
            yield Step(f"Checking {latest.row.series}", specs, frozenset(every), memories)
            results = self.recommendation.finalists if self.recommendation else []
            waiting = [c for c in waiting if c is not latest]
            if any(
                c.failure and c.row.sound and c.row.series == latest.row.series for c in results
            ):
                # The few cases flattered this budget, and so probably every smaller one.
                missed_at = latest.row.max_tokens or 0
                waiting = [c for c in waiting if (c.row.max_tokens or math.inf) > missed_at]
            bar = min(map(_share_of_baseline, eligible(results)), default=math.inf)
            upcoming = [c for c in waiting if _share_of_baseline(c) < (1 - TIE_SHARE) * bar]

    def _unless_run(
        self, title: str, specs: Sequence[Spec], cells: set[Cell], memories: tuple[str, ...] = ()
    ) -> Iterator[Step]:
        """The step that makes these runs, unless all of them are there already."""
        memories = memories or self._grid_of([])[1]

        def is_missing(spec: Spec) -> bool:
            names = (series_name(str(spec), memory) for memory in memories or [None])
            return any(key not in self._runs for key in product(names, cells))

        missing = tuple(filter(is_missing, specs))
        if missing or is_missing(BASELINE):
            yield Step(title, missing, frozenset(cells), memories)

    def _grid_of(self, some: Sequence[Candidate]) -> tuple[tuple[Spec, ...], tuple[str, ...]]:
        """The strategies and the memories that a step needs to run these candidates."""
        memories = [self._baseline[0].memory, *(candidate.row.memory for candidate in some)]
        specs = (candidate.row.spec for candidate in some)
        return tuple(dict.fromkeys(specs)), tuple(dict.fromkeys(filter(None, memories)))

    def _ranked(self, cells: set[Cell]) -> list[Candidate]:
        found = self.recommendation
        return candidates(self.runs, cells, found.floors, found.cost) if found else []

    @property
    def _applied_floors(self) -> tuple[Floor, ...]:
        return self.recommendation.floors if self.recommendation else ()

    def _holds(self, candidate: Candidate, leeway: int = 0) -> bool:
        """Whether it holds the floors, loosened (1) or tightened (-1) by what chance may do."""
        floors = [_moved(floor, leeway) for floor in self._applied_floors]
        return candidate.row.sound and not any(gaps(candidate.row, floors))

    def _merit(self, candidate: Candidate) -> tuple[float, ...]:
        """A sort key: the cheapest that holds, or else the nearest with the largest budget."""
        row = candidate.row
        last = candidate.cost if self._holds(candidate) else -(row.max_tokens or 0)
        return not row.sound, *(gaps(row, self._applied_floors) if row.sound else ()), last

    @cached_property
    def _ladder(self) -> list[int]:
        """The slider's stops that can cut, up to one doubling past where quality falls."""
        budgets = self._budgets
        below = min(budgets.peak_tokens, 2 * budgets.largest)
        return [stop for stop in STOPS if budgets.smallest <= stop < below] or [budgets.smallest]

    @cached_property
    def _strategies(self) -> tuple[str, ...]:
        costs = (
            (run[SHIPPED_COST] or run[COST] or 0, run[UNCACHED] or 0) for run in self._baseline
        )
        is_cached = any(cached < uncached / 2 for cached, uncached in costs)
        is_replay = bool(self.results.sweep.kind.traces)
        return STRATEGIES if is_replay and is_cached else (*STRATEGIES, *SLIDING_STRATEGIES)


def _share_of_baseline(candidate: Candidate) -> float:
    """Its cost in a form that can be compared between a few cases and all of them."""
    return candidate.cost / (candidate.today.cost_of(candidate.today.baseline) or 1)


def _moved(floor: Floor, leeway: int) -> Floor:
    if floor.measure is REREADS:
        return Floor(REREADS, floor.bound * (1 + leeway * _CHANCE_REREADS))
    return Floor(floor.measure, min(floor.bound - leeway * _CHANCE_SHARE, 1))


@cache
def _at(strategy: str, budget: int) -> Spec:
    return Spec(strategy).varied(max_tokens=budget)


@cache
def _within_reach() -> frozenset[Spec]:
    return frozenset(_at(*each) for each in product((*STRATEGIES, *SLIDING_STRATEGIES), STOPS))


def _is_current(sweep: Sweep) -> bool:
    return sweep.conditions.get("code") == code_versions()


def _is_searchable(candidate: Candidate) -> bool:
    """Whether a search may run it. Users' code and embeddings might spend money."""
    return is_free(candidate.row.spec)
