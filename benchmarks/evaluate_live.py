"""Evaluates a small agent on a real local model, and asks whether replay ranks strategies alike.

    llama-server -m SmolLM2-360M-Instruct-Q8_0.gguf --port 8080 --threads 1 --parallel 1
    python benchmarks/evaluate_live.py --base-url http://127.0.0.1:8080/v1

A model this small cannot keep up a tool loop, so the graph opens eight customers' records itself,
making a view before each. The model is then asked for one order's number, and that is refunded.
If it is stopped, the same command goes on where it was.
"""

import argparse
import random
import re
import sys
from contextlib import redirect_stdout

from langchain_core.messages import AIMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from scipy.stats import kendalltau

import ctxsweep
from ctxsweep.analysis.results import load_results
from ctxsweep.cli.main import main as command
from ctxsweep.runs.measures.measure import IN_CONTEXT, INPUT_TOKENS, QUALITY, RETENTION
from ctxsweep.sweeps.store.database import Store
from ctxsweep.sweeps.store.sweeps import find_sweep, list_sweeps

STRATEGIES = ("trimming", "masking", "summary:writer=extractive", "retrieval", "ledger")
BUDGET, TASKS = 450, 16
NAMES = ("Alice", "Bruno", "Chen", "Dara", "Emil", "Farah", "Goran", "Hana")
GOODS = ("lamp", "kettle", "rug", "mirror", "blanket", "clock", "vase", "stool")
PROMPT = "You are a shop assistant. Answer in one short sentence, from the records you have read."


def _task(number):
    chance = random.Random(number)
    names, goods = chance.sample(NAMES, len(NAMES)), chance.sample(GOODS, len(GOODS))
    orders = {name: f"ORD-{chance.randrange(10_000, 100_000)}" for name in names}
    records = {
        name: f"{name} bought a {good} last week and paid by card. The parcel came on time, but "
        f"the box was dented. The order number of {name} is {orders[name]}. Nothing else is open."
        for name, good in zip(names, goods, strict=True)
    }
    asked = names[number % len(names)]
    rounds = ["Read this week's customer records.", f"What is the order number of {asked}?"]
    return {"input": rounds, "records": records, "order": orders[asked]}


tasks = [_task(number) for number in range(TASKS)]


def make_agent(strategy):
    model, manager = strategy.model, strategy.manager
    unread = dict(strategy.task["records"])

    def step(state: ctxsweep.ManagedState):
        turn = manager.prepare(state, PROMPT)
        if unread:
            name = next(iter(unread))
            call = {"name": "record", "args": {"of": name}, "id": f"c{len(unread)}"}
            opening = AIMessage("", tool_calls=[call])
            return turn.update(opening, ToolMessage(unread.pop(name), tool_call_id=call["id"]))
        reply = model.invoke(turn.view)
        if not (order := re.search(r"\d{5}", reply.text)):
            return turn.update(reply)
        reply.tool_calls = [{"name": "refund", "args": {"order": f"ORD-{order[0]}"}, "id": "c0"}]
        return turn.update(reply, ToolMessage(f"Refunded ORD-{order[0]}.", tool_call_id="c0"))

    builder = StateGraph(ctxsweep.ManagedState).add_node(step).add_edge(START, "step")
    builder.add_conditional_edges("step", lambda state: "step" if unread else "__end__")
    return builder.compile(checkpointer=InMemorySaver())


def check(task, state):
    return state["messages"][-1].text == f"Refunded {task['order']}."


def _run(*arguments):
    with redirect_stdout(sys.stderr):
        if code := command(arguments):
            raise SystemExit(code)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--base-url", required=True)
    parser.add_argument("--model", default="SmolLM2-360M-Instruct")
    parser.add_argument("--db", default="evaluate-live.duckdb")
    arguments = parser.parse_args()
    store, db = Store(arguments.db), f"--db={arguments.db}"
    grid = (*(f"--strategy={spec}" for spec in STRATEGIES), f"--max-tokens={BUDGET}", db)
    if any(sweep.name == "evaluated" for sweep in list_sweeps(store)):
        _run("resume", "evaluated", db)
    else:
        model = (f"--model={arguments.model}", f"--base-url={arguments.base_url}")
        own = ("--max-output-tokens=24", "--name=evaluated", "--yes")
        _run("evaluate", __file__, *grid, *model, *own)
    _run("replay", "--evaluation=evaluated", "--name=replayed", "--workers=1", *grid)
    evaluated, replayed = (
        load_results(store, find_sweep(store, name)).rows for name in ("evaluated", "replayed")
    )
    print("| strategy | solved | 95% interval | input tokens | replay: retention | in context |")
    print("| --- " * 6 + "|")
    for row, replay in zip(evaluated, replayed, strict=True):
        low, high = row.bounds(QUALITY)
        print(
            f"| `{row.strategy}` | {row[QUALITY]:.2f} | {low:.2f} to {high:.2f} | "
            f"{row[INPUT_TOKENS]:,.0f} | {replay[RETENTION]:.2f} | {replay[IN_CONTEXT]:.2f} |"
        )
    for measure in (RETENTION, IN_CONTEXT):
        tau = kendalltau([r[QUALITY] for r in evaluated[1:]], [r[measure] for r in replayed[1:]])
        print(f"\nKendall's tau of quality and {measure.key}, by strategy: {tau.statistic:.2f}")


if __name__ == "__main__":
    main()
