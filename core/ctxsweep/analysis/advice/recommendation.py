"""`recommend`, the one function that picks a winner. Every command, page and report shows it."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

from ctxsweep.analysis.advice.cases import among, by_series, count_cases, search_cells
from ctxsweep.analysis.advice.growth import baseline_runs
from ctxsweep.analysis.advice.today import Today
from ctxsweep.analysis.evaluation import cuts_nothing
from ctxsweep.analysis.floor import (
    Floor,
    check_measured,
    default_floors,
    reachable_floors,
    shortfall,
)
from ctxsweep.analysis.intervals import Estimate
from ctxsweep.analysis.paired import baseline_for, paired_difference, with_baseline
from ctxsweep.analysis.summary import Row, Run, is_sound, longest, measured, of_series, summarise
from ctxsweep.runs.measures.measure import (
    COST,
    COST_WITH_REREADS,
    INPUT_TOKENS,
    QUALITY,
    REREADS,
    SHIPPED_COST,
    Measure,
)
from ctxsweep.runs.records import Cell

ENOUGH_CASES = 5
"""With fewer, a saving that is not clear says more about the data than about the strategy."""
TIE_SHARE = 0.02
"""Two costs tie if they are within this share, and their difference is not clear."""
_MOST_TO_EVALUATE = 3
NO_SAVING = Estimate(0.0, 0.0, 0.0, 0)


class Verdict(StrEnum):
    """What a recommendation advises. Scripts rely on these names."""

    USE = "use"
    KEEP_TODAY = "keep_today"
    KEEP_EVERYTHING = "keep_everything"
    NO_CLEAR_WINNER = "no_clear_winner"
    NOTHING_MEETS_FLOOR = "nothing_meets_floor"
    NOT_CONFIRMED = "not_confirmed"


@dataclass(frozen=True)
class Candidate:
    """One configuration, on the cases that it is compared on."""

    runs: list[Run]
    row: Row
    today: Today
    failure: str
    """Why it may not be recommended at any price. Empty if it may."""
    cuts: bool
    """False for a strategy that was the baseline under another name."""

    @property
    def is_baseline(self) -> bool:
        return self.row.spec.is_baseline

    @property
    def cost(self) -> float:
        """The mean per run. With nothing measured, it is dearer than any other."""
        return math.inf if (cost := self.row[self.today.cost]) is None else cost

    @cached_property
    def saving(self) -> Estimate:
        """The saving as a share of today's cost, with its interval."""
        if self.is_baseline and not self.today.manages_history:
            return NO_SAVING
        return self.today.saving_of(self.runs)

    @cached_property
    def quality_change(self) -> Estimate:
        """Its quality minus the baseline's, with its interval."""
        return paired_difference(self.runs, self.today.baseline, QUALITY)

    @property
    def caching_share(self) -> float:
        """The part of `saving` that comes from turning caching on."""
        return 0.0 if self.saving is NO_SAVING else self.today.caching_share(self.runs)


@dataclass(frozen=True)
class Recommendation:
    """What to use, and the comparison that led to it."""

    verdict: Verdict
    floors: tuple[Floor, ...]
    today: Today
    finalists: list[Candidate]
    """Those that ran on the most cases, with the baseline, the cheapest first."""
    tried: list[Candidate]
    """All that were tried, the cheapest first. After a search, on the search's cases alone."""
    held_out: list[Run]
    """The baseline's runs on the cases that a search does not use."""
    choice: Candidate | None = None
    """With `no_clear_winner`, the one that looks best."""
    tie: Candidate | None = None
    """Another that holds the floors, and whose cost cannot be told from the choice's."""
    pays_from: int | None = None
    """The length, or for logs the history's tokens, from which the choice beats the baseline."""
    confirmed: bool = False
    """Whether the choice holds the floors on the held-out cases alone, and saves there too."""

    @property
    def cost(self) -> Measure:
        """The measure that the candidates are ranked by."""
        return self.today.cost

    @property
    def saving(self) -> Estimate:
        return self.choice.saving if self.choice else NO_SAVING

    @property
    def has_alternatives(self) -> bool:
        """Whether anything but the baseline has run. If not, there is nothing to recommend yet."""
        return len(self.finalists) > 1

    @property
    def passed_over(self) -> list[Candidate]:
        """The finalists that cost less than the choice, but may not be recommended."""
        failed = [other for other in self.finalists if other.failure]
        if self.choice:
            return [other for other in failed if other.cost < self.choice.cost]
        return [
            other for other in failed if math.isfinite(other.cost) and (other.saving.mean or 0) > 0
        ]

    @property
    def shortlist(self) -> list[Candidate]:
        """What is worth evaluating: the choice, and the cheapest of other strategies that hold."""
        failed = {other.row.series for other in self.finalists if other.failure}
        first: dict[str, Candidate] = {}
        for other in [*filter(None, [self.choice]), *eligible(self.tried)]:
            if not other.is_baseline and other.row.series not in failed:
                first.setdefault(other.row.strategy, other)
        return list(first.values())[:_MOST_TO_EVALUATE]

    @property
    def frontier(self) -> list[Row]:
        """The sound configurations that do better on the first floor than every cheaper one."""
        frontier, best = [], -math.inf
        for row in (candidate.row for candidate in self.tried if candidate.row.sound):
            figure = row[self.floors[0].measure] if self.floors else None
            if figure is not None and (score := self.floors[0].measure.better * figure) > best:
                frontier.append(row)
                best = score
        return frontier

    @property
    def closest(self) -> Candidate | None:
        """The sound finalist that is nearest to the floors."""
        sound = [finalist for finalist in self.finalists if finalist.row.sound]
        return min(sound, key=lambda c: gaps(c.row, self.floors), default=None)


def recommend(runs: Sequence[Run], floors: Sequence[Floor] = ()) -> Recommendation | None:
    """The cheapest configuration that holds the floors, if it is clearly cheaper than today.

    With no `floors`, the default ones apply. It returns None until a baseline run has finished.
    """
    if not (baseline := longest(baseline_runs(runs))):
        return None
    baseline_row = summarise(baseline)[0]
    floors = tuple(floors) or reachable_floors(baseline_row)
    check_measured(floors, baseline_row)
    cells, searched = {run.cell for run in baseline}, search_cells(baseline)
    groups = list(by_series(among(runs, cells)).values())
    fullest = max((own for own in groups if not own[0].spec.is_baseline), key=len, default=baseline)
    compared = {run.cell for run in fullest}
    cost = ranking_cost(summarise(measured(run for own in groups for run in own)))
    finalists = candidates(runs, compared, floors, cost)
    tried = candidates(runs, searched & compared or compared, floors, cost)
    found = Recommendation(
        Verdict.NOTHING_MEETS_FLOOR,
        floors,
        Today(among(baseline, compared), cost),
        finalists,
        tried if len(tried) > len(finalists) else finalists,
        among(baseline, compared - searched),
    )
    found = _with_confirmation(_decided(found))
    return replace(found, pays_from=_pays_from(found.choice, runs)) if found.choice else found


def ranking_cost(rows: Sequence[Row]) -> Measure:
    """The truest cost that the rows have. Rows that are not sound are never ranked."""
    rows = [row for row in rows if row.sound] or rows
    if all(row[COST_WITH_REREADS] is not None for row in rows):
        turns_caching_on = any(row[SHIPPED_COST] != row[COST_WITH_REREADS] for row in rows)
        return SHIPPED_COST if turns_caching_on else COST_WITH_REREADS
    return COST if all(row[COST] is not None for row in rows) else INPUT_TOKENS


def candidates(
    runs: Sequence[Run], cells: set[Cell], floors: Sequence[Floor], cost: Measure
) -> list[Candidate]:
    """The configurations that ran on all of the cells, the cheapest first."""
    found, here = [], measured(among(runs, cells))
    for everywhere in by_series(runs).values():
        own = among(everywhere, cells)
        if len(own) < len(cells) or not (baseline := baseline_for(own[0], here)):
            continue
        # A fault on any case, or at any length, rules it out.
        row = replace(summarise(own)[0], sound=is_sound(everywhere))
        cuts = not cuts_nothing(own, baseline)
        failure = shortfall(row, floors) or ("" if cuts else "it never cut anything")
        found.append(Candidate(own, row, Today(baseline, cost), failure, cuts))
    return sorted(found, key=lambda candidate: (candidate.cost, not candidate.is_baseline))


def eligible(ranked: Sequence[Candidate]) -> list[Candidate]:
    """The candidates that hold the floors and cost no more than a baseline that holds them."""
    holding = [candidate for candidate in ranked if not candidate.failure]
    baselines = (place for place, candidate in enumerate(holding) if candidate.is_baseline)
    return holding[: next(baselines, len(holding)) + 1]


def _decided(found: Recommendation) -> Recommendation:
    holding, is_managed = eligible(found.finalists), found.today.manages_history
    if winners := [candidate for candidate in holding if _is_clear_win(candidate, found, holding)]:
        tied = [other for other in winners if _ties(other, winners[0])]
        choice = min(tied, key=lambda candidate: candidate.row[REREADS] or 0)
        tie = next((other for other in tied if other is not choice), None)
        verdict = Verdict.KEEP_EVERYTHING if choice.is_baseline else Verdict.USE
        return replace(found, verdict=verdict, choice=choice, tie=tie)
    best = holding[0] if holding else None
    baseline = next((candidate for candidate in holding if candidate.is_baseline), None)
    looks_cheaper = best is not None and (best.saving.mean or 0) > 0
    if is_managed and not (looks_cheaper and count_cases(found.today.baseline) < ENOUGH_CASES):
        return replace(found, verdict=Verdict.KEEP_TODAY)
    if best is None:
        held_in_search = any(not candidate.failure for candidate in found.tried)
        return replace(found, verdict=Verdict.NOT_CONFIRMED) if held_in_search else found
    if baseline and not looks_cheaper:
        return replace(found, verdict=Verdict.KEEP_EVERYTHING, choice=baseline)
    tie = None if baseline is best else baseline
    return replace(found, verdict=Verdict.NO_CLEAR_WINNER, choice=best, tie=tie)


def _is_clear_win(candidate: Candidate, found: Recommendation, holding: list[Candidate]) -> bool:
    today = candidate.today
    if all(floor.measure is REREADS for floor in found.floors) and not _can_forget(today.baseline):
        return False
    if not is_sound(today.baseline):
        # The baseline's runs were cut short, so it is no alternative and its cost says nothing.
        return True
    savings = [candidate.saving]
    if holding[-1].is_baseline and not today.manages_history:
        # Today is the baseline here, and an error in the model of it must not pass for a saving.
        savings.append(today.saving_from_baseline(candidate.runs))
    held_out = among(candidate.runs, {run.cell for run in found.held_out})
    is_dearer_there = bool(held_out) and (today.saving_of(held_out).mean or 0) < 0
    return all((saving.low or 0) > 0 for saving in savings) and not is_dearer_there


def _can_forget(baseline: Sequence[Run]) -> bool:
    """Whether the logs reuse anything earlier. If not, they cannot show what a strategy loses."""
    return any(run.needs or run.quotes for run in baseline)


def _ties(candidate: Candidate, cheapest: Candidate) -> bool:
    difference = paired_difference(candidate.runs, cheapest.runs, cheapest.today.cost)
    return candidate.cost <= (1 + TIE_SHARE) * cheapest.cost and not difference.is_clear


def _with_confirmation(found: Recommendation) -> Recommendation:
    choice = found.choice
    if choice is None or found.verdict is Verdict.NO_CLEAR_WINNER or not found.held_out:
        return found
    row = summarise(among(choice.runs, {run.cell for run in found.held_out}))[0]
    return replace(found, confirmed=not shortfall(row, found.floors))


def _pays_from(choice: Candidate, runs: Sequence[Run]) -> int | None:
    cost = choice.today.cost
    extra: dict[int, float] = defaultdict(float)
    for run, base in with_baseline(of_series(runs, choice.row.series), runs):
        size = base.history_tokens if base.length is None else base.length
        extra[size] += (run[cost] or 0) - (base[cost] or 0)
    unpaid = max((size for size, more in extra.items() if more >= 0), default=-1)
    # One size alone says nothing of where it starts to pay.
    return min((size for size in extra if size > unpaid), default=None) if len(extra) > 1 else None


def is_improvement(
    after: Sequence[Run], before: Sequence[Run], floors: Sequence[Floor] = ()
) -> bool:
    """Whether `recommend` would rank one configuration above another, on the same cases.

    Holding the floors comes first and cost second. Where both miss a floor, the change must come
    nearer to one without moving away from another.
    """
    new, old = summarise(after)[0], summarise(before)[0]
    if not (new.sound and old.sound):
        return new.sound
    floors = tuple(floors) or default_floors(new)
    new_gaps, old_gaps = gaps(new, floors), gaps(old, floors)
    if new_gaps != old_gaps:
        return all(now <= then for now, then in zip(new_gaps, old_gaps, strict=True))
    cost = ranking_cost([new, old])
    return (new[cost] or 0) < (old[cost] or 0)


def gaps(row: Row, floors: Sequence[Floor]) -> list[float]:
    """How far the row falls short of each floor."""
    return [floor.gap(row[floor.measure]) for floor in floors]
