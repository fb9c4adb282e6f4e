"""A real deep agent with a scripted model, read from its checkpoints and from its traced calls."""

import sqlite3
from collections import Counter
from contextlib import closing

import pytest
from deepagents import create_deep_agent
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware, TodoListMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langchain_core.tracers.run_collector import RunCollectorCallbackHandler
from langgraph.checkpoint.sqlite import SqliteSaver

from ctxsweep.logs.read import read_paths
from ctxsweep.runtime.history.messages import text_of
from tests.logs.logs import checked, counts, read, texts

QUESTIONS = 3
SCRIPT = [
    [("write_todos", {"todos": [{"content": "Count.", "status": "pending"}]})],
    [("look", {"lines": 400}), ("look", {"lines": 500})],
    [("task", {"description": "Count the cellar.", "subagent_type": "general-purpose"})],
    [("look", {"lines": 12_000})],
    [("look", {"lines": 900})],
    [("look", {"lines": 800})],
    [],
]


@tool
def look(lines: int) -> str:
    """List a shelf."""
    return "A jar of barley.\n" * lines


class ScriptedModel(BaseChatModel):
    made: Counter
    script: list = SCRIPT

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **_):
        return self.bind(tools=[{"name": each.name} for each in tools])

    def _generate(self, messages, stop=None, run_manager=None, tools=(), **_):
        is_subagent = any(message.text == "Count the cellar." for message in messages[:2])
        caller = "summariser" if not tools else "subagent" if is_subagent else "agent"
        script = {"summariser": [[]], "subagent": self.script[-2:], "agent": self.script}[caller]
        step = script[self.made[caller] % len(script)]
        self.made[caller] += 1
        number = self.made.total()
        calls = [
            {"name": name, "args": arguments, "id": f"toolu_{number:08}_{at}"}
            for at, (name, arguments) in enumerate(step)
        ]
        usage = {"input_tokens": 1000 + number, "output_tokens": 50, "total_tokens": 1050 + number}
        text = "" if calls else f"Reply {number}: all the jars hold barley."
        reply = AIMessage(text, tool_calls=calls, usage_metadata=usage)
        return ChatResult(generations=[ChatGeneration(message=reply)])


def run_thread(make_agent, path):
    """The messages that the thread ends with, and its LLM runs as LangSmith would export them."""
    collector = RunCollectorCallbackHandler()
    collector._schema_format = "original+chat"
    config = {"configurable": {"thread_id": "t"}, "callbacks": [collector]}
    with closing(sqlite3.connect(path, check_same_thread=False)) as connection:
        connection.execute("PRAGMA synchronous = OFF")
        graph = make_agent(SqliteSaver(connection))
        for number in range(QUESTIONS):
            state = graph.invoke({"messages": [HumanMessage(f"Room {number}?")]}, config)
    runs, calls = list(collector.traced_runs), []
    for each in runs:
        runs += each.child_runs
        if each.run_type in ("llm", "chat_model"):
            fields = {"id", "trace_id", "run_type", "start_time", "inputs", "outputs", "extra"}
            calls.append(each.model_dump_json(include=fields))
    return state["messages"], "\n".join(calls).encode()


@pytest.fixture(scope="module")
def deep_agent(tmp_path_factory):
    path = tmp_path_factory.mktemp("deep") / "checkpoints.db"
    model = ScriptedModel(made=Counter(), profile={"max_input_tokens": 20_000})

    def make_agent(saver):
        middleware = [TodoListMiddleware()]
        return create_deep_agent(model, [look], middleware=middleware, checkpointer=saver)

    messages, runs = run_thread(make_agent, path)
    assert model.made["summariser"] >= 2
    return model.made, messages, {"checkpoints": checked(read_paths([path])), "runs": read(runs)}


@pytest.mark.parametrize("source", ["checkpoints", "runs"])
def test_a_thread_is_one_trace_and_each_subagent_run_another(deep_agent, source):
    made, messages, readings = deep_agent
    reading = readings[source]
    assert counts(reading)[:2] == (1 + QUESTIONS, made["agent"] + made["subagent"])
    assert reading.strict_failure() is None
    thread = max(reading.traces, key=lambda trace: len(trace.messages))
    said = [text_of(message) for message in thread.messages if message.type != "system"]
    assert said == list(map(text_of, messages))
    edits = sum(bool(c.request and c.request.history_edited) for c in thread.calls.values())
    assert edits == made["summariser"]


def test_the_summarisers_calls_are_billed_or_said_to_be_missing(deep_agent):
    made, _, readings = deep_agent
    sides = [side for trace in readings["runs"].traces for side in trace.side_calls]
    assert [side.purpose for side in sides] == ["summary"] * made["summariser"]
    assert "do not record the summariser's calls" in readings["checkpoints"].warnings[0]


def test_langchains_summariser_leaves_one_whole_trace_in_either_source(tmp_path):
    model = ScriptedModel(made=Counter(), script=[[("look", {"lines": 3})]] * 3 + [[]])
    summariser = SummarizationMiddleware(model, trigger=("messages", 7), keep=("messages", 2))
    _, runs = run_thread(
        lambda saver: create_agent(model, [look], middleware=[summariser], checkpointer=saver),
        tmp_path / "checkpoints.db",
    )
    (stored,), (traced,) = checked(read_paths([tmp_path])).traces, read(runs).traces
    assert texts(stored) == texts(traced)
    assert len(stored.messages) == 8 * QUESTIONS
    assert len(traced.side_calls) == model.made["summariser"] > 1


@pytest.mark.parametrize("question", ["Go on.", [("user", "Go on.")]], ids=["string", "pair"])
def test_a_snapshot_that_gives_messages_their_ids_does_not_split_the_thread(tmp_path, question):
    model = ScriptedModel(made=Counter(), script=[[("look", {"lines": 1})]] * 8 + [[]])
    with closing(sqlite3.connect(tmp_path / "c.db", check_same_thread=False)) as connection:
        connection.execute("PRAGMA synchronous = OFF")
        graph = create_deep_agent(model, [look], checkpointer=SqliteSaver(connection))
        # deepagents takes a snapshot after 50 updates, and each question makes 18.
        for _ in range(4):
            state = graph.invoke({"messages": question}, {"configurable": {"thread_id": "t"}})
    reading = checked(read_paths([tmp_path / "c.db"]))
    assert [texts(trace) for trace in reading.traces] == [list(map(text_of, state["messages"]))]
    assert (counts(reading)[1], reading.warnings) == (36, [])
