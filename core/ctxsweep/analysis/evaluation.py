"""An evaluation's rows against their baseline, and the cases in which they show nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from ctxsweep.analysis.intervals import count_for
from ctxsweep.analysis.paired import differences, paired_difference
from ctxsweep.analysis.summary import Row, Run, by_case, is_unattached, measured, of_series
from ctxsweep.runs.evaluation import HOW_TO_ATTACH
from ctxsweep.runs.measures.measure import (
    COST,
    CUT_TURNS,
    INPUT_TOKENS,
    MANAGED_TURNS,
    QUALITY,
    REPEATED_CALLS,
    SCORE,
    TURNS,
    WITHOUT_USAGE,
    Measure,
    Unit,
)

MARGIN = 0.1
"""The difference in quality that there should be tasks enough to tell."""


def compared_in(row: Row) -> list[Measure]:
    scores = [m for m in row.figures if m.key.startswith(SCORE) and m.title]
    return [QUALITY, *scores, COST, INPUT_TOKENS, TURNS, REPEATED_CALLS]


@cache
def difference_in(measure: Measure) -> Measure:
    unit = Unit.NUMBER if measure is TURNS else measure.unit
    return Measure(f"{measure.key}_difference", unit=unit, better=measure.better, interval=True)


def against_baseline(rows: list[Row], runs: Sequence[Run]) -> list[Row]:
    """Evaluated rows gain their paired differences and notes. Others stay as they are."""
    if not (rows and rows[0].kind.compares_with_baseline):
        return rows
    runs = measured(runs)
    baseline = [run for run in runs if run.spec.is_baseline]
    compared = []
    for row in rows:
        own = of_series(runs, row.series)
        notes = [*_on_figures(own)]
        if row.spec.is_baseline:
            notes += _on_baseline(own)
        else:
            found = {
                difference_in(measure): paired_difference(own, baseline, measure)
                for measure in compared_in(row)
            }
            figures = {**row.figures, **{measure: its.mean for measure, its in found.items()}}
            row = replace(row, figures=figures, intervals={**row.intervals, **found})
            notes += _on_strategy(row, own, baseline)
        compared.append(replace(row, notes=(*row.notes, *notes)))
    return compared


def never_cut(runs: Sequence[Run]) -> bool:
    """Whether a strategy's evaluated runs were the baseline's in all but luck."""
    return bool(runs) and all(run[CUT_TURNS] == 0 and not run.spec.is_baseline for run in runs)


def _on_figures(runs: Sequence[Run]) -> Iterator[str]:
    if any(run[WITHOUT_USAGE] for run in runs):
        yield "A model reported no usage, so the tokens of those calls are counted estimates."
    if any(run[COST] is None for run in runs):
        yield "No price is known for the model, so its cap was in tokens. --price shows a cost."


def _on_baseline(runs: Sequence[Run]) -> Iterator[str]:
    best: dict[str | None, float] = {}
    for run in runs:
        best[run.trace] = max(best.get(run.trace, 0.0), run.quality or 0.0)
    failed = sum(not score for score in best.values())
    if failed and failed == len(best):
        yield (
            "The baseline fails every task too, with its whole history, so these tasks cannot "
            "show what a strategy loses. Mend the agent or the check first."
        )
    elif failed:
        yield (
            f"The baseline fails {failed} of {len(best)} tasks too, with its whole history. "
            "Those cannot show what a strategy loses."
        )


def _on_strategy(row: Row, runs: Sequence[Run], baseline: Sequence[Run]) -> Iterator[str]:
    if not any(run[TURNS] for run in runs):
        yield f"{row.series}: no call to a LangChain model was seen, so the strategy never acted."
        return
    if is_unattached(runs):
        yield f"{row.series} was never attached, so its runs show nothing: {HOW_TO_ATTACH}."
        return
    if never_cut(runs):
        longest = max(run.history_tokens for run in runs if run[MANAGED_TURNS])
        yield (
            f"{row.series} never cut: no history reached its budget (the longest had {longest:,} "
            "tokens), so its runs show nothing. Use longer tasks or a smaller budget."
        )
        return
    tasks, cut = {run.trace for run in runs}, {run.trace for run in runs if run[CUT_TURNS]}
    if len(cut) < len(tasks):
        yield f"{row.series} cut the history of only {len(cut)} of {len(tasks)} tasks."
    found = row.intervals[difference_in(QUALITY)]
    is_narrow = found.low is not None and found.low >= -MARGIN
    if found.count and not (found.is_clear or is_narrow):
        needed = count_for(MARGIN, by_case(differences(runs, baseline, QUALITY)))
        yield (
            f"{row.series}: too few tasks ({found.count}) to tell whether it loses quality. "
            f"About {needed:,} would show a difference of {MARGIN:g}."
        )
