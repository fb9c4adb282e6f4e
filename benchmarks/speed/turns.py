from functools import partial

from benchmarks.speed.ratio import Ratio, side_by_side
from ctxsweep.runs.plan import make_plan
from ctxsweep.runs.spec import SweepSpec
from ctxsweep.runs.work import run_offline


def milliseconds_per_turn(strategy, length, seeds):
    plan = make_plan(SweepSpec(strategies=strategy, lengths=length, seeds=seeds))
    runs = [run_offline(job) for job in plan.jobs() if job.configuration.strategy == strategy]
    assert all(run.ending == "done" for run in runs)
    return 1000 * sum(run.seconds for run in runs) / sum(len(run.turns) for run in runs)


def measure(folder):
    for strategy in ("trimming", "batched", "ledger", "workset", "retrieval"):
        at = partial(milliseconds_per_turn, strategy)
        times = side_by_side(partial(at, 500, 1), partial(at, 50, 5))
        yield Ratio(f"a turn of `{strategy}` at length 500 / at 50", *times, "ms", at_most=1.5)
