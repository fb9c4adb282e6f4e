"""A proposed fix in plain words, and what happened when it was tried. All plain text."""

from collections.abc import Iterator

from ctxsweep.analysis.advice.fixes import Remedy, Trial
from ctxsweep.analysis.paired import verdict
from ctxsweep.analysis.summary import faults_of
from ctxsweep.report.bill.sentences import money
from ctxsweep.report.thresholds import requirement
from ctxsweep.runs.measures.measure import QUALITY, REREADS, Unit

ACTIONS = {
    Remedy.STORE: "Keep each thread in a checkpointer, and the user's facts in a store.",
    Remedy.KEEP_NEWEST: "Keep the newest messages instead of the oldest.",
    Remedy.PIN_TASK: "Keep the task in every prompt.",
    Remedy.VALID_START: "Never start the prompt with a tool result.",
    Remedy.SAFE_TRIMMING: "Use trimming, which keeps the task, and each tool call with its result.",
    Remedy.DOUBLE_BUDGET: "Let the prompt be twice as large.",
    Remedy.FIT_CONTEXT: "Set a budget well below the model's context window.",
    Remedy.KEEP_VALUES: "Use a strategy that takes notes on the messages that it drops.",
    Remedy.LONGER_SUMMARY: "Give the summary a larger share of the budget.",
    Remedy.SUMMARISE_ALL: "Let the summariser read all of the messages that it replaces.",
    Remedy.LARGER_BUDGET: "Let the prompt be larger, so that older messages stay in it.",
    Remedy.SMALLER_BUDGET: "Lower the budget, since models read short prompts more accurately.",
}


def trial_in_words(trial: Trial) -> str:
    """The verdict with its reason, and then the figures behind it."""
    return " ".join([_verdict(trial), *_figures(trial)])


def _verdict(trial: Trial) -> str:
    if not trial.after.sound:
        return f"It did not help, and is not safe to use: {faults_of(trial.after)}."
    if trial.helped and trial.meets_floors:
        return "It helped."
    if trial.helped:
        return f"It helped, but not enough. {requirement(trial.floors)}"
    if trial.meets_floors:
        return "It did not help: the current settings lose little enough, and cost no more."
    return f"It did not help. {requirement(trial.floors)}"


def _figures(trial: Trial) -> Iterator[str]:
    before, after, main = trial.before, trial.after, trial.after.kind.main
    if trial.misses:
        yield f"In this run, it fixes {trial.misses_fixed:,} of these {trial.misses:,}."
    if (old := before[main]) is not None and (new := after[main]) is not None:
        if main is QUALITY:
            yield f"Quality goes from {old:.2f} to {new:.2f}{_certainty(trial)}."
        else:
            yield f"The share of values kept goes from {old:.0%} to {new:.0%}."
    if not after.sound:
        return
    if before[REREADS] is not None and after[REREADS] is not None:
        yield f"Re-reads per 100 turns go from {before[REREADS]:.1f} to {after[REREADS]:.1f}."
    if trial.cost.unit is Unit.DOLLARS and (old := before[trial.cost]):
        new = after[trial.cost] or 0
        remark = f"{new / old - 1:+.0%}" if before.sound else "the earlier runs were faulty"
        was, now = (money(cost, beside=min(old, new)) for cost in (old, new))
        yield f"The cost of a run goes from {was} to {now} ({remark})."


def _certainty(trial: Trial) -> str:
    change = trial.difference
    if change.low is None:
        return ""
    return (
        f" over {change.count} runs ({verdict(change, 'clearly better', 'clearly worse')}: the "
        f"95% interval of the change is {change.low:+.2f} to {change.high:+.2f})"
    )
