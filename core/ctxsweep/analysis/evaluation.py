"""An evaluation's rows compared with the baseline, with notes on what they cannot show."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from ctxsweep.analysis.intervals import Estimate, count_for
from ctxsweep.analysis.paired import differences, paired_difference
from ctxsweep.analysis.summary import Row, Run, by_case, is_unattached, measured, of_series
from ctxsweep.runs.evaluation import HOW_TO_ATTACH
from ctxsweep.runs.measures.measure import (
    COST,
    CUT_TURNS,
    INPUT_TOKENS,
    MANAGED_TURNS,
    PEAK,
    PROVIDER_EDITS,
    QUALITY,
    REPEATED_CALLS,
    SCORE,
    TURNS,
    WITHOUT_USAGE,
    Measure,
    Unit,
)
from ctxsweep.runtime.wording import listed

MARGIN = 0.1
"""The smallest loss of quality that an evaluation should have enough tasks to detect."""


def compared_in(row: Row) -> list[Measure]:
    scores = [m for m in row.figures if m.key.startswith(SCORE) and m.title]
    return [QUALITY, *scores, COST, INPUT_TOKENS, TURNS, REPEATED_CALLS]


@cache
def difference_in(measure: Measure) -> Measure:
    unit = Unit.NUMBER if measure is TURNS else measure.unit
    return Measure(f"{measure.key}_difference", unit=unit, better=measure.better, interval=True)


def against_baseline(rows: list[Row], runs: Sequence[Run]) -> list[Row]:
    """Add their paired differences and notes to evaluated rows. Others stay as they are."""
    if not (rows and rows[0].kind.compares_with_baseline):
        return rows
    runs = measured(runs)
    baseline = [run for run in runs if run.spec.is_baseline]
    strategies = {r.series: of_series(runs, r.series) for r in rows if not r.spec.is_baseline}
    shared_notes = list(_on_strategies(strategies, baseline))
    compared = []
    for row in rows:
        own = of_series(runs, row.series)
        notes = [*_on_figures(own), *_on_provider(row, own)]
        if row.spec.is_baseline:
            notes += _on_baseline(own)
        else:
            found = {
                difference_in(measure): paired_difference(own, baseline, measure)
                for measure in compared_in(row)
            }
            figures = {**row.figures, **{measure: its.mean for measure, its in found.items()}}
            row = replace(row, figures=figures, intervals={**row.intervals, **found})
            notes += [note for about, note in shared_notes if row.series in about]
        compared.append(replace(row, notes=(*row.notes, *notes)))
    return compared


def never_cut(runs: Sequence[Run]) -> bool:
    """Whether a strategy's evaluated runs differed from the baseline's only by chance."""
    return bool(runs) and all(run[CUT_TURNS] == 0 and not run.spec.is_baseline for run in runs)


def cuts_nothing(runs: Sequence[Run], baseline: Sequence[Run]) -> bool:
    """Whether a strategy's prompts were the baseline's, in any kind of run.

    Equal input tokens alone do not show that, since a model may report the same usage every time.
    """
    if any(run[CUT_TURNS] is not None for run in runs):
        return never_cut(runs)
    return not runs[0].spec.is_baseline and all(
        sum(run[measure] or 0 for run in runs) == sum(run[measure] or 0 for run in baseline)
        for measure in (INPUT_TOKENS, PEAK)
    )


def could_hide_a_loss(difference: Estimate) -> bool:
    """Whether a difference in quality is not clear, and could still be a loss of `MARGIN`."""
    return not difference.is_clear and (difference.low is None or difference.low < -MARGIN)


def _on_figures(runs: Sequence[Run]) -> Iterator[str]:
    if any(run[WITHOUT_USAGE] for run in runs):
        yield "A model reported no usage, so the tokens of its calls are estimated from the text."
    if any(run[COST] is None for run in runs):
        yield (
            "No price is known for the model, so spending was limited in tokens instead of "
            "dollars. Pass --price to see costs."
        )


def _on_provider(row: Row, runs: Sequence[Run]) -> Iterator[str]:
    if edits := sum(run[PROVIDER_EDITS] or 0 for run in runs):
        calls = sum(run[TURNS] or 0 for run in runs)
        yield (
            f"{row.series}: the provider itself cleared or compacted the history on {edits:,.0f} "
            f"of {calls:,.0f} calls, so the model saw less than the views that are shown."
        )


def _on_baseline(runs: Sequence[Run]) -> Iterator[str]:
    best: dict[str | None, float] = {}
    for run in runs:
        best[run.trace] = max(best.get(run.trace, 0.0), run.quality or 0.0)
    failed = sum(not score for score in best.values())
    if failed and failed == len(best):
        yield (
            "Even the baseline, which keeps everything, fails every task, so these tasks cannot "
            "show what a strategy loses. Fix the agent or the check first."
        )
    elif failed:
        yield (
            f"Even the baseline, which keeps everything, fails {failed} of {len(best)} tasks. "
            "Those tasks cannot show what a strategy loses."
        )


_BySeries = dict[str, list[Run]]


def _on_strategies(left: _BySeries, baseline: Sequence[Run]) -> Iterator[tuple[_BySeries, str]]:
    """Each note with the strategies that it is about, so that it is given once for all of them."""
    unseen, left = _split(left, lambda runs: not any(run[TURNS] for run in runs))
    unattached, left = _split(left, is_unattached)
    uncut, left = _split(left, never_cut)
    edited, uncut = _split(uncut, lambda runs: any(run[PROVIDER_EDITS] for run in runs))
    if unseen:
        why = "No call to a LangChain model was seen, so the strategy had no effect"
        yield unseen, f"{why} ({listed(unseen)})."
    if unattached:
        why = "The strategy was never attached to the agent, so its runs show nothing"
        yield unattached, f"{why} ({listed(unattached)}). To attach it, {HOW_TO_ATTACH}."
    if edited:
        advice = "To measure the strategy, turn that editing off or use a smaller budget."
        yield edited, f"Under {listed(edited)}, only the provider cut the history. {advice}"
    if uncut:
        managed = [run for runs in uncut.values() for run in runs if run[MANAGED_TURNS]]
        longest = max(run.history_tokens for run in managed)
        advice = f"The longest had {longest:,} tokens. Use longer tasks or a smaller budget."
        why = "because no history reached the budget"
        yield uncut, f"{listed(uncut)} never cut anything, {why}. {advice}"
    yield from _on_rare_cuts(left)
    yield from _on_too_few_tasks(left, baseline)


def _on_rare_cuts(strategies: _BySeries) -> Iterator[tuple[_BySeries, str]]:
    by_counts: dict[tuple[int, int], _BySeries] = defaultdict(dict)
    for series, runs in strategies.items():
        tasks, cut = {run.trace for run in runs}, {run.trace for run in runs if run[CUT_TURNS]}
        by_counts[len(cut), len(tasks)][series] = runs
    for (some, every), about in by_counts.items():
        if some < every:
            yield about, f"{listed(about)} cut the history in only {some} of {every} tasks."


def _on_too_few_tasks(
    strategies: _BySeries, baseline: Sequence[Run]
) -> Iterator[tuple[_BySeries, str]]:
    about, have, need = {}, 0, 0
    for series, runs in strategies.items():
        difference = paired_difference(runs, baseline, QUALITY)
        if difference.count and could_hide_a_loss(difference):
            about[series], have = runs, max(have, difference.count)
            need = max(need, count_for(MARGIN, by_case(differences(runs, baseline, QUALITY))))
    if about:
        doubt = f"There are too few tasks ({have}) to rule out a loss of quality with"
        remedy = f"It would take about {need:,} tasks to detect a difference of {MARGIN:g}."
        yield about, f"{doubt} {listed(about)}. {remedy}"


def _split(
    strategies: _BySeries, test: Callable[[Sequence[Run]], bool]
) -> tuple[_BySeries, _BySeries]:
    passing = {series: runs for series, runs in strategies.items() if test(runs)}
    return passing, {series: runs for series, runs in strategies.items() if series not in passing}
