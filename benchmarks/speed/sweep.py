from itertools import count

from benchmarks.speed.plain_script import run_plainly
from benchmarks.speed.ratio import Ratio, seconds, side_by_side
from ctxsweep.analysis.results import load_results
from ctxsweep.runs.measures.measure import TURNS
from ctxsweep.runs.spec import SimulationSpec
from ctxsweep.sweeps.launch import begin
from ctxsweep.sweeps.plan import make_plan
from ctxsweep.sweeps.store.database import Store
from ctxsweep.sweeps.workers import stop_workers


def measure(folder):
    plan, numbers = make_plan(SimulationSpec()), count()

    def ours():
        """Into a new file each time, so that nothing is reused."""
        store = Store(folder / f"{next(numbers)}.duckdb")
        return store, begin(store, plan).run(workers=2)

    def plain():
        return [run_plainly(job) for job in plan.jobs()]

    stored = [(run[TURNS], run.quality) for run in load_results(*ours()).runs]
    assert stored == plain(), "the two did not do the same work"
    times = side_by_side(lambda: seconds(plain), lambda: seconds(ours), rounds=3)
    stop_workers()
    yield Ratio("a plain script / the default sweep on two warm workers", *times, "s", at_least=4)
