import pytest

from ctxsweep.analysis.advice.stored import stored_range
from ctxsweep.logs.read import read_paths
from ctxsweep.runs.log_budgets import budget_stops
from ctxsweep.runtime.budgets import STOPS
from tests.histories import CASES
from tests.stored_sweeps import swept


@pytest.mark.parametrize("name", ["plain", "already-managed", "already-summarised"])
def test_the_slider_starts_at_the_smallest_budget_that_the_search_tries(store, name):
    traces = read_paths([CASES / f"bills/{name}.jsonl.gz"]).traces[:2]
    smallest = stored_range(store, swept(store, traces, strategies=())).smallest
    assert budget_stops(traces)[0] == min(stop for stop in STOPS if stop >= smallest)
