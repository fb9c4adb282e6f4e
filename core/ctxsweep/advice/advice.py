"""What advice consists of."""

import math
from dataclasses import dataclass, field
from enum import StrEnum

from ctxsweep.advice.cases import Cases
from ctxsweep.advice.search import Goal
from ctxsweep.measures.intervals import Estimate
from ctxsweep.measures.summary import Row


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
    def frontier(self) -> list[Row]:
        """The sound configurations that no cheaper one scores as well as."""
        frontier, best = [], -math.inf
        for row in self.tried:
            if row.sound and (score := row[self.goal.measure]) is not None and score > best:
                frontier.append(row)
                best = score
        return frontier
