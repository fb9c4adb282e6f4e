import time
from functools import partial

from benchmarks.speed.histories import editing_history
from benchmarks.speed.ratio import Ratio, side_by_side
from ctxsweep.runs.spec import SimulationSpec
from ctxsweep.runs.work import run_offline
from ctxsweep.runtime.strategies.registry import parse_strategy
from ctxsweep.runtime.strategies.viewer import Viewer, recorded_views
from ctxsweep.sweeps.plan import make_plan


def milliseconds_per_turn(strategy, length, seeds):
    plan = make_plan(SimulationSpec(strategies=strategy, lengths=length, seeds=seeds))
    jobs = [job for job in plan.jobs() if job.configuration.strategy == strategy]
    started = time.process_time()
    runs = list(map(run_offline, jobs))
    assert all(run.ending == "done" for run in runs)
    return 1000 * (time.process_time() - started) / sum(len(run.turns) for run in runs)


def milliseconds_per_view(spec, messages):
    started = time.process_time()
    views = sum(1 for _ in recorded_views(messages, Viewer(parse_strategy(spec))))
    return 1000 * (time.process_time() - started) / views


def measure(folder):
    for strategy in ("trimming", "batched", "ledger", "workset", "retrieval"):
        at = partial(milliseconds_per_turn, strategy)
        times = side_by_side(partial(at, 500, 1), partial(at, 50, 5))
        yield Ratio(f"a turn of `{strategy}` at length 500 / at 50", *times, "ms", at_most=1.5)
    over = partial(milliseconds_per_view, "workset:max_tokens=32000")
    sides = (partial(over, editing_history(size)) for size in (10_000, 1000))
    what = "a view of `workset` at 32,000 tokens, over 10,000 messages / over 1,000"
    yield Ratio(what, *side_by_side(*sides, rounds=3), "ms", at_most=1.5)
