"""Sentences that say what a sweep's figures mean."""

from collections.abc import Sequence

from ctxsweep.analysis.paired import paired_difference, verdict, with_baseline
from ctxsweep.analysis.summary import Row, Run, faults_of, is_sound, longest, of_series, summarise
from ctxsweep.runs.measures.measure import (
    COST,
    COST_WITH_REREADS,
    INPUT_TOKENS,
    RECORDED_COST,
    RECORDED_TURNS,
    REREADS,
    TURNS,
    Measure,
)
from ctxsweep.runtime.records import Ending


def headline(runs: Sequence[Run], series: str, unit: str = "") -> str:
    """`series` against its baseline, at the longest length or over all traces. Plain text."""
    matched = with_baseline(longest(of_series(runs, series)), runs)
    if not matched:
        return f"{series} has no measured run to set against the baseline yet."
    own, base = [run for run, _ in matched], [run for _, run in matched]
    row, base_row = summarise(own)[0], summarise(base)[0]
    where, main = "" if row.length is None else f"At {row.length} {unit}, ", row.kind.main
    if row[main] is None or base_row[main] is None:
        why = f" (since {main.unmeasurable})" if main.unmeasurable else ""
        kept = f"has no measurable {main.title}{why}"
    elif main.per:
        kept = f"keeps {row[main]:.1%} of {row[main.per]:,} {main.per.key} in view"
    else:
        word = verdict(paired_difference(own, base, main), "clearly better", "clearly worse")
        kept = f"scores {row[main]:.2f} to the baseline's {base_row[main]:.2f} ({word})"
    if not is_sound(own):
        return f"{where}{series} {kept}, but its cost is no saving: {faults_of(row)}."
    if any(run.ending != Ending.DONE for run in base):
        return f"{where}{series} {kept}. For the baseline, {faults_of(base_row)}."
    tokens = _change(row, base_row, INPUT_TOKENS, "fewer", "more")
    cost = _change(row, base_row, COST, "less", "more")
    if cost is None:
        return f"{where}{series} {kept} and sends {tokens} tokens."
    sentence = f"{where}{series} {kept}, sends {tokens} tokens and costs {cost} with caching."
    if row[REREADS] and (looped := _change(row, base_row, COST_WITH_REREADS, "less", "more")):
        sentence += f" With its {row[REREADS]:.1f} re-reads per 100 turns, it costs {looped}."
    return sentence


def recorded_against_modelled(runs: Sequence[Run]) -> str | None:
    """The logs' own bill beside the baseline's modelled one, where they cover the same calls."""
    billed = [run for run in runs if run[RECORDED_COST] is not None]
    if not billed:
        return None
    measures = (RECORDED_COST, RECORDED_TURNS, TURNS, COST)
    recorded, covered, turns, modelled = (sum(run[m] or 0 for run in billed) for m in measures)
    logs = "one log" if len(billed) == 1 else f"{len(billed)} logs"
    opening = f"The recorded bill is ${recorded:,.2f}, from {logs} with usage"
    if (first := billed[0]).price and not first.priced_by_call:
        opening = (
            f"At the prices of {first.price.name}, the usage recorded in {logs} "
            f"costs ${recorded:,.2f}"
        )
    if covered < turns:
        return f"{opening}. It covers only {covered:,.0f} of {turns:,.0f} calls there."
    return f"{opening}. The baseline there, modelled like every strategy, is ${modelled:,.2f}."


def _change(row: Row, base: Row, measure: Measure, down: str, up: str) -> str | None:
    before, after = base[measure], row[measure]
    if before is None or after is None:
        return None
    change = after / before - 1 if before else 0
    return (
        f"{abs(change):.0%} {down if change < 0 else up}" if abs(change) >= 0.005 else f"no {down}"
    )
