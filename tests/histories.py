"""Histories for tests: built by hand, drawn at random, or read from the cases."""

import json
import random
from pathlib import Path

import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage

from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.history.messages import from_openai
from ctxsweep.runtime.strategies.registry import parse_strategy
from ctxsweep.runtime.strategies.viewer import Viewer, recorded_views

ROOT = Path(__file__).parent.parent
CASES = ROOT / "tests" / "cases"
TRACES = ROOT.parent / "shared" / "traces"
needs_traces = pytest.mark.skipif(not TRACES.is_dir(), reason="../shared/traces is absent")

_WORDS = ["wind", "stores", "doc_17", "src/main.py", "4821", "anchor", "niño", "港", "the", "\n"]


def numbered(messages):
    return [message.model_copy(update={"id": f"m{i}"}) for i, message in enumerate(messages)]


def exchange(call_id, result="ok", name="leer", args=None, text=""):
    call = {"id": call_id, "name": name, "args": args or {"doc_id": call_id}}
    return [AIMessage(text, tool_calls=[call]), ToolMessage(result, tool_call_id=call_id)]


def conversation(*blocks):
    """A system prompt, a task, then the blocks."""
    body = [message for block in blocks for message in block]
    return numbered([SystemMessage("Be exact."), HumanMessage("Write the report."), *body])


def clean_case(name):
    records = json.loads((CASES / f"{name}.json").read_text(encoding="utf-8"))
    return numbered([from_openai(record) for record in records])


def random_history(seed, *, thinking=False):
    """A valid history with rounds, parallel calls, and now and then a huge result."""
    rng = random.Random(seed)

    def text(most):
        return " ".join(rng.choices(_WORDS, k=rng.randint(1, most)))

    messages = [SystemMessage(text(30))] if rng.random() < 0.8 else []
    for _ in range(rng.randint(1, 4)):
        messages.append(HumanMessage(text(30)))
        for step in range(rng.randint(0, 7)):
            calls = [
                {
                    "id": f"call_{len(messages)}_{n}",
                    "name": rng.choice(["leer", "leer", "buscar", "escribir_seccion"]),
                    "args": {"doc_id": rng.choice(_WORDS)},
                }
                for n in range(rng.choice([1, 1, 1, 2, 3]))
            ]
            content = rng.choice(["", text(15)])
            if thinking and step == 0:
                content = [{"type": "thinking", "thinking": text(15), "signature": "sig"}]
            messages.append(AIMessage(content, tool_calls=calls))
            for call in calls:
                result = text(rng.choice([10, 100, 100, 1500]))
                messages.append(ToolMessage(result, tool_call_id=call["id"]))
        messages.append(AIMessage(text(30)))
    return numbered(messages)


def turns_of(spec, messages, counter=None):
    """(history, viewing) for each recorded turn."""
    viewer = Viewer(parse_strategy(spec, trusted=True), counter)
    for index, viewing in recorded_views(messages, viewer):
        yield History(messages[:index], viewer.counter), viewing


def view_of(spec, messages):
    return Viewer(parse_strategy(spec, trusted=True)).view(messages, {}).view
