"""The tables of a bill, as plain text, for the terminal, the Costs page and the reports."""

from dataclasses import dataclass
from functools import partial

from ctxsweep.analysis.bill.against import Comparison
from ctxsweep.analysis.bill.bill import Bill
from ctxsweep.analysis.bill.levers import Lever, Saving
from ctxsweep.analysis.bill.misses import Cause
from ctxsweep.analysis.bill.parts import Part
from ctxsweep.report.bill.sentences import money

PART_NAMES = {
    Part.OPENING: "Opening, sent again",
    Part.HISTORY: "History, sent again",
    Part.CACHE_MISSES: "Cache misses",
    Part.NEW_INPUT: "New input",
    Part.OUTPUT: "Output",
}
PART_MEANINGS = {
    Part.OPENING: "The system prompt, tools and task, at the cache's read price",
    Part.HISTORY: "Earlier turns, at the cache's read price",
    Part.CACHE_MISSES: "The extra cost of repeated text that was not read from the cache",
    Part.NEW_INPUT: "Text that was sent for the first time",
    Part.OUTPUT: "Replies, with thinking",
}
CAUSE_NAMES = {
    Cause.NOT_CACHED: "Caching was not asked for",
    Cause.MODEL_CHANGED: "The model changed",
    Cause.TOOLS_CHANGED: "The tools changed",
    Cause.SYSTEM_PROMPT_CHANGED: "The system prompt changed",
    Cause.EXPIRED: "The cache had expired",
    Cause.HISTORY_EDITED: "The history was edited",
    Cause.UNKNOWN: "The log does not say",
}
LEVER_NAMES = {
    Lever.STABLE_PREFIX: "Keep the prefix stable",
    Lever.ENABLE_CACHING: "Turn caching on",
    Lever.LONGER_CACHE: "Use the longer cache",
    Lever.UNUSED_TOOLS: "Remove unused tools",
    Lever.MANAGE_HISTORY: "Manage the history",
}


@dataclass(frozen=True)
class Table:
    """A table whose first column is text, and whose other columns are figures."""

    header: tuple[str, ...]
    rows: list[tuple[str, ...]]


def parts_table(bill: Bill) -> Table:
    rows = [
        (PART_NAMES[p], _cost(bill, usd), f"{bill.share(usd):.0%}") for p, usd in bill.parts.items()
    ]
    return Table(("Part of the bill", "Cost", "Share"), list(rows))


def misses_table(bill: Bill) -> Table:
    rows = [(CAUSE_NAMES[m.cause], f"{m.calls:,}", _cost(bill, m.usd)) for m in bill.misses]
    return Table(("Cause of cache misses", "Calls", "Cost"), list(rows))


def tools_table(bill: Bill, most: int | None = None) -> Table:
    """The cost of each tool's results. The tools' names are text from the logs."""
    rows = [
        (t.tool, f"{t.calls:,}", f"{t.tokens:,}", _cost(bill, t.usd)) for t in bill.tools[:most]
    ]
    shown = f" (top {len(rows)} of {len(bill.tools)})" if len(rows) < len(bill.tools) else ""
    return Table((f"Results of the tool{shown}", "Calls", "Tokens", "Cost"), list(rows))


def saving_text(saving: Saving) -> str:
    figures = f"{money(saving.usd)} ({saving.share:.0%})"
    return f"at most {figures}" if saving.at_most else figures


def changes_table(comparison: Comparison, *, per_call: bool) -> Table:
    changes = comparison.per_call if per_call else comparison.per_conversation
    title = "Per call" if per_call else "Per conversation"
    show = partial(money, beside=max(changes[None].old, changes[None].new))
    rows: list[tuple[str, ...]] = []
    for part, change in changes.items():
        interval = " to ".join(show(bound, "+") for bound in change.interval or ()) or "unknown"
        name = PART_NAMES[part] if part else "Total"
        rows.append((name, show(change.old), show(change.new), show(change.usd, "+"), interval))
    return Table((title, "Old", "New", "Change", "95% interval"), rows)


def _cost(bill: Bill, usd: float) -> str:
    return money(usd, beside=bill.total_usd)
