"""Sets our strategies beside what teams use instead, on the whole bill of recorded logs.

It runs `ctxsweep replay` with its defaults, so the bill has the system prompt, tool schemas, output
and recorded cache misses, at each call's own price. Prints the first table of docs/results.md.
"""

import argparse
import json
import subprocess
import sys
import tempfile

from benchmarks.long_corpus import TRACES

OURS = ("trimming", "batched", "masking", "ledger", "workset")
SUMMARY_OF_ALL = "trim_tokens_to_summarize=0,extractive_tokens=2000"
PEERS = {
    "deepagents": "offload:over_tokens=20000,end_lines=5+langchain-summarization:"
    f"max_tokens=170000,keep=20000,keep_unit=tokens,{SUMMARY_OF_ALL}",
    "Claude's `clear_tool_uses`, on every call": "langchain-editing:max_tokens=100000",
    "Claude's `clear_tool_uses`, in batches": "masking:max_tokens=100000,keep_share=0.05",
    "Claude's compaction": f"langchain-summarization:max_tokens=150000,keep=1,{SUMMARY_OF_ALL}",
    "Claude's compaction, at 50,000": "langchain-summarization:max_tokens=50000,keep=1,"
    + SUMMARY_OF_ALL,
}


def replayed(logs, specs):
    """The rows of one replay: the baseline's, and then one for each spec."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "ctxsweep", "replay", *logs, "--json"]
        command += [f"--db={folder}/results.duckdb", "--workers=1"]
        command += [f"--strategy={spec}" for spec in specs]
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)[
            "rows"
        ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="*", default=[TRACES / "long"])
    parser.add_argument("--max-tokens", type=int, nargs="+", default=[48_000], metavar="N")
    parser.add_argument("--strategy", action="append", metavar="NAME", help="in place of the table")
    given = parser.parse_args()
    specs = {}
    for budget in given.max_tokens:
        for name in given.strategy or OURS:
            specs[f"`{name}`, at {budget:,}"] = f"{name}:max_tokens={budget}"
        if not given.strategy:
            title = f"`SummarizationMiddleware`, at {budget:,}"
            specs[title] = f"langchain-summarization:max_tokens={budget}"
    specs |= {} if given.strategy else PEERS
    baseline, *rows = replayed(given.logs, specs.values())
    whole, count = baseline["cost_usd"], baseline["runs"]
    print(f"Replayed: {count} traces, {count * baseline['turns']:,.0f} turns.")
    print(f"Keeping everything costs ${count * whole:.2f}.\n")
    print("| strategy | bill | with re-reads | re-reads per 100 turns | passages in view |")
    print("| --- " * 5 + "|")
    for title, row in zip(specs, rows, strict=True):
        costs = (f"{row[key] / whole:.2f}" for key in ("cost_usd", "cost_with_rereads_usd"))
        forgotten = f"{row['rereads_per_100_turns']:.1f} | {row['passage_retention']:.2f}"
        print(f"| {title} | {' | '.join(costs)} | {forgotten} |")


if __name__ == "__main__":
    main()
