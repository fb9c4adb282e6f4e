"""Long made-up conversations, for benchmarks that need a given size."""

import random

from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage

from tests.histories import numbered


def long_history(size):
    """An agent that reads files which earlier results named, most of them recent."""
    rng = random.Random(0)
    messages = [SystemMessage("You maintain a code base."), HumanMessage("Tidy the imports.")]
    paths = ["src/start_0.py"]
    while len(messages) < size:
        call_id = f"call_{len(messages)}"
        path = paths[-1 - min(int(rng.expovariate(1 / 30)), len(paths) - 1)]
        paths += [f"src/part_{len(paths) + n}.py" for n in range(3)]
        lines = [f"line {n} uses {rng.choice(paths[-6:])}" for n in range(rng.randint(5, 60))]
        call = {"id": call_id, "name": "read", "args": {"path": path}}
        messages.append(AIMessage(f"Next is {path}.", tool_calls=[call]))
        messages.append(ToolMessage("\n".join(lines + paths[-3:]), tool_call_id=call_id))
    return numbered(messages)


def editing_history(size):
    """An agent that edits lines which it has read, most of them recently, for a talkative user."""
    rng = random.Random(0)
    messages = [SystemMessage("You maintain a code base."), HumanMessage("Rename the totals.")]
    read = []
    while len(messages) < size:
        call_id = f"call_{len(messages)}"
        start = max(len(read) - 3 - int(rng.expovariate(1 / 150)), 0)
        call = {"id": call_id, "name": "edit", "args": {"old": "\n".join(read[start : start + 3])}}
        lines = [f"total_{len(read) + n} = add(price, tax, shipping)" for n in range(30)]
        read += lines
        messages.append(AIMessage("", tool_calls=[call]))
        messages.append(ToolMessage("\n".join(lines), tool_call_id=call_id))
        if rng.random() < 0.1:
            messages += [AIMessage("Done."), HumanMessage(f"Good. Go on from {len(read)}.")]
    return numbered(messages)
