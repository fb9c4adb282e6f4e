"""Retention and cost against how long the history had grown, pooled over traces."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ctxsweep.analysis.summary import Run
from ctxsweep.runs.measures.needs import Needs
from ctxsweep.runs.records import NeedKind, RunResult
from ctxsweep.runtime.history.messages import from_openai
from ctxsweep.runtime.history.transcript import Transcript

BANDS = 8


def needs_by_turn(run: RunResult) -> Counter[int | None]:
    """Runs store only the needs that they lost."""
    transcript = Transcript.unpack(run.history, run.views)
    needs = Needs([from_openai(message) for message in transcript.messages])
    return Counter(
        turn.turn
        for turn in run.turns
        for need in needs.at(turn.position)
        if need.kind == NeedKind.VALUE
    )


def by_history(
    runs: Sequence[Run],
    turns: pd.DataFrame,
    lost: pd.DataFrame,
    needs: Mapping[str | None, Counter[int | None]],
) -> pd.DataFrame:
    """A row for each series and band of history. `needs` is `needs_by_turn` of each trace."""
    trace_of = {run.id: run.trace for run in runs}
    missed = lost[~lost["correct"].astype(bool)]
    misses = Counter(zip(missed["run_id"], missed["turn"], strict=True))
    places = list(zip(turns["run_id"], turns["turn"], strict=True))
    width = (turns["history_tokens"].max() + 1) / BANDS
    counted = turns.assign(
        needs=[needs[trace_of[run_id]][turn] for run_id, turn in places],
        lost=[misses[place] for place in places],
        band=turns["history_tokens"] // width,
    )
    bands = counted.groupby(["series", "band"], sort=False).agg(
        history_tokens=("history_tokens", "mean"),
        turns=("turn", "size"),
        needs=("needs", "sum"),
        lost=("lost", "sum"),
        flagged=("flagged", "sum"),
        cost_usd=("cost_usd", "mean"),
    )
    bands["retention"] = 1 - bands["lost"] / bands["needs"].replace(0, np.nan)
    return bands.reset_index().sort_values("band", kind="stable")
