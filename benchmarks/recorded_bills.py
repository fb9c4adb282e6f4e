"""Sets the modelled baseline beside the recorded bill, on the long corpus."""

import argparse
from dataclasses import asdict
from itertools import pairwise
from pathlib import Path

import pandas as pd

from benchmarks.long_corpus import SOURCES, TRACES, tokens
from ctxsweep.logs.read import read_paths
from ctxsweep.pricing.cost import price_turns
from ctxsweep.pricing.prices import find_price
from ctxsweep.runs.spec import ReplaySpec
from ctxsweep.runs.work import run_offline
from ctxsweep.sweeps.plan import make_plan

# The pi log is the one behind `long-coding.json`, with its usage.
LOGS = (SOURCES["go"], SOURCES["elixir"], "pi/long-coding.jsonl")


def bills(trace):
    """Recorded and modelled, in dollars."""
    (job,) = make_plan(ReplaySpec(strategies=("baseline",)), [trace]).jobs()
    run = run_offline(job)
    turns = pd.DataFrame(map(asdict, run.turns))
    by_model = turns.groupby(turns["model"].fillna(trace.model))
    modelled = sum(price_turns(own, find_price(model))["cost_usd"].sum() for model, own in by_model)
    return run.figures["recorded_cost_usd"], modelled


def largest_cut(trace):
    """The greatest share by which a recorded prompt is shorter than the one before."""
    prompts = [call.input_tokens for call in trace.calls.values() if call.input_tokens]
    return max([0, *(1 - after / before for before, after in pairwise(prompts))])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traces", type=Path, default=TRACES)
    parser.add_argument("--all", action="store_true", help="every trace, not each file's longest")
    arguments = parser.parse_args()
    print(
        "| trace | calls | recorded | modelled | difference | largest cut |\n" + "| --- " * 6 + "|"
    )
    for path in (path for logs in LOGS for path in sorted(arguments.traces.glob(logs))):
        traces = read_paths([path]).traces
        for trace in traces if arguments.all else [max(traces, key=tokens)]:
            recorded, modelled = bills(trace)
            print(
                f"| {trace.name} | {len(trace.calls)} | ${recorded:.2f} | ${modelled:.2f} "
                f"| {modelled / recorded - 1:+.1%} | {largest_cut(trace):.0%} |"
            )


if __name__ == "__main__":
    main()
