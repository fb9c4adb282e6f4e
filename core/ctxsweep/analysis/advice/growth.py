"""What the baseline alone says: how the history grows, and between which budgets to look."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import pandas as pd

from ctxsweep.analysis.paired import paired_difference
from ctxsweep.analysis.summary import Run, longest, measured, of_series, summarise
from ctxsweep.runs.log_budgets import working_budget
from ctxsweep.runs.measures.measure import PEAK, QUALITY, TURNS

KNEE_DROP = 0.05
_SHORTENED_CALL, _SHORTENED_RESULT = 250, 30
"""Generous sizes for what is left of a message that has been shortened as far as it goes."""
KINDS = {"tool": "tool results", "ai": "AI messages", "human": "human messages"}


@dataclass(frozen=True)
class QualityDrop:
    """The size of prompt from which the baseline's quality falls."""

    tokens: int
    """The view at which quality has fallen `KNEE_DROP` under that of the shortest length."""
    from_quality: float
    to_quality: float
    """At the longest length."""
    clear: bool
    """Whether the paired interval of the whole fall leaves out zero."""


@dataclass(frozen=True)
class BudgetRange:
    """The budgets that are worth trying, and the figures that they come from."""

    growth_per_turn: float
    growth_shares: dict[str, float]
    """By kind of message, the largest first."""
    opening_tokens: int
    """The system prompt and the task."""
    peak_tokens: int
    knee: QualityDrop | None
    smallest: int
    largest: int
    uncuttable_tokens: int = 0
    """The most that one turn must keep, whatever the cap."""


def round_budget(tokens: float, *, up: bool = True) -> int:
    """A budget rounded to two significant figures, and to whole hundreds."""
    unit = max(10 ** (len(str(int(tokens))) - 2), 100)
    return int(max((math.ceil if up else math.floor)(tokens / unit), 1) * unit)


def baseline_runs(runs: Sequence[Run]) -> list[Run]:
    """The baseline's measured runs, with the memory that scored best where there are several."""
    baseline = [run for run in measured(runs) if run.spec.is_baseline and run[TURNS]]
    if not baseline:
        return []
    best = max(summarise(longest(baseline)), key=lambda row: (row.runs, row[QUALITY] or 0))
    return of_series(baseline, best.series)


def budget_range(baseline: Sequence[Run], turns: pd.DataFrame) -> BudgetRange:
    """The range for a baseline's runs. `turns` are those of `longest(baseline)`."""
    by_run = turns.groupby("run_id")
    steps = by_run[["history_tokens", *(f"{kind}_tokens" for kind in KINDS)]].diff()
    # A step down is the start of another thread.
    steps = steps[steps["history_tokens"] > 0].clip(lower=0)
    growth = float(steps["history_tokens"].mean()) if len(steps) else 0.0
    added = {kind: float(steps[f"{kind}_tokens"].sum()) for kind in KINDS}
    shares = {kind: tokens / (sum(added.values()) or 1) for kind, tokens in added.items()}
    first = by_run.head(1)
    opening = int((first["system_tokens"] + first["human_tokens"]).max())
    peak, knee = int(turns["view_tokens"].max()), find_quality_drop(baseline)
    uncuttable = _uncuttable(turns)
    smallest = round_budget(max(working_budget(opening, growth), uncuttable))
    largest = round_budget(knee.tokens, up=False) if knee else round_budget(peak)
    ranked = dict(sorted(shares.items(), key=lambda share: -share[1]))
    largest = max(smallest, largest)
    return BudgetRange(growth, ranked, opening, peak, knee, smallest, largest, uncuttable)


def _uncuttable(turns: pd.DataFrame) -> int:
    """The system prompt, the first and the latest request, and the newest exchange cut short."""
    ids, sizes = turns["run_id"], turns[["human_tokens", "ai_tokens", "position"]]
    added = sizes.groupby(ids).diff().clip(lower=0).fillna(0)
    request = added["human_tokens"].where(added["human_tokens"] > 0).groupby(ids).ffill().fillna(0)
    task = turns["human_tokens"].groupby(ids).transform("first")
    reply = added["ai_tokens"].clip(upper=_SHORTENED_CALL * added["position"])
    stubs = _SHORTENED_RESULT * added["position"]
    return int((turns["system_tokens"] + task + request + reply + stubs).max())


def find_quality_drop(baseline: Sequence[Run]) -> QualityDrop | None:
    """Where quality falls for good, interpolated in log tokens between two lengths."""
    points = [
        (quality, row[PEAK] or 1, row.length)
        for row in summarise(baseline)
        if row.length is not None and (quality := row[QUALITY]) is not None
    ]
    if len(points) < 2 or points[-1][0] >= (level := points[0][0] - KNEE_DROP):
        return None
    above, below = next((a, b) for a, b in reversed(list(pairwise(points))) if a[0] >= level)
    tokens = above[1] * math.pow(below[1] / above[1], (above[0] - level) / (above[0] - below[0]))
    longer, shorter = (
        [replace(run, length=None) for run in baseline if run.length == length]
        for *_, length in (points[-1], points[0])
    )
    fall = paired_difference(longer, shorter, QUALITY)
    return QualityDrop(round(tokens), points[0][0], points[-1][0], fall.is_clear)
