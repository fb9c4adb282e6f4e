"""What a search and its check have found."""

import math
from dataclasses import dataclass, field
from enum import StrEnum

from ctxsweep.analysis.advice.cases import Cases
from ctxsweep.analysis.advice.search import SHORTLIST, Goal
from ctxsweep.analysis.intervals import Estimate
from ctxsweep.analysis.summary import Row, Run
from ctxsweep.runs.measures.measure import COST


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
