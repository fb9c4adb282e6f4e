"""Advice in plain words, for the page and the command alike. It is text, not Markdown."""

from collections.abc import Iterator

from ctxsweep.analysis.advice.growth import EXCHANGES, KINDS, KNEE_DROP, BudgetRange
from ctxsweep.analysis.advice.outcome import Advice, Overall, Rival, Verdict
from ctxsweep.analysis.floor import floors_in_words
from ctxsweep.analysis.summary import Row, faults_of
from ctxsweep.runs.kinds import Kind
from ctxsweep.runs.measures.measure import (
    COST,
    COST_WITH_REREADS,
    IN_CONTEXT,
    NEEDS,
    QUOTE_RETENTION,
    QUOTES,
    REREADS,
    RETENTION,
    Unit,
)
from ctxsweep.runtime.strategies.spec import BASELINE

ENOUGH_TRACES = 5
ENOUGH_NEEDS = 60
"""With none of 60 lost, the 95% bound on the share lost is one in twenty."""


def evidence(kind: Kind) -> str:
    return f"Evidence: {kind.evidence}. {kind.caveat}"


def range_headline(budgets: BudgetRange) -> str:
    if budgets.peak_tokens <= budgets.floor:
        return f"These histories never pass {budgets.peak_tokens:,} tokens: nothing needs cutting."
    if budgets.floor == budgets.ceiling:
        return f"Set max_tokens to about {budgets.floor:,}."
    return f"Set max_tokens between {budgets.floor:,} and {budgets.ceiling:,}."


def range_reasons(budgets: BudgetRange, *, has_curve: bool) -> dict[str, str]:
    """`has_curve` says whether the baseline's quality was measured at several lengths."""
    kind, share = next(iter(budgets.growth_shares.items()))
    growth = f"The history grows by {budgets.growth_per_turn:,.0f} tokens a turn"
    return {
        "Growth": f"{growth}, and {share:.0%} of that is {KINDS[kind]}." if share else f"{growth}.",
        "Smallest budget": _smallest(budgets),
        "Largest budget": _ceiling(budgets, has_curve),
    }


def _ceiling(budgets: BudgetRange, has_curve: bool) -> str:
    knee, peak = budgets.knee, f"{budgets.peak_tokens:,} tokens"
    if knee is None:
        why = (
            f"The baseline's quality does not fall by {KNEE_DROP} at these lengths"
            if has_curve
            else "There is no curve of quality against length here"
        )
        return f"{why}, so no knee is known. The longest history, {peak}, is all there is to cut."
    return (
        f"The baseline's quality falls from {knee.from_quality:.2f} to {knee.to_quality:.2f} as "
        f"its view grows to {peak}. The knee, where it has lost {KNEE_DROP}, is near "
        f"{knee.tokens:,} tokens: a larger view costs more and is read worse."
        + ("" if knee.clear else " With so few seeds that fall may be chance.")
        + (" That is under the smallest budget, which wins." if knee.tokens < budgets.floor else "")
    )


def _smallest(budgets: BudgetRange) -> str:
    opening = f"The system prompt and the task take {budgets.opening_tokens:,} tokens."
    if budgets.uncuttable_tokens > budgets.opening_tokens + EXCHANGES * budgets.growth_per_turn:
        return (
            f"{opening} One turn must also keep its request and its newest call, which no strategy "
            f"cuts away. That makes about {budgets.floor:,}, and a smaller cap may not hold."
        )
    return (
        f"{opening} With {EXCHANGES} exchanges of average size that makes about {budgets.floor:,}. "
        "With less, the agent sees little of what it has just done."
    )


def cautions(baseline: Row) -> list[str]:
    """Where there is too little in the logs to tell, and what to bring."""
    if baseline[NEEDS] is None:
        return []
    needs, found = int((baseline[NEEDS] or 0) + (baseline[QUOTES] or 0)), []
    if baseline.runs < ENOUGH_TRACES:
        found.append(
            f"Too few traces to tell: {baseline.runs} says little of your other conversations. "
            f"Bring at least {ENOUGH_TRACES}, your longest among them."
        )
    if needs < ENOUGH_NEEDS:
        found.append(
            f"Too few needs to tell what is forgotten: the tool calls here reuse {needs} earlier "
            f"values or lines, and it takes about {ENOUGH_NEEDS} to see a loss of one in twenty. "
            "Bring longer conversations with their tool calls and results, or check on your own "
            "agent with `ctxsweep evaluate`."
        )
    return found


def headline(advice: Advice) -> str:
    goal = floors_in_words(advice.goal.floors)
    if advice.verdict == Verdict.NOTHING_MEETS_FLOOR:
        return f"Nothing meets this floor: no configuration that was tried reaches {goal}."
    if advice.choice is None:
        return f"Nothing is confirmed: what reached {goal} in the search did not hold up."
    series = advice.choice.series
    if advice.tie:
        other = advice.tie.row.series
        other = "keeping everything" if other == str(BASELINE) else other
        return f"No clear winner between {series} and {other}: both reach {goal}."
    if advice.verdict == Verdict.KEEP_EVERYTHING:
        # Some memories cut the state themselves, so with one this is not "everything".
        memory = advice.choice.memory
        choice = f"Use the memory {memory} and no strategy" if memory else "Keep everything"
        return f"{choice}: nothing cheaper held {goal}."
    return f"Use {series}: the cheapest of those tried that holds {goal}."


def reasons(advice: Advice, unit: str) -> list[str]:
    """`unit` is what the length counts."""
    lines = [*_overall(advice, advice.overall, unit)] if advice.overall else []
    if advice.choice:
        lines += [_confirmation(advice, advice.choice), *_payoff(advice, unit)]
        lines += [_what_it_loses(advice, row) for row in advice.cheaper]
        if advice.choice.memory and not advice.choice.spec.is_baseline:
            lines.append("The code sets up the strategy only. The memory is part of your graph.")
    elif advice.frontier and not advice.attempts:
        best = advice.frontier[-1]
        lines.append(f"The best was {best.series}: {_figures(advice, best)}.")
    lines += [f"Passed over {a.row.series}: {a.failure}." for a in advice.attempts if a.failure]
    lengths, count = advice.searched.lengths, len(advice.tried)
    pooled = f"over all the {per.key if (per := advice.goal.measure.per) else 'runs'}"
    where = f"at {lengths[0]} {unit}, the longest measured" if lengths else pooled
    ranked = ", by their cost with re-reads" * (advice.goal.cost is COST_WITH_REREADS)
    lines.append(
        f"The floor is taken {where}. {count} configuration{'s were' if count != 1 else ' was'} "
        f"compared on {advice.searched.words}{ranked}."
    )
    return lines + advice.notes


def cost_in_words(advice: Advice, cost: Row | float, sign: str = "") -> str:
    unit = advice.goal.cost.unit
    text = unit.text(advice.goal.cost_of(cost) if isinstance(cost, Row) else cost, sign)
    return text if unit is Unit.DOLLARS else f"{text} input tokens"


def _figures(advice: Advice, row: Row) -> str:
    """What it keeps."""
    measure = advice.goal.measure
    said = f"its {measure.in_words} is {row[measure] or 0:.3f}"
    if measure is RETENTION:
        said += f" ({row[IN_CONTEXT]:.3f} in context)"
    elif bounds := row.bounds(measure):
        said += f" (95% interval {bounds[0]:.3f} to {bounds[1]:.3f})"
    if measure is not QUOTE_RETENTION and (quotes := row[QUOTE_RETENTION]) is not None:
        said += f", {quotes:.1%} of {row[QUOTES]:,} quotes are in view"
    if (rereads := row[REREADS]) is not None:
        said += f", with {rereads:.1f} re-reads per 100 turns"
    return said


def _cost(advice: Advice, row: Row) -> str:
    both = advice.goal.cost is COST_WITH_REREADS and row[COST] != row[COST_WITH_REREADS]
    without = f" with re-reads ({cost_in_words(advice, row[COST] or 0)} without)" if both else ""
    return cost_in_words(advice, row) + without


def _overall(advice: Advice, overall: Overall, unit: str) -> Iterator[str]:
    cases, baseline = overall.cases, overall.baseline
    where = f"all {cases.words}" if len(cases.cells) > 1 else cases.words
    where += "".join(f" at {length} {unit}" for length in cases.lengths)
    yield f"On {where}, {_figures(advice, overall.row)}."
    own = f"A run costs {_cost(advice, overall.row)}"
    if baseline is None:
        yield f"{own}."
    elif not baseline.row.sound:
        yield f"{own}. For the baseline, {faults_of(baseline.row)}."
    else:
        score = f"{advice.goal.measure.key} is {baseline.row[advice.goal.measure]:.3f}"
        theirs = f"{cost_in_words(advice, baseline.row)} for the baseline, whose {score}"
        yield f"{own}, against {theirs}. {_difference(advice, baseline)}"


def _confirmation(advice: Advice, choice: Row) -> str:
    if not advice.confirmed:
        what = advice.searched.noun
        return (
            f"Not confirmed: there was no {what} to hold out. These are the very runs that chose "
            "it, which flatters it."
        )
    measure, baseline = advice.goal.measure, advice.baseline
    bounds = None if measure.per else choice.bounds(measure)
    said = f"Confirmed on {advice.held_out.words} that the search did not use: "
    said += f"{_figures(advice, choice)}."
    if bounds and not advice.goal.floor.admits(bounds[0]):
        said += " That interval reaches under the floor, so the margin is thin."
    if baseline and baseline.row.sound:
        costs = [cost_in_words(advice, row) for row in (choice, baseline.row)]
        said += f" There a run costs {costs[0]} against {costs[1]}."
        said += f" {_difference(advice, baseline)}" * (advice.tie is baseline)
    return said


def _payoff(advice: Advice, unit: str) -> Iterator[str]:
    if advice.baseline is None:
        return
    if advice.tie and advice.tie is not advice.baseline:
        theirs = cost_in_words(advice, advice.tie.row)
        yield f"{advice.tie.row.series} costs {theirs} there. {_difference(advice, advice.tie)}"
    if advice.pays_from_length is not None and advice.searched.traces:
        size = f"{advice.pays_from_length:,} tokens"
        yield f"Of these traces, it pays on all that hold {size} or more."
    elif advice.pays_from_length is not None:
        yield f"Of the lengths measured, it pays from {advice.pays_from_length} {unit} on."
    elif advice.searched.lengths and advice.baseline.row.sound:
        yield "At this length it is not clearly cheaper than the baseline."
    if advice.under_floor_at:
        yield f"It is under the floor at {', '.join(map(str, advice.under_floor_at))} {unit}."


def _what_it_loses(advice: Advice, row: Row) -> str:
    """On the search's cases, where the choice's own figures may differ from those above."""
    assert advice.choice
    chosen = next(own for own in advice.tried if own.series == advice.choice.series)
    is_cheaper = advice.goal.cost_of(row) < advice.goal.cost_of(chosen)
    return (
        f"{row.series} {'is cheaper' if is_cheaper else 'only looks cheaper'} in the search, at "
        f"{_cost(advice, row)} against {cost_in_words(advice, chosen)}: {_figures(advice, row)}."
    )


def _difference(advice: Advice, rival: Rival) -> str:
    low, high = rival.difference.low, rival.difference.high
    if low is None or high is None:
        return "One run gives no interval."
    bounds = " to ".join(cost_in_words(advice, bound, "+") for bound in (low, high))
    unclear = "" if rival.difference.is_clear else ", which holds zero"
    return f"The difference in cost has a 95% interval of {bounds}{unclear}."
