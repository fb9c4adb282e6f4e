"""What the quick search picks, against a grid of the strategies at all the slider's budgets.

python -m benchmarks.search FOLDER
"""

import sys
import tempfile
from pathlib import Path

from ctxsweep.analysis.advice.recommendation import eligible, recommend
from ctxsweep.analysis.advice.search import SLIDING_STRATEGIES, STRATEGIES, Search
from ctxsweep.analysis.advice.stored import run_search, stored_range
from ctxsweep.analysis.results import load_results
from ctxsweep.logs.read import read_paths
from ctxsweep.runs.spec import ReplaySpec
from ctxsweep.runtime.budgets import stops_between
from ctxsweep.sweeps.launch import begin
from ctxsweep.sweeps.plan import make_plan
from ctxsweep.sweeps.store.database import Store

MOST_ABOVE = 0.02


def replayed(store, traces, **values):
    plan = make_plan(ReplaySpec(**values), traces, trusted=True)
    return load_results(store, begin(store, plan).run(workers=1))


def main(logs, store):
    traces = read_paths([logs]).traces
    baseline = replayed(store, traces, strategies=())
    budgets = stored_range(store, baseline)
    search = Search(baseline, budgets)
    run_search(store, search, workers=1)
    stops = stops_between(budgets.smallest, budgets.peak_tokens)
    # These two are slow, and with a cache they cost far more than keeping everything.
    sliding = [f"{name}:max_tokens={stop}" for name in SLIDING_STRATEGIES for stop in stops[2::3]]
    grid = replayed(store, traces, strategies=(*STRATEGIES, *sliding), max_tokens=stops)
    quick, cheapest = search.recommendation.choice, eligible(recommend(grid.runs).finalists)[0]
    print("| found by | runs | configuration | dollars a conversation |\n| --- | --- | --- | --- |")
    for name, runs, found in (
        ("the search", search.runs, quick),
        ("the grid", grid.runs, cheapest),
    ):
        print(f"| {name} | {len(runs):,} | `{found.row.series}` | {found.cost:.3f} |")
    above = quick.cost / cheapest.cost - 1
    print(f"\nThe search's choice costs {above:.1%} more. The target is {MOST_ABOVE:.0%} at most.")
    return above <= MOST_ABOVE


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(0 if main(sys.argv[1], Store(Path(folder) / "results.duckdb")) else 1)
