"""Many short conversations: replayed by the command, then explored on the Sweep page."""

import json
import os
import subprocess
import sys
from pathlib import Path

from benchmarks.speed.histories import long_history
from benchmarks.speed.ratio import Ratio
from ctxsweep.runtime.history.messages import to_openai

_EXPLORE = """
import sys
from tests.pages import text_of
from tests.release.surfaces import browser
with browser() as visit:
    page = visit(f"/?sweep={sys.argv[1]}")
    page.select_slider("max_tokens").set_value(4000).run()
    assert "batched (4,000 tokens) keeps" in text_of(page)
    assert max(len(box.options) for box in page.selectbox) <= 40
    for name in ("costs", "inspect", "compare"):
        visit(f"/{name}?sweep={sys.argv[1]}")
"""


def used(folder, *arguments):
    """CPU seconds and peak megabytes of a Python process, and what it printed."""
    settings = {"CTXSWEEP_DB": str(folder / "results.duckdb"), "CTXSWEEP_WORKERS": "1"}
    with (folder / "out").open("w") as out, (folder / "err").open("w") as err:
        process = subprocess.Popen(
            [sys.executable, *arguments],
            cwd=Path(__file__).parents[2],
            env=os.environ | settings,
            stdout=out,
            stderr=err,
        )
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, (folder / "err").read_text()
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000, (folder / "out").read_text()


def replayed_and_explored(folder, count):
    """Each is the size of an airline conversation: 25 turns, and about 7,000 tokens."""
    (folder / "logs").mkdir(parents=True)
    system, task, *rest = map(to_openai, long_history(52))
    for number in range(count):
        own = task | {"content": f"Tidy the imports of project {number}."}
        (folder / "logs" / f"{number}.json").write_text(json.dumps([system, own, *rest]))
    flags = ("--strategy=batched", "--max-tokens=2000,4000", "--json")
    *replay, printed = used(folder, "-m", "ctxsweep", "replay", str(folder / "logs"), *flags)
    return replay, used(folder, "-c", _EXPLORE, json.loads(printed)["id"])[:2]


def measure(folder):
    many, few = (replayed_and_explored(folder / str(count), count) for count in (1000, 100))
    for verb, large, small in zip(("replaying", "exploring"), many, few, strict=True):
        what = f"{verb} 1,000 conversations / 100"
        yield Ratio(f"{what}, in time", large[0], small[0], "CPU s", at_most=12)
        yield Ratio(f"{what}, in peak memory", large[1], small[1], "MB", at_most=12)
