"""Does trimming beat the baseline at middling lengths, and fall once it drops early decisions?

Simulated runs of the report scenario, paired by seed. Prints the figures of docs/results.md.
"""

import argparse
from collections import defaultdict
from itertools import product

from ctxsweep.analysis.intervals import Estimate, estimate
from ctxsweep.runs.play import simulate
from ctxsweep.runs.records import RunResult
from ctxsweep.runs.spec import SimulationSpec
from ctxsweep.sweeps.plan import make_plan

READERS = ("perfect", "ruler-gemini-1.5-pro", "nolima-gpt-4o", "nolima-claude-3.5-sonnet")
MIXES = ((100, 0, 0), (85, 5, 10), (50, 25, 25))
LENGTHS = (0, 10, 25, 50)
MIDDLING = (10, 25)

Runs = dict[tuple[str, int | None], list[RunResult]]
"""By strategy and length, in the order of their seeds."""


def run(reader: str, middle: int, early: int, seeds: int, max_tokens: int) -> Runs:
    spec = SimulationSpec(
        strategies=("trimming",),
        max_tokens=(max_tokens,),
        options={"middle": middle, "early": early, "shapes": "original"},
        lengths=LENGTHS,
        seeds=seeds,
        reader=reader,
        counter="approximate",
    )
    runs: Runs = defaultdict(list)
    for job in make_plan(spec).jobs():
        result = simulate(job)
        if result.ending != "done":
            raise SystemExit(f"{result.spec} at length {result.length}: {result.reason}")
        runs[result.strategy, result.length].append(result)
    return runs


def difference(runs: list[RunResult], others: list[RunResult]) -> Estimate:
    return estimate(a.quality - b.quality for a, b in zip(runs, others, strict=True))


def shown(gap: Estimate) -> str:
    return f"{gap.mean:+.3f} ± {gap.high - gap.mean:.3f}"


def cells(runs: Runs) -> list[str]:
    gaps = {n: difference(runs["trimming", n], runs["baseline", n]) for n in LENGTHS}
    fall = difference(runs["trimming", LENGTHS[-1]], runs["trimming", 0])
    has_early = "quality_early" in runs["trimming", 0][0].figures
    wins = [str(n) for n in MIDDLING if gaps[n].low > 0]
    return [
        *(shown(gaps[n]) for n in LENGTHS),
        f"at {' and '.join(wins)}" if wins else "no",
        shown(fall),
        "no decisions to drop" if not has_early else "yes" if fall.high < 0 else "no",
    ]


def by_kind(runs: Runs, kind: str) -> list[str]:
    return [
        f"{estimate(run.figures[f'quality_{kind}'] for run in runs['trimming', n]).mean:.2f}"
        for n in LENGTHS
    ]


def row(*columns: object) -> None:
    print("|", " | ".join(map(str, columns)), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--max-tokens", type=int, default=4000)
    arguments = parser.parse_args()
    if arguments.seeds < 2:
        parser.error("an interval takes at least two seeds")

    print("Simulated. Trimming's quality minus the baseline's by length, with 95% intervals.\n")
    row("reader", "mix", *LENGTHS, "beats it", f"own change, 0 to {LENGTHS[-1]}", "falls")
    row(*["---"] * (len(LENGTHS) + 5))
    measured = {}
    for reader, mix in product(READERS, MIXES):
        measured[reader, mix] = run(reader, *mix[1:], arguments.seeds, arguments.max_tokens)
        row(f"`{reader}`", "/".join(map(str, mix)), *cells(measured[reader, mix]))

    print("\nWhat trimming keeps: its quality by length, with the perfect reader and 85/5/10.\n")
    row("items", *LENGTHS)
    row(*["---"] * (len(LENGTHS) + 1))
    for kind in ("recent", "middle", "early"):
        row(kind, *by_kind(measured["perfect", (85, 5, 10)], kind))


if __name__ == "__main__":
    main()
