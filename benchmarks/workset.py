"""Measures `workset`, `offload` and `recall=true` beside the older strategies.

Prints the tables of docs/results.md. Replays are billed as in long_corpus.py.
"""

import argparse
from collections import Counter
from pathlib import Path
from statistics import fmean, median

import pandas as pd
from long_corpus import TRACES, bare, figures, long_corpus, print_table

from ctxsweep.logs.read import read_paths
from ctxsweep.runs.spec import ReplaySpec, SimulationSpec
from ctxsweep.runs.work import run_offline
from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.history.history import History
from ctxsweep.sweeps.plan import make_plan

TUNED_ON = ("go", "pi")
COMPARED = ("batched", "ledger", "workset")
DEEPAGENTS = "offload:over_tokens=20000,end_lines=5"
OFFLOADING = ("offload", DEEPAGENTS, "offload+workset", f"{DEEPAGENTS}+workset")
SUPPORT = {"airline": ("openai-chat/airline-*", 4000), "telecom": ("tau2/telecom*", 8000)}
SCENARIOS = (
    {"scenario": "report"},
    {"scenario": "chat", "memory": "thread"},
    {"scenario": "support"},
)


def replays(trace, strategies, budgets):
    plan = make_plan(ReplaySpec(strategies=strategies, max_tokens=budgets), [trace], trusted=True)
    return [run_offline(job) for job in plan.jobs()]


def corpus(folder):
    rows, rereads = [], []
    for source, recorded in long_corpus(folder):
        trace = bare(recorded)
        runs = replays(trace, COMPARED, (16_000, 32_000, 64_000))
        runs += replays(trace, (*OFFLOADING, "workset:whole_share=0"), 32_000)[1:]
        rows += [figures(run) | {"source": source, "trace": trace.name} for run in runs]
        rereads += rereads_of(next(r for r in runs if r.spec == "workset:max_tokens=32000"), trace)
    table = pd.DataFrame(rows)
    print_table("pooled", table)
    print_table("tuned on", table[table.source.isin(TUNED_ON)])
    print_table("held out", table[~table.source.isin(TUNED_ON)])
    for source, own in table.groupby("source", sort=False):
        print_table(source, own[own.spec.str.match(r"baseline|\w+:max_tokens=32000$")])
    kinds, roles, counts, distances = zip(*rereads, strict=True)
    print(f"The {len(rereads)} re-reads of `workset` at 32,000 tokens:")
    print(f"for {dict(Counter(kinds))}, from {dict(Counter(roles))};")
    print(f"{sum(count <= 2 for count in counts)} lacked one or two lines or values;")
    print(f"the source was {median(distances):,.0f} tokens back, at the median.\n")


def rereads_of(run, trace):
    """For each: what it was for, whose message held that, how much it lacked, and from how far."""
    history = History(trace.messages)
    for turn in run.turns:
        if missed := [need for need in run.missed if need.turn == turn.turn]:
            need = next((need for need in missed if need.kind == "quote"), missed[0])
            distance = history.tokens(need.source, turn.position)
            yield str(need.kind), history[need.source].type, len(missed), distance


def support(folder):
    for name, (pattern, budget) in SUPPORT.items():
        rows = [
            figures(run) | {"trace": trace.name}
            for trace in read_paths(sorted(folder.glob(pattern))).traces
            for run in replays(bare(trace), COMPARED, budget)
        ]
        print_table(name, pd.DataFrame(rows))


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
    parts = {part.__name__: part for part in (corpus, support, scenarios)}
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
