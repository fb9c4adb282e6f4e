"""Budgets as people type them, and the stops of a slider."""

import re

from ctxsweep.runtime.errors import InputError

_GROUPED = re.compile(r"[1-9]\d{0,2}(,\d{3})+")
_SPACED = re.compile(r"[1-9]\d{0,2}(\s\d{3})+")
_BUDGET = re.compile(r"(?P<whole>[1-9][\d_]{0,11})|(?P<thousands>\d{1,6}(\.\d{1,3})?) ?[kK]")

MOST_ON_A_SLIDER = 1_000_000
STOPS = (500, 750, *(base << n for n in range(10) for base in (1000, 1500)), MOST_ON_A_SLIDER)
"""Two for each doubling."""


def stops_between(least: int, most: int) -> list[int]:
    """The slider's stops in a range, widened where needed to give at least three."""
    above = [stop for stop in STOPS if stop >= least]
    inside = [stop for stop in above if stop <= most]
    return inside if len(inside) >= 3 else [*STOPS[-3:]] if len(above) < 3 else above[:3]


def parse_budgets(text: str) -> list[int]:
    """Read `64000`, `64,000`, `64 000` or `64k`, or several budgets between commas."""
    parts = [part.strip() for part in text.split(",")]
    if _GROUPED.fullmatch(text.strip()):
        one = "".join(parts)
        if any(part.startswith("0") for part in parts):
            return [int(one)]
        raise InputError(
            f"{text!r} can be one budget or {len(parts)}: write {one}, or '{', '.join(parts)}'"
        )
    budgets = []
    for part in parts:
        match = _BUDGET.fullmatch("".join(part.split()) if _SPACED.fullmatch(part) else part)
        budgets.append(
            (match and int(match["whole"] or round(1000 * float(match["thousands"])))) or 0
        )
        if not budgets[-1]:
            raise InputError(f"{part!r} is no budget: write a whole number from 1, as 4000 or 32k")
    return budgets
