"""`advise` against a replay of the baseline alone, each a whole command with one worker."""

import json
import os
import subprocess
import sys

from benchmarks.speed.ratio import Ratio
from ctxsweep.logs.sample import sample_traces
from ctxsweep.runtime.history.messages import to_openai

# It runs the command, and notes the processor time at its first answer and its peak memory.
_COMMAND = """
import resource, sys, time
from ctxsweep.cli.main import main

class Watched:
    first = None
    def write(self, text):
        if text.startswith("Provisional") and self.first is None:
            self.first = time.process_time()
    def flush(self): pass
    def isatty(self): return False

out, sys.stderr = sys.stdout, Watched()
sys.stdout = Watched()
assert main(sys.argv[1:]) == 0
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
print(time.process_time(), sys.stderr.first or 0, peak, file=out, flush=True)
"""


def run(folder, *arguments):
    """The seconds in all, the seconds to the first answer, and the peak megabytes."""
    database = folder / f"{len(list(folder.iterdir()))}.duckdb"
    command = [sys.executable, "-c", _COMMAND, *arguments, "--workers=1", f"--db={database}"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return [float(figure) for figure in done.stdout.split()]


def write_conversations(path, count):
    """Copies of the sample's shortest conversation, each with a request of its own."""
    messages = list(map(to_openai, sample_traces()[-1].messages))
    with path.open("w") as file:
        for number in range(count):
            request = messages[1] | {"content": f"Shift {number}. {messages[1]['content']}"}
            print(json.dumps({"messages": [messages[0], request, *messages[2:]]}), file=file)
    return path


def measure(folder):
    """Set CTXSWEEP_LONG_LOGS to a folder of long logs for the first two ratios."""
    if logs := os.environ.get("CTXSWEEP_LONG_LOGS"):
        baseline, *_ = run(folder, "replay", logs, "--strategy=baseline")
        whole, first, _ = run(folder, "advise", "--logs", logs)
        yield Ratio("advise / a replay of the baseline", whole, baseline, "s of CPU", at_most=6)
        yield Ratio("its first answer / that replay", first, baseline, "s of CPU", at_most=2)
    many, few = (
        run(folder, "advise", "--logs", write_conversations(folder / f"{count}.jsonl", count))
        for count in (1000, 100)
    )
    what = "advise on 1,000 conversations / on 100"
    yield Ratio(f"{what}, in time", many[0], few[0], "s of CPU", at_most=10)
    yield Ratio(f"{what}, in peak memory", many[2], few[2], "MB", at_most=10)
