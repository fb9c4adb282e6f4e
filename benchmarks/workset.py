"""Measures `workset` beside `batched` and `ledger`, on each source of logs and in simulation.

Prints the tables of docs/results.md. Replays are billed as in long_corpus.py.
"""

import argparse
from pathlib import Path
from statistics import fmean

import pandas as pd
from long_corpus import TRACES, bare, figures, long_corpus, print_table

from ctxsweep.logs.read import read_paths
from ctxsweep.runs.spec import ReplaySpec, SimulationSpec
from ctxsweep.runs.work import run_offline
from ctxsweep.runtime.errors import InputError
from ctxsweep.sweeps.plan import make_plan

TUNED_ON = ("go", "pi", "airline")
COMPARED = ("batched", "ledger", "workset")
# The shorter logs get a budget that they pass.
OTHER_SOURCES = {
    "kubernetes": ("other-work/*", 32_000),
    "shorter research": ("langchain/research-*", 16_000),
    "swe-agent": ("swe-agent/p*", 8000),
    "airline": ("openai-chat/airline-*", 4000),
    "telecom": ("tau2/telecom*", 8000),
}
SCENARIOS = (
    {"scenario": "report"},
    {"scenario": "chat", "memory": "thread"},
    {"scenario": "support"},
)


def sources(folder):
    cases = [(source, trace, 32_000) for source, trace in long_corpus(folder)]
    for source, (pattern, budget) in OTHER_SOURCES.items():
        traces = read_paths(sorted(folder.glob(pattern))).traces
        cases += [(source, trace, budget) for trace in traces]
    rows = []
    for source, trace, budget in cases:
        spec = ReplaySpec(strategies=COMPARED, max_tokens=budget, counter="approximate")
        runs = map(run_offline, make_plan(spec, [bare(trace)]).jobs())
        rows += [figures(run) | {"source": source, "trace": trace.name} for run in runs]
    table = pd.DataFrame(rows)
    for source, own in table.groupby("source", sort=False):
        print_table(f"{source} ({'tuned on' if source in TUNED_ON else 'held out'})", own)


def scenarios(folder):
    strategies = (*COMPARED, "batched:recall=true", "workset:recall=true")
    print("Simulated: quality (input tokens over the baseline's).\n")
    print("| scenario |", " | ".join(f"`{spec}`" for spec in ("baseline", *strategies)), "|")
    print("| --- " * (2 + len(strategies)) + "|")
    grid = {"lengths": 50, "seeds": 10, "reader": "perfect", "options": {"shapes": "mixed"}}
    for settings in SCENARIOS:
        runs = {}
        for job in make_plan(SimulationSpec(strategies=strategies, **grid, **settings)).jobs():
            runs.setdefault(job.configuration.spec, []).append(run_offline(job))
        sent = [sum(t.input_tokens for run in own for t in run.turns) for own in runs.values()]
        cells = (
            f"{fmean(run.quality for run in own):.2f} ({tokens / sent[0]:.2f})"
            for own, tokens in zip(runs.values(), sent, strict=True)
        )
        print(f"| `{settings['scenario']}` |", " | ".join(cells), "|", flush=True)


def main():
    parts = {part.__name__: part for part in (sources, scenarios)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--traces", type=Path, default=TRACES, help="the folder that has long/")
    given = parser.parse_args()
    try:
        for name in [given.only] if given.only else parts:
            parts[name](given.traces)
    except InputError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
