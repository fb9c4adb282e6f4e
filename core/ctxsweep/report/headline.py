"""Sentences that say what a sweep's figures mean."""

from collections.abc import Sequence

from ctxsweep.analysis.advice.recommendation import ranking_cost
from ctxsweep.analysis.advice.today import Today, today_row
from ctxsweep.analysis.evaluation import cuts_nothing
from ctxsweep.analysis.paired import paired_difference, verdict, with_baseline
from ctxsweep.analysis.summary import Row, Run, faults_of, is_sound, longest, of_series, summarise
from ctxsweep.report.names import series_title
from ctxsweep.runs.measures.measure import (
    COST,
    COST_WITH_REREADS,
    INPUT_TOKENS,
    RECORDED_COST,
    RECORDED_TURNS,
    REREADS,
    TURNS,
    UNCACHED,
    Measure,
)
from ctxsweep.runtime.records import Ending


def headline(runs: Sequence[Run], series: str, unit: str = "") -> str:
    """One configuration against its baseline, at the longest length or on all logs. Plain text."""
    matched, name = with_baseline(longest(of_series(runs, series)), runs), series_title(series)
    if not matched:
        return f"There is no finished run of {name} to compare with the baseline yet."
    own, base = [run for run, _ in matched], [run for _, run in matched]
    row, base_row = summarise(own)[0], summarise(base)[0]
    where = "" if row.length is None else f"In a run with {row.length} {unit}, "
    where = where or ("On these tasks, " if row.kind.tasks else "On these logs, ")
    if row.spec.is_baseline:
        return f"{where}the baseline keeps everything, and the other curves are compared with it."
    strategy, _, settings = name.partition(", ")
    name = f"{strategy} ({settings})" if settings else name
    kept = f"{where}{name} {_kept(own, base)}."
    if not is_sound(own):
        return f"{kept} Its lower cost is not a real saving: {faults_of(row)}."
    if any(run.ending != Ending.DONE for run in base):
        return f"{kept} For the baseline, {faults_of(base_row)}."
    if cuts_nothing(own, base):
        return f"{kept} It cuts nothing here, so it saves nothing."
    return f"{kept} {_against_baseline(row, base_row)}{_against_today(own, base, row, base_row)}"


def _against_today(own: Sequence[Run], base: Sequence[Run], row: Row, base_row: Row) -> str:
    """The recommendation's saving is from today, which is not always what the baseline costs."""
    today = Today(base, ranking_cost([row, base_row]))
    if not (today.manages_history or today_row([base_row])):
        return ""
    share = today.saving_of(own).mean or 0
    return f" That is {abs(share):.0%} {'less' if share > 0 else 'more'} than the agent pays today."


def _against_baseline(row: Row, base_row: Row) -> str:
    sentence = f"It sends {_change(row, base_row, INPUT_TOKENS, 'fewer', 'more')} tokens"
    looped = _change(row, base_row, COST_WITH_REREADS, "less", "more")
    if row[REREADS] and looped:
        rereads = f"{row[REREADS]:.1f} re-reads per 100 turns"
        return f"{sentence} than the baseline and costs {looped}, counting its {rereads}."
    cost = _change(row, base_row, COST, "less", "more")
    if (row[COST] or 0) > (base_row[COST] or 0) and _is_smaller(row, base_row):
        return f"{sentence}, yet costs {cost}, since less of each prompt comes from the cache."
    return f"{sentence} than the baseline and costs {cost}." if cost else f"{sentence}."


def _is_smaller(row: Row, base: Row) -> bool:
    """Whether it would cost less if nothing were cached."""
    return (row[UNCACHED] or 0) < (base[UNCACHED] or 0)


def _kept(own: Sequence[Run], base: Sequence[Run]) -> str:
    """How much a configuration keeps, or how well it scores, as the end of a sentence."""
    row, base_row = summarise(own)[0], summarise(base)[0]
    main = row.kind.main
    if row[main] is None or base_row[main] is None:
        why = f", since {main.unmeasurable}" if main.unmeasurable else ""
        return f"has no measurable {main.title}{why}"
    if main.per:
        return f"keeps {row[main]:.1%} of the {row[main.per]:,} values that the agent used later"
    word = verdict(paired_difference(own, base, main), "clearly better", "clearly worse")
    return f"has a quality of {row[main]:.2f}, against the baseline's {base_row[main]:.2f} ({word})"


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
