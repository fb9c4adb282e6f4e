"""What an agent costs today, and what another configuration would save from that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from ctxsweep.analysis.bill.bill import Basis
from ctxsweep.analysis.intervals import Estimate, ratio_estimate
from ctxsweep.analysis.paired import pairs
from ctxsweep.analysis.summary import Row, Run, by_case
from ctxsweep.runs.measures.measure import (
    COST,
    COST_WITH_REREADS,
    INPUT_TOKENS,
    MANAGED_TODAY,
    PRICE_FACTOR,
    RECORDED_SHARE,
    SHIPPED_COST,
    SIDE_COST,
    TODAY_COST,
    Measure,
)

TODAY = "today"
"""The name of today's line on a chart, and of its row in a table."""
COSTS = (SHIPPED_COST, COST_WITH_REREADS, COST)
"""The measures of cost, from the closest to an invoice to the furthest."""
_VISIBLE_SHARE = 0.01
_MODEL_ERROR = 0.1
"""A bill this far under the modelled baseline shows cuts that the log itself does not record."""


@dataclass(frozen=True)
class Today:
    """What the agent pays now. Without logs, that is what the baseline costs."""

    baseline: Sequence[Run]
    """The baseline's measured runs, which carry the figures of the logs themselves."""
    cost: Measure
    """What costs are compared in: dollars, or input tokens where no price is known."""

    @property
    def mean(self) -> float:
        return fmean(map(self._paid, self.baseline))

    @property
    def basis(self) -> Basis:
        shares = {run[RECORDED_SHARE] or float(run.kind.spends) for run in self.baseline}
        return Basis.RECORDED if shares == {1} else Basis.MIXED if any(shares) else Basis.ESTIMATED

    @property
    def manages_history(self) -> bool:
        """Whether the agent already cuts or summarises its history."""
        if any(run[MANAGED_TODAY] for run in self.baseline):
            return True
        whole = fmean(_on_the_invoice(run, run, COST) for run in self.baseline)
        return self.cost is not INPUT_TOKENS and self.mean < (1 - _MODEL_ERROR) * whole

    def cost_of(self, runs: Sequence[Run]) -> float:
        """A configuration's mean cost on today's terms: at the logs' rates, with side calls."""
        return fmean(_on_the_invoice(run, base, self.cost) for run, base in self._pairs(runs))

    def saving_of(self, runs: Sequence[Run]) -> Estimate:
        """The share of today's cost that one configuration's runs save, with its interval."""
        return self._share([(run, base, self._paid(base)) for run, base in self._pairs(runs)])

    def saving_from_baseline(self, runs: Sequence[Run]) -> Estimate:
        """Like `saving_of`, from the modelled baseline. An error of the model cancels out in it."""
        matched = self._pairs(runs)
        return self._share(
            [(r, base, _on_the_invoice(base, base, self.cost)) for r, base in matched]
        )

    def caching_share(self, runs: Sequence[Run]) -> float:
        """The part of a saving that comes from the middleware's turning caching on.

        For an agent that manages nothing, it is what caching saves with no strategy at all.
        """
        if self.cost is not SHIPPED_COST or not self.mean:
            return 0.0
        cached = runs if self.manages_history else self.baseline
        without_caching = replace(self, cost=COST_WITH_REREADS).cost_of(cached)
        return (without_caching - self.cost_of(cached)) / self.mean

    def _pairs(self, runs: Sequence[Run]) -> list[tuple[Run, Run]]:
        return pairs(runs, self.baseline)

    def _paid(self, base: Run) -> float:
        if self.cost is INPUT_TOKENS:
            return base[INPUT_TOKENS] or 0
        return base[TODAY_COST] or base[COST] or 0

    def _share(self, cases: list[tuple[Run, Run, float]]) -> Estimate:
        saved = [(run, old - _on_the_invoice(run, base, self.cost)) for run, base, old in cases]
        return ratio_estimate(by_case(saved), by_case((run, old) for run, _, old in cases))


def _on_the_invoice(run: Run, base: Run, cost: Measure) -> float:
    """A run's cost at the log's own rates, with the side calls that no strategy would manage."""
    if cost is INPUT_TOKENS:
        return run[cost] or 0
    return (run[cost] or 0) * (base[PRICE_FACTOR] or 1) + (base[SIDE_COST] or 0)


def today_row(rows: Sequence[Row]) -> Row | None:
    """Today as a row with only its cost. None where it does not differ from the baseline's."""
    baseline = next((row for row in rows if row[TODAY_COST] is not None), None)
    if baseline is None:
        return None
    paid = baseline[TODAY_COST] or 0
    modelled = (cost for measure in COSTS if (cost := baseline[measure]) is not None)
    if all(abs(cost - paid) <= _VISIBLE_SHARE * paid for cost in modelled):
        return None
    figures = {measure: paid for measure in COSTS if baseline[measure] is not None}
    return replace(
        baseline, strategy=TODAY, series=TODAY, figures=figures, intervals={}, not_measured=()
    )


def with_today(rows: Sequence[Row]) -> list[Row]:
    """The rows of a table, led by today's where it differs from the baseline's."""
    today = today_row(rows)
    return [today, *rows] if today else list(rows)
