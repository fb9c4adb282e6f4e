"""Replays the long corpus with re-reads, and prints the table of docs/results.md.

Figures are pooled, and costs are relative to the baseline's on the same traces. Cost is input
only, plus each re-read's 40 tokens at 5 times the input price; cache reads cost 0.1 and writes
1.25, at Claude's breakpoints, with no expiry. Thinking and the logs' own usage are left out.
Budgets are in `approximate` tokens. For the whole bill, see whole_bill.py.
"""

import argparse
from dataclasses import asdict, replace
from pathlib import Path

import pandas as pd

from ctxsweep.logs.read import read_paths
from ctxsweep.logs.trace import Trace
from ctxsweep.pricing.cache_rules import cache_rule
from ctxsweep.pricing.cost import price_turns
from ctxsweep.pricing.prices import Price, Rates
from ctxsweep.runs.spec import ReplaySpec
from ctxsweep.runs.work import run_offline
from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.history.messages import without_thinking
from ctxsweep.runtime.history.tokens import TokenCounter
from ctxsweep.sweeps.plan import make_plan

TRACES = Path(__file__).resolve().parents[2] / "shared" / "traces"
SOURCES = {
    "go": "long/claude-code-go-*",
    "elixir": "long/claude-code-elixir-*",
    "research": "long/langgraph-research*",
    "pi": "openai-chat/long-coding.json",
}
PRICE = Price(
    "relative",
    Rates(input=1, output=5, cache_read=0.1, cache_write=1.25),
    cache=cache_rule("claude"),
)


def long_corpus(folder=TRACES, sources=SOURCES):
    """The trace of each file with the most tokens, with the name of its source."""
    for source in sources:
        paths = sorted(folder.glob(SOURCES[source]))
        if not paths:
            raise InputError(f"{folder} has no {SOURCES[source]}")
        for path in paths:
            yield source, max(read_paths([path]).traces, key=tokens)


def tokens(trace):
    return TokenCounter().total(trace.messages)


def bare(trace):
    messages = list(map(without_thinking, trace.messages))
    return Trace(trace.name, messages, tools=trace.tools, carried=trace.carried)


def cost(calls):
    billed = [call if call.fetched_tokens else replace(call, output_tokens=0) for call in calls]
    return price_turns(pd.DataFrame(map(asdict, billed)), PRICE)["cost_usd"].sum()


def figures(result):
    if result.rereads is None:
        raise SystemExit(f"{result.spec} failed: {result.reason}")
    turns = result.turns
    counts = ("needs", "needs_kept", "needs_in_context", "quotes", "quotes_kept", "rereads")
    counts += ("passages", "passages_kept", "truncated_turns")
    return {name: getattr(result, name) for name in counts} | {
        "spec": result.spec,
        "turns": len(turns),
        "cost": cost(turns),
        "with_rereads": cost(result.closed_loop),
        "user_text": (result.user_text_kept or 0) * len(turns),
        "flagged": sum(turn.invalid or turn.empty or turn.over_budget for turn in turns),
    }


def print_table(title, runs):
    sums = runs.groupby("spec", sort=False).sum(numeric_only=True)
    whole = sums.loc["baseline"]
    columns = {
        "cost": (sums.cost / whole.cost, ".2f"),
        "with re-reads": (sums.with_rereads / whole.cost, ".3f"),
        "re-reads per 100 turns": (100 * sums.rereads / sums.turns, ".1f"),
        "passages in view": (sums.passages_kept / sums.passages, ".3f"),
        "quotes in view": (sums.quotes_kept / sums.quotes, ".3f"),
        "values in view": (sums.needs_kept / sums.needs, ".3f"),
        "values in context": (sums.needs_in_context / sums.needs, ".3f"),
        "user text kept": (sums.user_text / sums.turns, ".2f"),
        "truncated turns": (sums.truncated_turns, ","),
        "flagged turns": (sums.flagged, ","),
    }
    names = ("turns", "needs", "quotes", "passages")
    counts = ", ".join(f"{whole[name]:,.0f} {name}" for name in names)
    print(f"Replayed, {title}: {runs['trace'].nunique()} traces, {counts}.\n")
    rows = [
        [f"`{spec}`", *(format(values[spec], form) for values, form in columns.values())]
        for spec in sums.index.drop("baseline")
    ]
    for row in [["strategy", *columns], ["---"] * (len(columns) + 1), *rows]:
        print("|", " | ".join(row), "|")
    print()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--strategy", action="append", metavar="SPEC", help="repeatable")
    parser.add_argument("--max-tokens", type=int, nargs="+", default=[32_000], metavar="N")
    parser.add_argument("--source", action="append", choices=SOURCES, help="the default is all")
    parser.add_argument("--traces", type=Path, default=TRACES, help="the folder that has long/")
    parser.add_argument("--pooled", action="store_true", help="leave out the tables by source")
    arguments = parser.parse_args()
    strategies = arguments.strategy or ["trimming", "batched", "masking", "ledger", "workset"]
    found = []
    try:
        asked = {"strategies": strategies, "max_tokens": arguments.max_tokens}
        spec = ReplaySpec.checked(asked | {"counter": "approximate"}, "options")
        for source, trace in long_corpus(arguments.traces, arguments.source or SOURCES):
            for job in make_plan(spec, [bare(trace)], trusted=True).jobs():
                found.append(figures(run_offline(job)) | {"source": source, "trace": job.trace})
    except InputError as error:
        parser.error(str(error))
    runs = pd.DataFrame(found)
    print_table("pooled", runs)
    for source, own in () if arguments.pooled else runs.groupby("source", sort=False):
        print_table(source, own)


if __name__ == "__main__":
    main()
