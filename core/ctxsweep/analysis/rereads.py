"""A run's re-reads, one by one: what was missing, which cut dropped it, and what it cost."""

from collections import Counter
from itertools import pairwise

import pandas as pd

from ctxsweep.runs.records import RunResult


def reread_table(run: RunResult, turns: pd.DataFrame) -> pd.DataFrame:
    """A row for each missed need. `turns` is the run's `load_turns`.

    A re-read's cost stands on its first row alone, so that the columns add up.
    """
    cut, by_turn = _tokens_cut(run), turns.set_index("turn")
    numbers = pd.Series([need.turn for need in run.missed], dtype=int)

    def once(column: str) -> "pd.Series[float]":
        return numbers.map(by_turn[column]).astype(float).mask(numbers.duplicated())

    return pd.DataFrame(
        {
            "turn": numbers,
            "missing": [need.text for need in run.missed],
            "kind": [str(need.kind) for need in run.missed],
            "for the tool": [need.tool for need in run.missed],
            "from message": [need.source + 1 for need in run.missed],
            "dropped on turn": [need.dropped_turn for need in run.missed],
            "tokens cut then": [cut[need.dropped_turn] for need in run.missed],
            "tokens fetched": once("fetched_tokens"),
            "extra call": once("reread_usd"),
            "turn with it": once("cost_with_rereads_usd"),
            "turn without": once("cost_usd"),
        }
    )


def _tokens_cut(run: RunResult) -> Counter[int]:
    """How much more of the history each turn of the closed loop left out than the one before."""
    calls = run.closed_loop
    left_out = [0, *(call.history_tokens - call.view_tokens for call in calls)]
    cut: Counter[int] = Counter()
    for call, (before, after) in zip(calls, pairwise(left_out), strict=True):
        cut[call.turn] += max(after - before, 0)
    return cut
