"""The search for cheap configurations that meet a floor: its cases, its steps and its advice."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import product
from typing import Any

from ctxsweep.advice.growth import BudgetRange, ladder, round_budget
from ctxsweep.measures.floor import Floor
from ctxsweep.measures.intervals import Estimate
from ctxsweep.measures.measure import COST, COST_WITH_REREADS, INPUT_TOKENS, Measure
from ctxsweep.measures.summary import Row, Run, summarise
from ctxsweep.records import Cell, series_name
from ctxsweep.store.sweeps import Sweep
from ctxsweep.strategies.base import Capped
from ctxsweep.strategies.builtin.offload import Offload
from ctxsweep.strategies.registry import builtin_strategies
from ctxsweep.strategies.spec import Spec

SEARCH_SEEDS, CONFIRM_SEEDS, MOST_TRACES = 5, 20, 20


@dataclass(frozen=True)
class Cases:
    """Seeds at some lengths, traces by digest, or tasks by digest with their repeats as seeds."""

    lengths: tuple[int, ...] = ()
    seeds: range = range(0)
    traces: tuple[str, ...] = ()
    tasks: tuple[str, ...] = ()

    @property
    def cells(self) -> set[Cell]:
        seeded = {Cell(length, seed) for length, seed in product(self.lengths, self.seeds)}
        seeded |= {Cell(None, seed, task) for task, seed in product(self.tasks, self.seeds)}
        return seeded | {Cell(trace=trace) for trace in self.traces}

    @property
    def noun(self) -> str:
        return "task" if self.tasks else "trace" if self.traces else "seed"

    @property
    def words(self) -> str:
        count = len(self.tasks or self.traces or self.seeds)
        return f"{count} {self.noun}{'s' * (count != 1)}"

    def among(self, runs: Sequence[Run]) -> list[Run]:
        cells = self.cells
        return [run for run in runs if run.cell in cells]


@dataclass(frozen=True)
class Step:
    """Runs that the advice needs: these strategies and the baseline, on these cases."""

    title: str
    specs: tuple[Spec, ...]
    memory: str | None
    cases: Cases

    def changes(self, sweep: Sweep) -> dict[str, Any]:
        """The spec of a sweep that makes them, given the sweep that is advised on."""
        cases, spec = self.cases, dict(sweep.spec) | {"strategies": list(map(str, self.specs))}
        if cases.traces:
            traces = [trace for trace in sweep.spec.traces if trace.digest in cases.traces]
            return spec | {"traces": traces}
        seeds = {"first_seed": cases.seeds.start, "seeds": len(cases.seeds)}
        return spec | seeds | {"lengths": cases.lengths, "memory": self.memory or ()}


Fetch = Callable[[Step], list[Run]]
"""Runs a step, offline, and returns its priced runs."""


def all_cases(sweep: Sweep, length: int | None) -> Cases:
    if agent := sweep.spec.agent:
        return Cases(seeds=range(agent.repeats), tasks=tuple(sweep.trace_names))
    if length is None:
        return Cases(traces=tuple(sweep.trace_names))
    return Cases((length,), range(sweep.spec.first_seed, sweep.spec.first_seed + sweep.spec.seeds))


def split_cases(sweep: Sweep, baseline: Sequence[Run], *, hold_out: bool) -> tuple[Cases, Cases]:
    """For the search and for confirming, from the baseline's runs at one length."""
    if not sweep.kind.on_traces:
        cases = all_cases(sweep, baseline[0].length)
        if not hold_out:
            return cases, Cases()
        unseen = range(cases.seeds.stop, cases.seeds.stop + CONFIRM_SEEDS)
        return replace(cases, seeds=cases.seeds[:SEARCH_SEEDS]), replace(cases, seeds=unseen)
    # Every second trace by size, so that both halves hold long ones and short ones.
    ranked = sorted(baseline, key=lambda r: (not r.needs, -r.history_tokens, r.trace))
    digests = tuple(str(run.trace) for run in ranked)
    if not hold_out or sum(bool(run.needs) for run in ranked) < 2:
        return Cases(traces=digests), Cases()
    stride = 2 * -(-len(digests) // (2 * MOST_TRACES))
    return Cases(traces=digests[::stride]), Cases(traces=digests[1::stride])


SHORTLIST = 3
_NEAR = 1.25
"""Strategies within this factor of the cheapest climb on, to give it something to fall back on."""


@dataclass(frozen=True)
class Goal:
    floors: tuple[Floor, ...]
    cost: Measure
    """With re-reads where they were measured; in tokens where no price is known."""

    @property
    def floor(self) -> Floor:
        """The one that the frontier is drawn on."""
        return self.floors[0]

    @property
    def measure(self) -> Measure:
        return self.floor.measure

    def bound_on(self, measure: Measure) -> float | None:
        return next((floor.bound for floor in self.floors if floor.measure is measure), None)

    def shortfall(self, row: Row) -> str:
        return next(filter(None, (floor.shortfall(row) for floor in self.floors)), "")

    def met_by(self, row: Row) -> bool:
        return not self.shortfall(row)

    def cost_of(self, figures: Row | Run) -> float:
        """With nothing measured, it is dearer than any other."""
        return math.inf if (cost := figures[self.cost]) is None else cost


@dataclass
class Search:
    goal: Goal
    cases: Cases
    barred: set[str]
    """Configurations that may not be recommended, whatever they score here."""
    runs: dict[str, list[Run]] = field(default_factory=dict)

    def add(self, runs: Sequence[Run]) -> None:
        """Only configurations that ran on all of the cases can be set against each other."""
        found: dict[str, list[Run]] = {}
        for run in self.cases.among(runs):
            found.setdefault(run.series, []).append(run)
        merged = self.runs | found
        most = max(map(len, merged.values()), default=0)
        self.runs = {series: own for series, own in merged.items() if len(own) == most}

    @property
    def rows(self) -> list[Row]:
        """The cheapest first, and the baseline first among equals."""
        rows = summarise(run for own in self.runs.values() for run in own)
        rows = [row for row in rows if row[self.goal.cost] is not None]
        return sorted(rows, key=lambda row: (self.goal.cost_of(row), not row.spec.is_baseline))

    def shortlist(self) -> list[Row]:
        """The cheapest that meet the floor. Nothing that costs more than a baseline that does."""
        rows, listed = self.rows, list[Row]()
        # One that never cut anything here is the baseline under another name.
        uncut = {(row.memory, row[INPUT_TOKENS]) for row in rows if row.spec.is_baseline}
        for row in rows:
            if row.series in self.barred or not self.goal.met_by(row):
                continue
            if row.spec.is_baseline:
                return [*listed[:SHORTLIST], row]
            if (row.memory, row[INPUT_TOKENS]) not in uncut:
                listed.append(row)
        return listed[:SHORTLIST]

    def run(self, fetch: Fetch, title: str, specs: Sequence[Spec], memory: str | None) -> None:
        wanted = [spec for spec in specs if series_name(str(spec), memory) not in self.runs]
        if wanted:
            self.add(fetch(Step(title, tuple(wanted), memory, self.cases)))

    def climb(self, fetch: Fetch, budgets: BudgetRange, memory: str | None) -> None:
        """Try each capped strategy at doubling budgets, until it costs too much to be listed."""
        climbing = [name for name, kind in builtin_strategies().items() if issubclass(kind, Capped)]
        steps = ladder(budgets.floor, budgets.peak_tokens)
        for budget in steps:
            specs = {name: Spec(name).varied(max_tokens=budget) for name in climbing}
            # Past the knee a view is read worse, so one step there is only a last resort.
            if budget > budgets.ceiling * (1 if self.shortlist() else 2):
                break
            self.run(fetch, f"Trying {budget:,} tokens", list(specs.values()), memory)
            climbing = [n for n in climbing if self._may_climb(series_name(str(specs[n]), memory))]
        for best in self.shortlist()[:1]:
            between = round_budget((best.max_tokens or 0) * 0.75)
            plain = Spec(best.strategy)
            if best.spec == plain.varied(max_tokens=best.max_tokens) and between >= budgets.floor:
                title = f"Trying {between:,} tokens"
                self.run(fetch, title, [plain.varied(max_tokens=between)], best.memory)
        for best in self.shortlist()[:1]:
            # It has no budget of its own, and pays only where single results are very large.
            if best.max_tokens and len(best.spec.parts) == 1:
                chain = Spec(f"{Offload.name}+{best.spec}").varied()
                self.run(fetch, f"Trying {chain}", [chain], best.memory)

    def _may_climb(self, series: str) -> bool:
        """It takes a larger budget to cost more, but for the re-reads, which it may save.

        A faulty run's cost says nothing either way.
        """
        listed, cost = self.shortlist(), self.goal.cost_of
        row = next((row for row in self.rows if row.series == series), None)
        if not listed or row is None:
            return True
        bar = cost(listed[0]) * _NEAR
        if len(listed) >= SHORTLIST or listed[-1].spec.is_baseline:
            bar = min(bar, cost(listed[:SHORTLIST][-1]))
        least = row[COST] if self.goal.cost is COST_WITH_REREADS else cost(row)
        return (least or 0) < bar or not row.sound


class Verdict(StrEnum):
    USE = "use"
    KEEP_EVERYTHING = "keep_everything"
    NO_CLEAR_WINNER = "no_clear_winner"
    NOTHING_MEETS_FLOOR = "nothing_meets_floor"
    NOT_CONFIRMED = "not_confirmed"


@dataclass(frozen=True)
class Attempt:
    """A shortlisted configuration, checked."""

    row: Row
    """On the cases held out, where there are any."""
    failure: str
    """Why it was passed over; empty if it was not."""


@dataclass(frozen=True)
class Rival:
    row: Row
    difference: Estimate
    """The choice's cost minus the rival's, pair by pair."""


@dataclass(frozen=True)
class Overall:
    """The choice on all of the sweep's own data, as every other page shows it."""

    cases: Cases
    row: Row
    baseline: Rival | None
    worst: Run | None
    """The run on which it forgot most; None if it forgot nothing."""


@dataclass
class Advice:
    verdict: Verdict
    goal: Goal
    searched: Cases
    held_out: Cases
    tried: list[Row]
    """On the searched cases, the cheapest first."""
    attempts: list[Attempt] = field(default_factory=list)
    choice: Row | None = None
    """On the cases held out, where there are any; likewise `baseline` and `tie`."""
    overall: "Overall | None" = None
    baseline: Rival | None = None
    tie: Rival | None = None
    """One that meets the floor too, and whose cost cannot be told from the choice's."""
    pays_from_length: int | None = None
    """For traces, in tokens of history."""
    under_floor_at: list[int] = field(default_factory=list)
    """The shorter lengths at which the choice misses the floor."""
    notes: list[str] = field(default_factory=list)

    @property
    def confirmed(self) -> bool:
        return self.choice is not None and bool(self.held_out.cells)

    @property
    def shortlist(self) -> list[Row]:
        """What is worth evaluating: the choice, and the cheapest of other strategies that hold."""
        rows = [*filter(None, [self.choice]), *filter(self.goal.met_by, self.tried)]
        failed = {attempt.row.series for attempt in self.attempts if attempt.failure}
        first: dict[str, Row] = {}
        for row in rows:
            if not row.spec.is_baseline and row.series not in failed:
                first.setdefault(row.strategy, row)
        return list(first.values())[:SHORTLIST]

    @property
    def cheaper(self) -> list[Row]:
        """For each strategy, the best of what missed a floor for less, or only looked cheaper."""
        chosen = next(
            (r for r in self.tried if self.choice and r.series == self.choice.series), None
        )
        if chosen is None:
            return []
        costs = (self.goal.cost, COST)
        best: dict[str, Row] = {}
        for row in sorted(self.tried, key=lambda row: -(row[self.goal.measure] or 0)):
            looks_cheaper = any((row[cost] or 0) < (chosen[cost] or 0) for cost in costs)
            is_dearer = self.goal.cost_of(row) > self.goal.cost_of(chosen)
            if row.sound and looks_cheaper and (is_dearer or not self.goal.met_by(row)):
                best.setdefault(row.strategy, row)
        return list(best.values())[:SHORTLIST]

    @property
    def frontier(self) -> list[Row]:
        """The sound configurations that no cheaper one scores as well as."""
        frontier, best = [], -math.inf
        for row in self.tried:
            if row.sound and (score := row[self.goal.measure]) is not None and score > best:
                frontier.append(row)
                best = score
        return frontier
