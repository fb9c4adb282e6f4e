"""The search for the cheapest configurations that meet the floors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from ctxsweep.analysis.advice.cases import Cases, Fetch, Step
from ctxsweep.analysis.advice.growth import BudgetRange, ladder, round_budget
from ctxsweep.analysis.floor import Floor
from ctxsweep.analysis.summary import Row, Run, summarise
from ctxsweep.runs.measures.measure import COST, COST_WITH_REREADS, INPUT_TOKENS, Measure
from ctxsweep.runs.records import series_name
from ctxsweep.runtime.strategies.base import Capped
from ctxsweep.runtime.strategies.builtin.offload import Offload
from ctxsweep.runtime.strategies.registry import builtin_strategies
from ctxsweep.runtime.strategies.spec import Spec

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
