"""Differences between two configurations, pair by pair: the same seed, trace or task."""

from collections.abc import Iterable, Sequence

from ctxsweep.analysis.intervals import Estimate
from ctxsweep.analysis.summary import Run, estimate_over, measured
from ctxsweep.runs.measures.measure import Measure


def pairs(runs: Iterable[Run], others: Iterable[Run]) -> list[tuple[Run, Run]]:
    by_cell = {other.cell: other for other in measured(others)}
    return [(run, by_cell[run.cell]) for run in measured(runs) if run.cell in by_cell]


def paired_difference(runs: Iterable[Run], others: Iterable[Run], measure: Measure) -> Estimate:
    """The mean of `runs` minus `others`. Give it one length at a time, as lengths share seeds."""
    return estimate_over(differences(runs, others, measure), measure, paired=True)


def differences(
    runs: Iterable[Run], others: Iterable[Run], measure: Measure
) -> list[tuple[Run, float]]:
    figures = ((run, run[measure], other[measure]) for run, other in pairs(runs, others))
    return [(run, own - its) for run, own, its in figures if own is not None and its is not None]


def with_baseline(runs: Sequence[Run], among: Iterable[Run]) -> list[tuple[Run, Run]]:
    """Runs of one configuration, each with the baseline's on its cell."""
    return pairs(runs, baseline_for(runs[0], among)) if runs else []


def baseline_for(run: Run, runs: Iterable[Run]) -> list[Run]:
    """The baseline's runs with the same memory as `run`."""
    return [r for r in runs if r.spec.is_baseline and r.memory == run.memory]


def verdict(difference: Estimate, better: str, worse: str) -> str:
    """A difference in words. `better` is the word for one that is clearly above zero."""
    if difference.low is None or difference.mean is None:
        return "too few runs to tell"
    if not difference.is_clear:
        return "no clear winner"
    return better if difference.mean > 0 else worse
