"""A recommendation in plain words: the answer, and the details behind it. All is plain text."""

from collections.abc import Iterator, Sequence

from ctxsweep.analysis.advice.cases import count_cases
from ctxsweep.analysis.advice.growth import KINDS, KNEE_DROP, BudgetRange
from ctxsweep.analysis.advice.recommendation import (
    ENOUGH_CASES,
    Candidate,
    Recommendation,
    Verdict,
)
from ctxsweep.analysis.bill.bill import Basis, Bill
from ctxsweep.analysis.bill.levers import Saving
from ctxsweep.analysis.evaluation import could_hide_a_loss
from ctxsweep.analysis.summary import Row, Run, faults_of, is_sound, summarise
from ctxsweep.report.bill.sentences import ACTIONS, how, money
from ctxsweep.report.thresholds import figures_in_words, floors_in_words, requirement
from ctxsweep.runs.kinds import Kind
from ctxsweep.runs.log_budgets import EXCHANGES, working_budget
from ctxsweep.runs.measures.measure import (
    INPUT_TOKENS,
    NEEDS,
    QUALITY,
    QUOTES,
    REREADS,
    SIDE_COST,
)
from ctxsweep.runtime.wording import counted

ENOUGH_NEEDS = 60
"""With none of 60 lost, the 95% bound on the share lost is one in twenty."""
NOT_SEARCHED = (
    "Only this sweep's configurations were compared. A search of all strategies and budgets, such "
    "as `ctxsweep advise --logs PATH`, may find a better one."
)
_HALF_A_PERCENT = 0.005
_BASES = {
    Basis.RECORDED: "from the recorded usage",
    Basis.ESTIMATED: "estimated from the text",
    Basis.MIXED: "partly recorded and partly estimated",
}


def evidence(kind: Kind) -> str:
    return f"Evidence: {kind.evidence}. {kind.caveat}"


def name_of(row: Row) -> str:
    """A configuration as a sentence names it, such as "workset with max_tokens=24000"."""
    if row.spec.is_baseline:
        name = "keeping everything"
    else:
        (first, *others), text = row.spec.parts, str(row.spec)
        name = f"{first.name} with {first.settings}" if first.settings and not others else text
    return f"{name} and the memory {row.memory}" if row.memory else name


def headline(found: Recommendation) -> str:
    """The verdict, in one sentence."""
    choice, floors = found.choice, floors_in_words(found.floors)
    if not found.has_alternatives:
        return "No strategy has been run yet, so there is nothing to recommend."
    if found.verdict is Verdict.KEEP_TODAY:
        return "Keep what the agent does today: nothing that was tried is clearly better."
    if found.verdict is Verdict.NOT_CONFIRMED:
        return "Nothing is confirmed: what met the thresholds in the search missed them afterwards."
    if choice is None:
        return f"Nothing that was tried {floors}."
    if found.verdict is Verdict.USE:
        return _use(choice)
    if found.verdict is Verdict.NO_CLEAR_WINNER:
        return f"There is no clear winner, but {name_of(choice.row)} looks best."
    if found.today.manages_history:
        return "Keep the whole history: that costs less than what the agent does today."
    # Some memories cut the state themselves, so with one this is not "everything".
    memory = choice.row.memory
    action = f"Use the memory {memory} and no strategy" if memory else "Keep everything"
    return f"{action}: nothing that was tried is cheaper and also {floors}."


def _use(choice: Candidate) -> str:
    """The advice to use a strategy, with any doubt that an evaluation leaves about its quality."""
    use, row = f"Use {name_of(choice.row)}", choice.row
    if not row.kind.compares_with_baseline:
        return f"{use}."
    change = choice.quality_change
    if could_hide_a_loss(change):
        doubt = f"there are too few tasks ({change.count}) to rule out a loss of quality"
        return f"{use} only with care: it meets the threshold on these tasks, but {doubt}."
    if change.is_clear and (change.mean or 0) < 0:
        return f"{use} if you accept some loss: it meets the threshold, but scores clearly worse."
    return f"{use}."


def consequences(found: Recommendation, monthly: int) -> Iterator[str]:
    """What the choice saves and what it loses. Without one, how near the best came."""
    choice = found.choice
    if choice is None or (choice.is_baseline and not found.today.manages_history):
        yield from _runner_up(found)
        return
    if not is_sound(choice.today.baseline):
        faults = faults_of(*summarise(choice.today.baseline))
        yield f"Keeping everything does not work here: {faults}."
    else:
        yield _saving(choice, monthly)
    if (caching := choice.caching_share) >= _HALF_A_PERCENT:
        own = (choice.saving.mean or 0) - caching
        source = (
            "turning caching on" if choice.is_baseline else "caching, which the middleware turns on"
        )
        change = "dropping the cuts" if choice.is_baseline else "the strategy"
        yield (
            f"Of that, {100 * caching:.0f} points come from {source}, "
            f"and {100 * own:.0f} from {change}."
        )
    if choice.is_baseline:
        longest = max(run.history_tokens for run in choice.runs)
        yield f"Check first that the model's context window holds {longest:,} tokens."
    else:
        yield _loss(choice)


def bigger_lever(bill: Bill, levers: list[Saving], strategy_share: float) -> str | None:
    """The change that saves more than the best strategy, if there is one."""
    joint, best = bill.share(bill.joint_caching_saving), max((s.share for s in levers), default=0)
    more = "of this bill, which is more than any history strategy that was tried"
    if joint > max(best, strategy_share):
        both = "Turning caching on, and keeping the system prompt and the tools the same,"
        return f"{both} would save {joint:.0%} {more}."
    if best < _HALF_A_PERCENT:
        return None
    lever = max(levers, key=lambda saving: saving.share).lever
    return f"{ACTIONS[lever]} would save {best:.0%} {more}. {how(bill, lever, log_text=False)}"


def _saving(choice: Candidate, monthly: int) -> str:
    today, saving, row = choice.today, choice.saving, choice.row
    share, mark = saving.mean or 0, _guess_mark(choice.runs)
    what = "this bill" if row.kind.traces else "the cost"
    what = "the input tokens" if today.cost is INPUT_TOKENS else what
    sentence = f"It would have {'cut' if share >= 0 else 'raised'} {what} by {abs(share):.0%}"
    if saving.low is not None and saving.high is not None:
        ends = (saving.low, min(saving.high, 1))
        low, high = sorted(round(100 * (end if share >= 0 else -end)) for end in ends)
        sentence += f" ({low}% to {high}%)" if low < high else " (give or take under 1 point)"
    if today.cost is INPUT_TOKENS:
        return f"{sentence}."
    if not row.kind.traces:
        return f"{sentence}, from {money(today.mean)} a run to {money(choice.cost)}."
    dollars = abs(share) * today.mean * monthly
    amount = f"${dollars:,.0f}" if dollars >= 10 else money(dollars)
    return f"{sentence}: {amount} a month at {counted(monthly, 'conversation')}{mark}."


def _loss(choice: Candidate) -> str:
    row, baseline = choice.row, summarise(choice.today.baseline)[0]
    if (quality := row[QUALITY]) is not None:
        return (
            f"Its quality is {quality:.2f}, against {baseline[QUALITY]:.2f} for keeping everything."
        )
    if not (row[NEEDS] or row[QUOTES]):
        return "These logs cannot show what the agent would forget, so evaluate it first."
    if (rereads := row[REREADS]) is None:
        return f"It {figures_in_words(row)}."
    if not rereads:
        return "The agent would never have had to fetch something again."
    turns = "fewer than 1 turn" if rereads < 1 else counted(round(rereads), "turn")
    return f"The agent would have had to fetch something again on {turns} in 100."


def _runner_up(found: Recommendation) -> Iterator[str]:
    strategies = [finalist for finalist in found.finalists if not finalist.is_baseline]
    if holding := next((other for other in strategies if not other.failure), None):
        share = holding.saving.mean or 0
        change = f"{abs(share):.0%} {'less, which may be chance' if share > 0 else 'more'}"
        yield f"The best strategy, {name_of(holding.row)}, would have cost {change}."
    elif found.choice is None and (closest := found.closest) and closest.failure:
        yield _nearest(closest, found)


def _nearest(closest: Candidate, found: Recommendation) -> str:
    """How near the best came to the thresholds, and what to do next."""
    sentences = [f"The nearest is {name_of(closest.row)}, which {figures_in_words(closest.row)}."]
    if not closest.is_baseline and (missed := _misses(summarise(found.today.baseline)[0], found)):
        sentences.append(f"Even keeping everything only {missed}.")
    return " ".join([*sentences, "Try other strategies or budgets, or lower the threshold."])


def _misses(row: Row, found: Recommendation) -> str:
    """A sound row's figures on the thresholds that it misses, in words. Otherwise empty."""
    missed = [floor.measure for floor in found.floors if floor.gap(row[floor.measure])]
    return figures_in_words(row, missed) if row.sound else ""


def details(found: Recommendation, length_unit: str) -> Iterator[str]:
    """The method and the figures behind the answer, a sentence or two each."""
    today, choice = (found.choice or found).today, found.choice
    yield from _about_today(found)
    if choice and not choice.is_baseline:
        cost = _cost(found, today.cost_of(choice.runs))
        yield f"With {choice.row.series} it costs {cost}."
        if figures := figures_in_words(choice.row):
            yield f"That configuration {figures}."
        if found.pays_from is not None:
            unit = "tokens of history" if choice.row.kind.traces else length_unit
            yield f"It costs less than keeping everything from {found.pays_from:,} {unit} on."
        if choice.row.memory:
            yield "The code sets up the strategy only. The memory is part of your graph."
    if found.floors:
        yield requirement(found.floors)
    if found.verdict in (Verdict.USE, Verdict.NO_CLEAR_WINNER):
        yield _confirmation(found)
    if found.verdict is Verdict.USE and found.tie:
        yield (
            f"The cost of {name_of(found.tie.row)} is about the same. "
            "Of two that tie, the one with fewer re-reads is taken."
        )
    for other in found.passed_over[:3]:
        why = f"it {missed}" if (missed := _misses(other.row, found)) else other.failure
        yield f"{other.row.series} costs less, but was passed over: {why}."
    length = today.baseline[0].length
    where = "" if length is None else f", at {length} {length_unit}"
    compared = f"{counted(len(found.finalists), 'configuration')} on {_cases(today.baseline)}"
    if len(found.tried) > len(found.finalists):
        tried = f"{len(found.tried)} configurations on {_cases(found.tried[0].runs)}"
        yield f"The search compared {tried}, and then {compared}{where}."
    else:
        yield f"This compares {compared}{where}."


def _about_today(found: Recommendation) -> Iterator[str]:
    today = (found.choice or found).today
    baseline, cost = today.baseline, _cost(found, today.mean)
    if not baseline[0].kind.traces:
        yield f"With everything kept, a run costs {cost}."
        return
    yield f"Today a conversation costs {cost}{_guess_mark(baseline)}, {_BASES[today.basis]}."
    if today.manages_history:
        whole = _cost(found, today.cost_of(baseline))
        yield f"The agent already manages its history. Keeping all of it would cost {whole}."
    if side := sum(run[SIDE_COST] or 0 for run in baseline):
        yield (
            f"Side calls, such as titles, make up {money(side / len(baseline))} of that. "
            "No strategy manages them, so the saving leaves them as they are."
        )


def _confirmation(found: Recommendation) -> str:
    if found.verdict is Verdict.NO_CLEAR_WINNER:
        return "Not confirmed: these runs do not show beyond chance that it is cheaper and safe."
    if not found.held_out:
        return "Not confirmed on separate data: these are the same runs that chose it."
    held_out = f"{_cases(found.held_out)} held out for this check"
    if found.confirmed:
        return f"Confirmed: on the {held_out}, it also meets the thresholds and saves."
    return f"Not confirmed: it meets the thresholds overall, but misses one on the {held_out}."


def _cases(runs: Sequence[Run]) -> str:
    return counted(count_cases(runs), runs[0].kind.case_noun)


def _cost(found: Recommendation, cost: float) -> str:
    if found.cost is INPUT_TOKENS:
        return f"{cost:,.0f} input tokens (no price is known)"
    return f"${cost:,.3f}" if 0.01 <= cost < 1 else money(cost)


def _guess_mark(runs: Sequence[Run]) -> str:
    guesses = {run.price_is_guess for run in runs}
    if True not in guesses:
        return ""
    return " (partly at a guessed price)" if False in guesses else " (at a guessed price)"


def cautions(baseline: Row) -> list[str]:
    """Where the logs hold too little to tell, and what to bring."""
    if baseline[NEEDS] is None:
        return []
    needs, found = int((baseline[NEEDS] or 0) + (baseline[QUOTES] or 0)), []
    if baseline.runs < ENOUGH_CASES:
        found.append(
            f"Too few conversations to be sure: these logs hold {baseline.runs}. "
            f"Bring at least {ENOUGH_CASES}, with your longest among them."
        )
    if needs < ENOUGH_NEEDS:
        found.append(
            f"Too little reuse to tell what is forgotten: the tool calls here reuse {needs} "
            f"earlier values or lines, and it takes about {ENOUGH_NEEDS} to see a loss of one in "
            "twenty. Bring longer conversations with their tool calls and results, or check on "
            "your own agent with `ctxsweep evaluate`."
        )
    return found


def range_headline(budgets: BudgetRange) -> str:
    if budgets.peak_tokens <= budgets.smallest:
        return f"These histories never pass {budgets.peak_tokens:,} tokens: nothing needs cutting."
    if budgets.smallest == budgets.largest:
        return f"The only budget worth trying is about {budgets.smallest:,} tokens."
    return f"Budgets between {budgets.smallest:,} and {budgets.largest:,} tokens are worth trying."


def range_reasons(budgets: BudgetRange, *, has_curve: bool) -> dict[str, str]:
    """The reasons for the range. `has_curve` says whether several lengths were measured."""
    kind, share = next(iter(budgets.growth_shares.items()))
    growth = f"The history grows by {budgets.growth_per_turn:,.0f} tokens a turn"
    return {
        "Growth": f"{growth}, and {share:.0%} of that is {KINDS[kind]}." if share else f"{growth}.",
        "Smallest budget": _smallest(budgets),
        "Largest budget": _largest(budgets, has_curve),
    }


def _smallest(budgets: BudgetRange) -> str:
    opening = f"The system prompt and the task take {budgets.opening_tokens:,} tokens."
    if budgets.uncuttable_tokens > working_budget(budgets.opening_tokens, budgets.growth_per_turn):
        return (
            f"{opening} One turn must also keep its request and its newest call, which no strategy "
            f"cuts away. That makes about {budgets.smallest:,}, and a smaller budget may not hold."
        )
    return (
        f"{opening} With {EXCHANGES} exchanges of average size that makes about "
        f"{budgets.smallest:,}. With less, the agent sees little of what it has just done."
    )


def _largest(budgets: BudgetRange, has_curve: bool) -> str:
    knee, peak = budgets.knee, f"{budgets.peak_tokens:,} tokens"
    if knee is None:
        longest = f"The longest history has {peak}, so a larger budget would never cut."
        steady = f"The baseline's quality does not fall by {KNEE_DROP} at these lengths."
        return f"{longest} {steady}" if has_curve else longest
    sentences = [
        f"The baseline's quality falls from {knee.from_quality:.2f} to {knee.to_quality:.2f} as "
        f"its prompt grows to {peak}. It has lost {KNEE_DROP} near {knee.tokens:,} tokens, so a "
        "larger prompt costs more and is read worse."
    ]
    if not knee.clear:
        sentences.append("With so few seeds, that fall may be chance.")
    if knee.tokens < budgets.smallest:
        sentences.append("That is under the smallest budget, which therefore applies.")
    return " ".join(sentences)
