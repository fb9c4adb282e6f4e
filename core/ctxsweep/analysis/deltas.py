"""What each turn gained or lost, in tokens and dollars."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ctxsweep.analysis.summary import Run

KINDS = ("system", "schema", "human", "ai", "tool")
_AGAINST_BASELINE = {
    "delta_tokens": "billed_tokens",
    "delta_usd": "cost_usd",
    "delta_uncached_usd": "cost_uncached_usd",
}
_SIZES = ("history_tokens", "view_tokens", *(f"{kind}_tokens" for kind in KINDS))


def turn_deltas(turns: pd.DataFrame, pairs: Sequence[tuple[Run, Run]]) -> pd.DataFrame:
    """One row per turn, from `load_turns` and (run, its baseline run) pairs.

    Sizes and `cut_*` (own history minus view) are means over the runs that reached the turn.
    `delta_*` (this run minus the baseline's) are means over all pairs, a run that has ended
    counting as zero, so that `running_*` ends at the difference between the mean totals.
    Runs with a closed loop add `rereads` and the `*_with_rereads_usd` of those two.
    """
    ids, numbers = turns["run_id"].to_numpy(), turns["turn"].to_numpy()
    own = np.isin(ids, [run.id for run, _ in pairs])
    base = np.isin(ids, [baseline.id for _, baseline in pairs])
    last = int(numbers[own | base].max(initial=0))

    def total(column: str, which: np.ndarray) -> np.ndarray:
        weights = turns[column].to_numpy(dtype=float)[which]
        return np.bincount(numbers[which], weights, minlength=last + 1)[1:]

    reached = np.bincount(numbers[own], minlength=last + 1)[1:]
    divisor = np.where(reached > 0, reached, np.nan)
    columns = {"turn": np.arange(1, last + 1), "runs": reached, "flagged": total("flagged", own)}
    columns |= {name: total(name, own) / divisor for name in _SIZES}
    columns["cut_tokens"] = columns["history_tokens"] - columns["view_tokens"]
    for suffix in ("usd", "uncached_usd"):
        saved = total(f"whole_{suffix}", own) - total(f"cost_{suffix}", own)
        columns[f"cut_{suffix}"] = saved / divisor
    against = dict(_AGAINST_BASELINE)
    if pairs and all(run.rereads is not None for pair in pairs for run in pair):
        against["delta_with_rereads_usd"] = "cost_with_rereads_usd"
        columns["rereads"] = total("rereads", own)
    for name, column in against.items():
        columns[name] = (total(column, own) - total(column, base)) / max(len(pairs), 1)
        columns[name.replace("delta", "running")] = np.cumsum(columns[name])
    return pd.DataFrame(columns)


def payoff_turn(running: "pd.Series[float]") -> int | None:
    """The turn from which the running difference stays below zero; None if it never does."""
    behind = np.flatnonzero(~(running.to_numpy() < -1e-12))
    first = int(behind[-1]) + 1 if len(behind) else 0
    return first + 1 if first < len(running) else None
