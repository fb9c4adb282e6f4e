"""Does a strategy keep facts in plain words as well as it keeps figures?

Simulated with mixed shapes and the `perfect` reader, so that every miss is a fact out of view.
Prints the table of docs/results.md.
"""

import argparse
from collections import defaultdict
from statistics import fmean

from ctxsweep.agent.answers import shape_of
from ctxsweep.analysis.intervals import estimate
from ctxsweep.runs.spec import SimulationSpec
from ctxsweep.runs.work import run_offline
from ctxsweep.sweeps.plan import make_plan

STRATEGIES = ("trimming", "batched", "summary", "ledger")
CASES = (
    ({"scenario": "report:middle=25,early=25"}, ("recent", "middle", "early")),
    ({"scenario": "chat", "memory": "thread"}, ("same_thread", "changed")),
    ({"scenario": "support"}, ("recent",)),
)


def items_by_strategy(settings):
    """Each seed's graded items."""
    spec = SimulationSpec(
        strategies=STRATEGIES, options={"shapes": "mixed"}, reader="perfect", **settings
    )
    found = defaultdict(list)
    for job in make_plan(spec).jobs():
        if job.configuration.strategy in STRATEGIES:
            result = run_offline(job)
            if result.quality is None:
                raise SystemExit(f"{result.spec} failed: {result.reason}")
            found[result.strategy].append(result.items)
    return found


def cell(runs, kind):
    figures, words = (
        [
            fmean(i.correct for i in items if (i.kind, shape_of(i)) == (kind, shape))
            for items in runs
        ]
        for shape in ("figures", "words")
    )
    gap = estimate(plain - figure for plain, figure in zip(words, figures, strict=True))
    shares = f"{fmean(figures):.2f} / {fmean(words):.2f}"
    return f"{shares} \\*" if gap.low > 0 or gap.high < 0 else shares


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--length", type=int, default=50)
    parser.add_argument("--max-tokens", type=int, default=4000)
    given = parser.parse_args()
    if given.seeds < 2:
        parser.error("it takes at least two seeds")

    print("Share right, figures / words. * marks a paired difference clear of zero at 95%.\n")
    print("| scenario | items | " + " | ".join(f"`{name}`" for name in STRATEGIES) + " |")
    print("| --- " * (2 + len(STRATEGIES)) + "|")
    grid = {"seeds": given.seeds, "lengths": given.length, "max_tokens": given.max_tokens}
    for settings, kinds in CASES:
        found, name = items_by_strategy(settings | grid), settings["scenario"].partition(":")[0]
        for kind in kinds:
            cells = " | ".join(cell(found[strategy], kind) for strategy in STRATEGIES)
            print(f"| `{name}` | {kind.replace('_', ' ')} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
