"""Budgets as people type them, on the command line and on a page."""

import re
from collections.abc import Callable

from ctxsweep.errors import InputError

_GROUPED = re.compile(r"[1-9]\d{0,2}(,\d{3})+")
_BUDGET = re.compile(r"(?P<whole>[1-9][\d_]{0,11})|(?P<thousands>\d{1,6}(\.\d{1,3})?) ?[kK]")


def parse_budgets(text: str, warn: Callable[[str], object]) -> list[int]:
    """`4000`, `4,000`, `4k`, or several between commas."""
    parts = [part.strip() for part in text.split(",")]
    if _GROUPED.fullmatch(text.strip()):
        one = "".join(parts)
        if any(part.startswith("0") for part in parts):
            return [int(one)]
        either = f"{text!r} can be one budget or {len(parts)}: write {one}, or '{', '.join(parts)}'"
        # A budget under 100 is more likely the start of a number than a budget.
        if len(parts[0]) < 3:
            raise InputError(either)
        warn(f"{either}. It is read as {len(parts)}")
    budgets = []
    for part in parts:
        match = _BUDGET.fullmatch(part)
        budgets.append(
            (match and int(match["whole"] or round(1000 * float(match["thousands"])))) or 0
        )
        if not budgets[-1]:
            raise InputError(f"{part!r} is no budget: write a whole number from 1, as 4000 or 32k")
    return budgets
