"""`ctxsweep bill` against only reading the same logs, each in a process of its own."""

import resource
import subprocess
import sys
from functools import partial

from benchmarks.speed.logs import langsmith_runs, whole_conversations, write_log
from benchmarks.speed.ratio import Ratio, side_by_side

_SIZE = 30 * 10**6
_READ = """
import sys
from ctxsweep.cli.traces import read_named
assert read_named([sys.argv[1]])
"""


def measure(folder):
    path = folder / "export.jsonl"
    formats = {"LangSmith runs": langsmith_runs, "whole conversations": whole_conversations}
    for what, records in formats.items():
        calls = write_log(path, records, _SIZE)
        bill = partial(_cpu_seconds, "-m", "ctxsweep", "bill", path)
        times = side_by_side(bill, partial(_cpu_seconds, "-c", _READ, path), rounds=3)
        yield Ratio(
            f"`bill` on {calls:,} calls as {what} / reading them", *times, "CPU s", at_most=1.5
        )


def _cpu_seconds(*arguments):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, *arguments], capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
