import time
import tracemalloc
from functools import partial

from benchmarks.speed.histories import editing_history, long_history
from benchmarks.speed.ratio import Ratio, side_by_side
from ctxsweep.logs.trace import Trace
from ctxsweep.runs.prepared_trace import kept_traces
from ctxsweep.runs.spec import DEFAULT_STRATEGIES, ReplaySpec
from ctxsweep.runs.work import run_offline
from ctxsweep.sweeps.plan import make_plan
from ctxsweep.sweeps.workers import shared_workers, stop_workers


def replay(plan):
    kept_traces.cache_clear()
    assert all(run_offline(job).needs for job in plan.jobs())


def peak_megabytes(plan):
    """Of what the replay itself allocates: the imports would hide it."""
    tracemalloc.start()
    replay(plan)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def replay_seconds(times, plan):
    """The short history is replayed ten times, so that other load weighs alike on both sides."""
    started = time.process_time()
    for _ in range(times):
        replay(plan)
    return (time.process_time() - started) / times


def in_a_worker(measurement, plan):
    """Where replays run."""
    return shared_workers(1).submit(measurement, plan).result()


def measure(folder):
    for name, history in (("reads", long_history), ("edits", editing_history)):
        plans = [
            make_plan(ReplaySpec(strategies=DEFAULT_STRATEGIES), [Trace(name, history(n))])
            for n in (9000, 900)
        ]
        in_a_worker(replay, plans[1])
        timed = [
            partial(in_a_worker, partial(replay_seconds, times), plan)
            for times, plan in zip((1, 10), plans, strict=True)
        ]
        what = f"trimming and selective on 9,000 messages of {name} / of 900"
        yield Ratio(f"{what}, in time", *side_by_side(*timed, rounds=3), "s of CPU", at_most=12)
        peaks = [in_a_worker(peak_megabytes, plan) for plan in plans]
        yield Ratio(f"{what}, in peak memory", *peaks, "MB", at_most=12)
    stop_workers()
