"""The sentences that explain a bill. All are plain text."""

from ctxsweep.analysis.bill.against import (
    FEWEST_CONVERSATIONS,
    Change,
    Comparison,
    Mismatch,
    mean_turns,
)
from ctxsweep.analysis.bill.bill import Basis, Bill
from ctxsweep.analysis.bill.levers import CHANGED_PREFIX, WORTHWHILE_SHARE, Lever, Saving
from ctxsweep.analysis.bill.misses import Cause
from ctxsweep.analysis.bill.parts import Part
from ctxsweep.runtime.wording import counted, some_of

_MOST_NAMED = 5
_WHERE_TO_FIND_THE_SAVING = 'The Sweep page or "ctxsweep advise" finds the real saving.'
_PARTS = {
    Part.OPENING: "the system prompt, tools and task, sent again on every call",
    Part.HISTORY: "history that is sent again on every call",
    Part.CACHE_MISSES: "cache misses",
    Part.NEW_INPUT: "text that is sent for the first time",
    Part.OUTPUT: "the model's output",
}
_CAUSES = {
    Cause.NOT_CACHED: "the agent does not ask for caching",
    Cause.MODEL_CHANGED: "the model changes {on}",
    Cause.TOOLS_CHANGED: "the list of tools changes {on}",
    Cause.SYSTEM_PROMPT_CHANGED: "the system prompt changes {on}",
    Cause.EXPIRED: "the cache expires between calls",
    Cause.HISTORY_EDITED: "the agent edits its history {on}",
}
ACTIONS = {
    Lever.STABLE_PREFIX: "Keeping the system prompt and the tools the same",
    Lever.ENABLE_CACHING: "Turning caching on",
    Lever.LONGER_CACHE: "Using the provider's longer cache",
    Lever.UNUSED_TOOLS: "Leaving out the tools that were never called",
    Lever.MANAGE_HISTORY: "Managing the history",
}
_BASES = {
    Basis.RECORDED: "from the usage that the logs record",
    Basis.ESTIMATED: "estimated from the text, since the logs record no usage",
    Basis.MIXED: "partly estimated, since some calls have no recorded usage",
}


def money(usd: float, sign: str = "", *, beside: float | None = None) -> str:
    """Dollars and cents, or more decimals for a small amount.

    The figures of one table give their total as `beside`, so that all have the same decimals.
    """
    if beside is None:
        digits = 4 if 0.00005 <= abs(usd) < 0.0995 else 2
    else:
        digits = 2 if beside >= 0.5 else 4 if beside >= 0.02 else 5
    rounded = round(usd, digits)
    return f"{'-' if rounded < 0 else sign if rounded else ''}${abs(rounded):,.{digits}f}"


def answer(bill: Bill) -> str:
    """Where most of the bill goes, and the change that would save most."""
    if not bill.total_usd:
        return "These calls cost nothing at this price."
    part = max(Part, key=bill.parts.__getitem__)
    best = bill.levers[0] if bill.levers else None
    opening = f"{bill.share(bill.parts[part]):.0%} of this bill is {_PARTS[part]}"
    reason = _reason_for_misses(bill) if part is Part.CACHE_MISSES and bill.misses else ""
    total = money(bill.total_usd) + _guess_mark(bill)
    joint = bill.joint_caching_saving
    if joint > 0 and (best is None or best.at_most or joint > best.usd):
        advice = (
            "Turning caching on, and also keeping the system prompt and the tools the same, "
            f"would save {money(joint)} of {total}. Make both changes together."
        )
    elif best is None:
        advice = f"No change to caching, tools or history would lower its total of {total}."
    elif best.at_most:
        advice = f"{ACTIONS[best.lever]} could save at most {money(best.usd)} of {total}."
        if best.share >= WORTHWHILE_SHARE:
            advice += f" {_WHERE_TO_FIND_THE_SAVING}"
    else:
        advice = f"{_action(bill, best, reason)} would save {money(best.usd)} of {total}."
    return f"{opening}{reason}. {advice}"


def scope(bill: Bill) -> str:
    """What the total covers, and what it rests on."""
    conversations = counted(len(bill.conversations), "conversation")
    sides = len(bill.calls) - sum(len(each.turns) for each in bill.conversations)
    calls = counted(len(bill.calls), "call")
    if sides:
        calls += f" ({sides:,} of them for summaries or other side work)"
    logged = sum(bool(call.billed.call.cost_usd) for call in bill.calls)
    prices = f"at the prices of {some_of(bill.price_names, _MOST_NAMED)}"
    if logged and not bill.prices.chosen:
        own = "at the costs that they give"
        prices = own if logged == len(bill.calls) else f"{own} or else {prices}"
    total = money(bill.total_usd) + _guess_mark(bill)
    return f"Total: {total} for {calls} in {conversations}, {_BASES[bill.basis]}, {prices}."


def notes(bill: Bill) -> list[str]:
    """What a reader must know before relying on the figures."""
    lines = [
        f"{f'{model} has no known price' if model else 'The logs do not name the model'}, so the "
        f"price of {stand_in} is used as a guess. Choose a price to correct this."
        for model, stand_in in list(bill.guessed_prices.items())[:_MOST_NAMED]
    ]
    recorded = [call.billed.call for call in bill.calls if call.billed.call.input_tokens]
    if unknown := sum(call.output_tokens is None for call in recorded):
        lines.append(
            f"The logs have no true count of the output of {counted(unknown, 'call')}, so it was "
            "counted from the text, without any hidden thinking."
        )
    if estimated := sum(call.billed.has_estimated_cache for call in bill.calls):
        lines.append(
            f"The logs do not say what {counted(estimated, 'call')} read from the cache, so that "
            "was estimated from the provider's rules. If the cache was missed, the bill is higher."
        )
    if bill.share(bill.uncached_ends_usd) >= 0.005:
        lines.append(
            f"{money(bill.uncached_ends_usd)} of the cache misses has no cause listed. It is the "
            "short end of each prompt, which the provider does not cache."
        )
    return lines


def how(bill: Bill, lever: Lever, *, log_text: bool = True) -> str:
    """What to change in the agent. Without `log_text`, no tool is named."""
    if lever is Lever.LONGER_CACHE:
        caches = (call.billed.price.cache.longer for call in bill.calls)
        return f"Set {next(filter(None, caches)).how}. The saving allows for the dearer writes."
    if lever is Lever.UNUSED_TOOLS:
        tools = f"Leave out {counted(len(bill.unused_tools), 'tool')} that no conversation called"
        return f"{tools}: {some_of(bill.unused_tools, _MOST_NAMED)}." if log_text else f"{tools}."
    return {
        Lever.STABLE_PREFIX: "Keep the system prompt and the tools the same from call to call. "
        "Put what changes, such as the time, in a new message.",
        Lever.ENABLE_CACHING: "Send cache marks, as LangChain's AnthropicPromptCachingMiddleware "
        "does.",
        Lever.MANAGE_HISTORY: f"Use a history strategy. {_WHERE_TO_FIND_THE_SAVING}",
    }[lever]


def first_difference(cause: Cause) -> str:
    """What introduces the excerpts of a changed system prompt or tool list."""
    what = "list of tools" if cause is Cause.TOOLS_CHANGED else "system prompt"
    return f"The {what} changed. The first difference is here:"


def change_answer(comparison: Comparison) -> str:
    """How the cost of a conversation and of a call changed."""
    conversation, call = comparison.per_conversation[None], comparison.per_call[None]
    mark = _guess_mark(comparison.new) or _guess_mark(comparison.old)
    figures = (
        f"A conversation costs {money(conversation.new)}{mark}, against {money(conversation.old)} "
        f"in the old logs: {_in_words(conversation)}. A call costs {money(call.new)}, against "
        f"{money(call.old)}: {_in_words(call)}."
    )
    if not comparison.mismatches:
        return figures
    return f"These two sets of logs cannot be compared reliably. {figures}"


def mismatch_warnings(comparison: Comparison) -> list[str]:
    old, new = comparison.old, comparison.new
    words = {
        Mismatch.TOO_FEW: f"There are too few conversations to compare: {len(old.conversations):,} "
        f"old and {len(new.conversations):,} new. Each side needs at least {FEWEST_CONVERSATIONS}.",
        Mismatch.LENGTHS: f"The conversations differ in length: {mean_turns(old):,.0f} turns on "
        f"average in the old logs, and {mean_turns(new):,.0f} in the new. Either the work is "
        "different, or the change altered how many turns the agent needs.",
        Mismatch.MODELS: "The old and the new logs use different models.",
        Mismatch.PRICES: "The calls were priced differently, by their date, service tier or speed.",
        Mismatch.TOOLS: "The agent calls mostly different tools, so the work may be different.",
        Mismatch.BASIS: f"The old bill is {old.basis}, and the new one is {new.basis}.",
    }
    return [words[mismatch] for mismatch in comparison.mismatches]


def _in_words(change: Change) -> str:
    if not change.old:
        return money(change.usd, "+")
    words = _more_or_less(change.new / change.old)
    if change.ratio_interval is None or change.margin is None:
        return words
    low, high = change.ratio_interval
    interval = f"95% interval: from {_more_or_less(low)} to {_more_or_less(high)}"
    is_clear = abs(change.usd) > change.margin and not low <= 1 <= high
    return f"{words} ({interval})" if is_clear else f"no clear change ({interval})"


def _more_or_less(ratio: float) -> str:
    if round(ratio, 2) == 1:
        return "the same"
    return f"{1 - ratio:.0%} less" if ratio < 1 else f"{ratio - 1:.0%} more"


def _reason_for_misses(bill: Bill) -> str:
    main = bill.misses[0]
    share = main.usd / bill.parts[Part.CACHE_MISSES]
    if main.cause is Cause.UNKNOWN:
        which = "them" if share > 0.95 else "most of them" if share > 0.5 else "many of them"
        return f", and the logs do not show the cause of {which}"
    later_turns = sum(len(each.turns) - 1 for each in bill.conversations)
    on = "on every call" if main.calls >= later_turns else f"on {counted(main.calls, 'call')}"
    degree = "" if share > 0.95 else "mostly " if share > 0.5 else "partly "
    return f", {degree}because {_CAUSES[main.cause].format(on=on)}"


def _action(bill: Bill, best: Saving, reason: str) -> str:
    causes = [misses.cause for misses in bill.misses]
    changed = [c for c in causes if c in CHANGED_PREFIX]
    if reason and best.lever is Lever.STABLE_PREFIX and changed == causes[:1]:
        return "Keeping it the same"
    return ACTIONS[best.lever]


def _guess_mark(bill: Bill) -> str:
    return " (at a guessed price)" if bill.guessed_prices else ""
