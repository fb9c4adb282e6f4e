import subprocess
import sys

from benchmarks.speed.ratio import Ratio

_RUNNER = """
import sys, psutil
from ctxsweep.sweeps.plan import make_plan
from ctxsweep.runs.spec import SimulationSpec
from ctxsweep.sweeps.store.database import Store
from ctxsweep.sweeps.launch import begin

sizes, process = [], psutil.Process()
plan = make_plan(SimulationSpec(lengths=0, seeds=int(sys.argv[2]) // 4))
runner = begin(Store(sys.argv[1]), plan)
sweep = runner.run(workers=2, on_progress=lambda _: sizes.append(process.memory_info().rss))
assert sweep.status == "done"
print(max(sizes) / 1e6)
"""


def measure(folder):
    peaks = [
        float(subprocess.check_output([sys.executable, "-c", _RUNNER, folder / runs, runs]))
        for runs in ("10000", "1000")
    ]
    yield Ratio("the runner's peak memory over 10,000 runs / over 1,000", *peaks, "MB", at_most=1.5)
