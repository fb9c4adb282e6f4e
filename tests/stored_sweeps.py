"""Small sweeps for tests."""

import subprocess
import sys
import time

from ctxsweep.analysis.results import load_results
from ctxsweep.runs.spec import ReplaySpec, SimulationSpec
from ctxsweep.sweeps.launch import begin
from ctxsweep.sweeps.plan import make_plan


def small_plan(traces=(), **values):
    small = {"strategies": ("trimming",), "max_tokens": 1500, "lengths": (0, 4), "seeds": 2}
    spec = (ReplaySpec if traces else SimulationSpec).from_values(small | values, "a test's spec")
    return make_plan(spec, traces, trusted=True)


def swept(store, traces=(), **values):
    return load_results(store, begin(store, small_plan(traces, **values)).run(workers=1))


def figures(rows):
    """The rows without their timings."""
    rows = [row if isinstance(row, dict) else row.as_json() for row in rows]
    return [{k: v for k, v in row.items() if k != "strategy_seconds"} for row in rows]


def start_command(*arguments, **options):
    command = [sys.executable, "-m", "ctxsweep", *map(str, arguments)]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    )


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return found
