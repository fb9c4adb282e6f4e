"""The bill as `ctxsweep bill --json` prints it. Scripts rely on these keys."""

from dataclasses import asdict
from typing import Any

from ctxsweep.analysis.bill.against import Change, Comparison
from ctxsweep.analysis.bill.bill import Bill, Misses
from ctxsweep.analysis.bill.levers import Saving
from ctxsweep.analysis.bill.parts import Part
from ctxsweep.report.bill.sentences import how, mismatch_warnings, notes


def bill_as_json(bill: Bill) -> dict[str, Any]:
    parts = bill.parts.items()
    return {
        "total_usd": bill.total_usd,
        "calls": len(bill.calls),
        "traces": len(bill.conversations),
        "basis": bill.basis,
        "prices": bill.price_names,
        "price_guessed": bool(bill.guessed_prices),
        "notes": notes(bill),
        "parts": [{"part": part, "usd": usd, "share": bill.share(usd)} for part, usd in parts],
        "misses": list(map(_misses, bill.misses)),
        "tools": list(map(asdict, bill.tools)),
        "levers": [lever_as_json(bill, saving) for saving in bill.levers],
    }


def lever_as_json(bill: Bill, saving: Saving) -> dict[str, Any]:
    return {
        "lever": saving.lever,
        "saving_usd": saving.usd,
        "share": saving.share,
        "how": how(bill, saving.lever),
        "at_most": saving.at_most,
    }


def comparison_as_json(comparison: Comparison) -> dict[str, Any]:
    """The old bill's figures, and the changes from them."""
    return bill_as_json(comparison.old) | {
        "comparable": not comparison.mismatches,
        "warnings": mismatch_warnings(comparison),
        "per_conversation": [_change(*item) for item in comparison.per_conversation.items()],
        "per_call": [_change(*item) for item in comparison.per_call.items()],
    }


def _misses(misses: Misses) -> dict[str, Any]:
    figures = {"cause": misses.cause, "calls": misses.calls, "usd": misses.usd}
    return figures | {"difference": asdict(misses.difference)} if misses.difference else figures


def _change(part: Part | None, change: Change) -> dict[str, Any]:
    low, high = change.interval or (None, None)
    return {
        "part": part or "total",
        "old_usd": change.old,
        "new_usd": change.new,
        "change_usd": change.usd,
        "change_low": low,
        "change_high": high,
    }
