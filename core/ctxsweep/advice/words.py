"""Advice in plain words, for the page and the command alike. It is text, not Markdown."""

from ctxsweep.advice.growth import EXCHANGES, KINDS, KNEE_DROP, BudgetRange
from ctxsweep.advice.search import Advice, Rival, Verdict
from ctxsweep.measures.kinds import Kind
from ctxsweep.measures.measure import IN_CONTEXT, RETENTION, Unit
from ctxsweep.measures.summary import Row, faults_of
from ctxsweep.strategies.spec import BASELINE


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
        "Smallest budget": f"The system prompt and the task take {budgets.opening_tokens:,} "
        f"tokens. With {EXCHANGES} exchanges of average size that makes about {budgets.floor:,}. "
        "With less, the agent sees little of what it has just done.",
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


def headline(advice: Advice) -> str:
    goal = f"{advice.goal.measure.title} of {advice.goal.floor.bound:g}"
    if advice.verdict == Verdict.NOTHING_MEETS_FLOOR:
        return f"Nothing meets this floor: no configuration that was tried reaches a {goal}."
    if advice.choice is None:
        return f"Nothing is confirmed: what reached a {goal} in the search did not hold up."
    series = advice.choice.series
    if advice.tie:
        other = advice.tie.row.series
        other = "keeping everything" if other == str(BASELINE) else other
        return f"No clear winner between {series} and {other}: both reach a {goal}."
    if advice.verdict == Verdict.KEEP_EVERYTHING:
        # Some memories cut the state themselves, so with one this is not "everything".
        memory = advice.choice.memory
        choice = f"Use the memory {memory} and no strategy" if memory else "Keep everything"
        return f"{choice}: nothing cheaper held a {goal}."
    return f"Use {series}: the cheapest of those tried that holds a {goal}."


def reasons(advice: Advice, unit: str) -> list[str]:
    """`unit` is what the length counts."""
    lengths, count = advice.searched.lengths, len(advice.tried)
    pooled = f"over all the {per.key if (per := advice.goal.measure.per) else 'traces'}"
    where = f"at {lengths[0]} {unit}, the longest measured" if lengths else pooled
    lines = [
        f"The floor is taken {where}. {count} configuration{'s were' if count != 1 else ' was'} "
        f"compared on {advice.searched.words}."
    ]
    lines += [f"Passed over {a.row.series}: {a.failure}." for a in advice.attempts if a.failure]
    if advice.choice:
        lines += [_confirmation(advice, advice.choice), *_costs(advice, advice.choice, unit)]
        if advice.choice.memory and not advice.choice.spec.is_baseline:
            lines.append("The code sets up the strategy only. The memory is part of your graph.")
    elif advice.frontier and not advice.attempts:
        best = advice.frontier[-1]
        lines.append(f"The best was {best.series}, at {best[advice.goal.measure]:.3f}.")
    return lines + advice.notes


def cost_in_words(advice: Advice, cost: Row | float, sign: str = "") -> str:
    unit = advice.goal.cost.unit
    text = unit.text(advice.goal.cost_of(cost) if isinstance(cost, Row) else cost, sign)
    return text if unit is Unit.DOLLARS else f"{text} input tokens"


def _confirmation(advice: Advice, choice: Row) -> str:
    measure = advice.goal.measure
    score, bounds = f"{measure.title} is {choice[measure]:.3f}", None
    if measure is RETENTION:
        score += f" ({choice[IN_CONTEXT]:.3f} in context)"
    elif bounds := choice.bounds(measure):
        score += f" (95% interval {bounds[0]:.3f} to {bounds[1]:.3f})"
    if not advice.confirmed:
        what = "trace" if advice.searched.traces else "seed"
        return (
            f"Not confirmed: there was no {what} to hold out. Its {score} on the very runs that "
            "chose it, which flatters it."
        )
    narrow = bounds and not advice.goal.floor.admits(bounds[0])
    return f"Confirmed on {advice.held_out.words} that the search did not use: its {score}." + (
        " That interval reaches under the floor, so the margin is thin." if narrow else ""
    )


def _costs(advice: Advice, choice: Row, unit: str) -> list[str]:
    baseline = advice.baseline
    own = f"A run costs {cost_in_words(advice, choice)}"
    if baseline is None:
        return [f"{own}."]
    if not baseline.row.sound:
        lines = [f"{own}. For the baseline, {faults_of(baseline.row)}."]
    else:
        score = f"{advice.goal.measure.title} is {baseline.row[advice.goal.measure]:.3f}"
        theirs = f"{cost_in_words(advice, baseline.row)} for the baseline, whose {score}"
        lines = [f"{own}, against {theirs}. {_difference(advice, baseline)}"]
    if advice.tie and advice.tie is not baseline:
        theirs = cost_in_words(advice, advice.tie.row)
        lines.append(f"{advice.tie.row.series} costs {theirs}. {_difference(advice, advice.tie)}")
    if advice.confirmed and advice.searched.traces:
        lines.append(_on_searched_traces(advice, choice, baseline.row))
    if advice.pays_from_length is not None and advice.searched.traces:
        size = f"{advice.pays_from_length:,} tokens"
        lines.append(f"Of these traces, it pays on all that hold {size} or more.")
    elif advice.pays_from_length is not None:
        lines.append(f"Of the lengths measured, it pays from {advice.pays_from_length} {unit} on.")
    elif advice.searched.lengths and baseline.row.sound:
        lines.append("At this length it is not clearly cheaper than the baseline.")
    if advice.under_floor_at:
        lines.append(
            f"It is under the floor at {', '.join(map(str, advice.under_floor_at))} {unit}."
        )
    return lines


def _on_searched_traces(advice: Advice, choice: Row, baseline: Row) -> str:
    """Traces differ far more than seeds do, so one half can look very unlike the other."""
    searched, goal = {row.series: row for row in advice.tried}, advice.goal
    own, other = searched[choice.series], searched[baseline.series]
    return (
        f"On the search's traces, which include the longest, its {goal.measure.title} is "
        f"{own[goal.measure]:.3f}, and a run costs {cost_in_words(advice, own)} against "
        f"{cost_in_words(advice, other)}."
    )


def _difference(advice: Advice, rival: Rival) -> str:
    low, high = rival.difference.low, rival.difference.high
    if low is None or high is None:
        return "One run gives no interval."
    bounds = " to ".join(cost_in_words(advice, bound, "+") for bound in (low, high))
    unclear = "" if rival.difference.is_clear else ", which holds zero"
    return f"The difference in cost has a 95% interval of {bounds}{unclear}."
