"""What evaluating adds to a scripted agent that takes no time to think, in CPU time."""

import contextlib
import io
import runpy
import time
from pathlib import Path
from types import SimpleNamespace

import ctxsweep
from benchmarks.speed.ratio import Ratio, side_by_side

EXAMPLE = Path(__file__).parents[2] / "examples" / "invoices.py"
SPEC = "batched:max_tokens=2000"


def _cpu(work):
    started = time.process_time()
    work()
    return time.process_time() - started


def measure(folder):
    example = runpy.run_path(str(EXAMPLE))
    for invoices, count in ((8, 8), (60, 2)):
        names = [f"INV-{101 + number}" for number in range(invoices)]
        task = {"input": [f"Open {', '.join(names)}.", "The total of INV-101?"], "answer": ""}
        ours, own = _side_by_side(example, [task] * count, folder)
        what = f"what `evaluate` adds to runs of {invoices + 2} turns / those runs, in a plain loop"
        yield Ratio(what, ours - own, own, "s", at_most=1.5)


def _side_by_side(example, tasks, folder):
    make_agent, check = example["make_agent"], example["check"]

    def evaluated():
        with contextlib.redirect_stderr(io.StringIO()):
            report = ctxsweep.evaluate(make_agent, tasks, check, [SPEC], db=folder / "r.duckdb")
        assert report.status == "done" and all(row["sound"] for row in report.rows)

    def plain():
        for spec in ("baseline", SPEC):
            for task in tasks:
                agent = make_agent(
                    SimpleNamespace(model=None, middleware=ctxsweep.middleware(spec))
                )
                for text in task["input"]:
                    state = agent.invoke({"messages": [text]}, {"configurable": {"thread_id": "1"}})
                check(task, state)

    evaluated()  # Imports, and the making of the file, happen once.
    return side_by_side(lambda: _cpu(evaluated), lambda: _cpu(plain), rounds=3)
