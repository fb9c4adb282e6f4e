"""Replay with re-reads against the last commit without them, which git writes out for the run."""

import os
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.long_corpus import TRACES, long_corpus
from benchmarks.speed.ratio import Ratio, side_by_side

WITHOUT_REREADS = "0d4eab4"
ROOT = Path(__file__).parents[2]
STRATEGIES = ("baseline", "trimming", "batched", "masking", "ledger", "summary")

_IMPORTS = """
from ctxsweep.logs.trace import Trace
from ctxsweep.runs.spec import ReplaySpec
from ctxsweep.sweeps.plan import make_plan
"""
_OLD_IMPORTS = """
from ctxsweep.runs.plan import make_plan
from ctxsweep.runs.spec import SweepSpec as ReplaySpec
from ctxsweep.traces.trace import Trace
"""
_REPLAY = """
import sys, time
from pathlib import Path
import ctxsweep.runs.replay
from ctxsweep.runs.work import run_offline

source, folder, strategy = sys.argv[1:]
assert ctxsweep.__file__.startswith(source)
traces = [Trace.from_content(p.read_bytes(), p.name) for p in Path(folder).glob("*.json")]
spec = ReplaySpec(strategies=strategy, max_tokens=32_000, counter="approximate")
plan = make_plan(spec, traces)
jobs = [job for job in plan.jobs() if job.configuration.strategy == strategy]
started = time.process_time()
assert all(run_offline(job).needs for job in jobs)
print(time.process_time() - started)
"""


def cpu_seconds(imports, source, folder, strategy):
    command = [sys.executable, "-c", imports + _REPLAY, source, folder, strategy]
    return float(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(source)}))


def measure(folder):
    if not TRACES.is_dir():
        print(f"rereads: skipped, since {TRACES} is absent", file=sys.stderr)
        return
    archive = subprocess.check_output(["git", "archive", WITHOUT_REREADS, "core"], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    for number, (_, trace) in enumerate(long_corpus()):
        # Without the calls' usage, whose stored form the older code may not read.
        (folder / f"{number}.json").write_bytes(replace(trace, calls={}).content)
    for strategy in STRATEGIES:
        sides = [
            partial(cpu_seconds, _IMPORTS, ROOT / "core", folder, strategy),
            partial(cpu_seconds, _OLD_IMPORTS, folder / "core", folder, strategy),
        ]
        what = (
            f"`{strategy}` on the long corpus, plain and with re-reads / plain at {WITHOUT_REREADS}"
        )
        yield Ratio(what, *side_by_side(*sides, rounds=3), "s of CPU", at_most=2.5)
