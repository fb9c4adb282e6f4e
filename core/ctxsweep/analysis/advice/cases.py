"""Which cases a search compares its candidates on, and which it holds out to confirm the best."""

from collections.abc import Collection, Iterable, Sequence

from ctxsweep.analysis.summary import Run
from ctxsweep.runs.records import Cell

SEARCH_SEEDS, HELD_OUT_SEEDS = 5, 15
MOST_SEARCHED_TRACES = 8


def search_cells(baseline: Sequence[Run]) -> set[Cell]:
    """The first seeds, or traces of all sizes. `baseline` holds its runs at one length.

    An evaluation has no search, so none of its tasks is held out.
    """
    kind = baseline[0].kind
    if kind.tasks:
        return {run.cell for run in baseline}
    if not kind.traces:
        first = min(run.seed or 0 for run in baseline)
        return {run.cell for run in baseline if (run.seed or 0) < first + SEARCH_SEEDS}
    by_size = sorted(baseline, key=lambda run: (not run.needs, -run.history_tokens, run.trace))
    stride = max(-(-len(by_size) // MOST_SEARCHED_TRACES), 2)
    return {run.cell for run in by_size[(stride - 1) // 2 :: stride]}


def among(runs: Iterable[Run], cells: Collection[Cell]) -> list[Run]:
    return [run for run in runs if run.cell in cells]


def by_series(runs: Iterable[Run]) -> dict[str, list[Run]]:
    found: dict[str, list[Run]] = {}
    for run in runs:
        found.setdefault(run.series, []).append(run)
    return found


def count_cases(runs: Sequence[Run]) -> int:
    """The number of seeds, traces or tasks among one configuration's runs at one length."""
    return len({run.trace or run.seed for run in runs})
