"""What the quick search picks, against a grid of the strategies at all the slider's budgets.

python -m benchmarks.search LOGS...

Each argument is one set of logs: a file, a folder, or quoted file names such as 'logs/go-*'.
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
COLUMNS = ("logs", "conversations", "search", "runs", "grid", "runs", "the search costs more by")


def replayed(store, traces, **values):
    plan = make_plan(ReplaySpec(**values), traces, trusted=True)
    return load_results(store, begin(store, plan).run(workers=1))


def compare(logs, store):
    """Print the row of one set of logs. Returns by what share the search's choice is dearer."""
    traces = read_paths(sorted(logs.parent.glob(logs.name)) or [logs]).traces
    baseline = replayed(store, traces, strategies=())
    budgets = stored_range(store, baseline)
    search = Search(baseline, budgets)
    run_search(store, search, workers=1)
    stops = stops_between(budgets.smallest, budgets.peak_tokens)
    # These two are slow, and with a cache they cost far more than keeping everything.
    sliding = [f"{name}:max_tokens={stop}" for name in SLIDING_STRATEGIES for stop in stops[2::3]]
    grid = replayed(store, traces, strategies=(*STRATEGIES, *sliding), max_tokens=stops)
    # The choice is missing where the agent should keep its present way.
    quick = search.recommendation.choice or eligible(search.recommendation.finalists)[0]
    cheapest = eligible(recommend(grid.runs).finalists)[0]
    above = quick.cost / cheapest.cost - 1
    cells = [logs.name, len(traces), f"`{quick.row.series}`", f"{len(search.runs):,}"]
    print_row([*cells, f"`{cheapest.row.series}`", f"{len(grid.runs):,}", f"{above:.1%}"])
    return above


def print_row(cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def main(sets):
    print_row(COLUMNS)
    print_row(["---"] * len(COLUMNS))
    met = 0
    for logs in map(Path, sets):
        with tempfile.TemporaryDirectory() as folder:
            met += compare(logs, Store(Path(folder) / "results.duckdb")) <= MOST_ABOVE
    print(f"\nThe search is within {MOST_ABOVE:.0%} of the grid on {met} of {len(sets)} sets.")
    return met == len(sets)


if __name__ == "__main__":
    if not sys.argv[1:]:
        sys.exit(__doc__)
    sys.exit(0 if main(sys.argv[1:]) else 1)
