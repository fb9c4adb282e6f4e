"""Files written by the real `SqliteSaver`."""

import operator
import pickle
import shutil
import sqlite3
from contextlib import closing
from typing import Annotated, TypedDict

import ormsgpack
import pytest
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, ToolMessage
from langgraph.channels.delta import DeltaChannel
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph, add_messages
from langgraph.graph.message import REMOVE_ALL_MESSAGES

from ctxsweep.logs.read import read_paths
from tests.logs.logs import checked, read, refusal, texts

ROUNDS = ["q1", "", "found q1", "a1", "q2", "", "found q2", "a2"]
USAGE = {"input_tokens": 10, "output_tokens": 2, "total_tokens": 12}


def in_batches(state, writes):
    for write in writes:
        state = add_messages(state, write)
    return state


def model(state):
    last = state["messages"][-1]
    if last.type == "tool":
        return {"messages": [AIMessage("a" + last.content[-1], usage_metadata=USAGE)]}
    call = {"id": last.content, "name": "find", "args": {"query": last.content}}
    return {"messages": [AIMessage("", tool_calls=[call], usage_metadata=USAGE)]}


def tools(state):
    call_id = state["messages"][-1].tool_calls[0]["id"]
    return {"messages": [ToolMessage(f"found {call_id}", tool_call_id=call_id)]}


def agent(reducer=add_messages, prepare=lambda state: {}):
    graph = StateGraph(TypedDict("State", {"messages": Annotated[list, reducer]}))
    graph.add_sequence([("prepare", prepare), ("model", model)]).add_node("tools", tools)
    graph.add_edge(START, "prepare").add_edge("tools", "model")
    graph.add_conditional_edges("model", lambda s: "tools" if s["messages"][-1].tool_calls else END)
    return graph


def talk(connection, graph, thread="t", **options):
    # The tests need no durability, and a sync for each checkpoint is most of their time.
    connection.execute("PRAGMA synchronous = OFF")
    compiled = graph.compile(checkpointer=SqliteSaver(connection))
    for question in ("q1", "q2"):
        config = {"configurable": {"thread_id": thread}}
        compiled.invoke({"messages": [HumanMessage(question)]}, config, **options)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "my agent?.db"


@pytest.fixture
def connection(path):
    with closing(sqlite3.connect(path, check_same_thread=False)) as opened:
        yield opened


@pytest.mark.parametrize("durability", ["sync", "exit"])
@pytest.mark.parametrize(
    "reducer",
    [
        add_messages,
        operator.add,
        DeltaChannel(in_batches),
        DeltaChannel(in_batches, snapshot_frequency=3),
    ],
)
def test_each_thread_is_a_trace(connection, path, reducer, durability):
    for thread in ("ana", "bo"):
        talk(connection, agent(reducer), thread, durability=durability)
    reading = checked(read_paths([path]))
    assert [(t.name, texts(t)) for t in reading.traces] == [
        (f"{path.name}#ana", ROUNDS),
        (f"{path.name}#bo", ROUNDS),
    ]
    assert [call.input_tokens for call in reading.traces[0].calls.values()] == [10] * 4
    assert reading.warnings == []


@pytest.mark.parametrize("reducer", [add_messages, DeltaChannel(in_batches)])
def test_deleted_messages_stay_in_the_history(connection, path, reducer):
    def forget(state):
        return {"messages": [RemoveMessage(message.id) for message in state["messages"][1:-1]]}

    talk(connection, agent(reducer, forget))
    assert [texts(trace) for trace in checked(read_paths([path])).traces] == [ROUNDS]


@pytest.mark.parametrize("reducer", [add_messages, DeltaChannel(in_batches)])
def test_a_summarised_thread_is_one_trace_with_its_whole_history(connection, path, reducer):
    def summarise(state):
        update = [
            RemoveMessage(REMOVE_ALL_MESSAGES),
            HumanMessage("Summary"),
            *state["messages"][-2:],
        ]
        return {"messages": update} if len(state["messages"]) > 2 else {}

    talk(connection, agent(reducer, summarise))
    (trace,) = checked(read_paths([path])).traces
    assert texts(trace) == ROUNDS
    edited = [call.request and call.request.history_edited for call in trace.calls.values()]
    assert edited == [None, None, True, False]


def test_a_subgraph_does_not_repeat_its_parents_turns(connection, path):
    outer = StateGraph(agent().state_schema).add_node("inner", agent().compile())
    talk(connection, outer.add_edge(START, "inner"))
    assert [texts(trace) for trace in checked(read_paths([path])).traces] == [ROUNDS]


def test_files_are_left_as_they_were_with_or_without_a_log(connection, path, tmp_path_factory):
    talk(connection, agent())
    copied = tmp_path_factory.mktemp("copied")
    for name in (path.name, f"{path.name}-wal"):
        shutil.copy(path.parent / name, copied)
    connection.close()
    for folder in (copied, path.parent):
        before = {file: file.read_bytes() for file in folder.iterdir()}
        (trace,) = checked(read_paths([folder])).traces
        assert texts(trace) == ROUNDS
        assert {file: file.read_bytes() for file in folder.iterdir()} == before
    assert all(call.timestamp for call in trace.calls.values())
    assert read(path.read_bytes()).traces[0].digest == trace.digest
    assert "SQLite file cannot be read" in refusal(path.read_bytes()[:5000])


def test_nothing_that_a_checkpoint_names_is_called(connection, path):
    marker = path.parent / "made"
    talk(connection, agent())
    call = ormsgpack.Ext(0, ormsgpack.packb(["os", "mkdir", str(marker)]))
    messages = [{"role": "user", "content": "Go"}, {"role": "assistant", "content": call}]
    blob = ormsgpack.packb({"channel_values": {"messages": messages}})
    with connection:
        connection.execute("UPDATE checkpoints SET checkpoint = ?", [blob])
    assert texts(checked(read_paths([path])).traces[0]) == ["Go", str(marker)]
    assert not marker.exists()
    with connection:
        connection.execute(
            "UPDATE checkpoints SET type = 'pickle', checkpoint = ?", [pickle.dumps({})]
        )
    assert "thread t: a value is stored as `pickle`" in read_paths([path]).errors[0]


def test_a_view_is_not_run(connection, path):
    connection.execute(
        "CREATE VIEW checkpoints(thread_id, checkpoint_ns, checkpoint) AS SELECT 1, 2, 3"
    )
    assert "no table of LangGraph checkpoints" in read_paths([path]).errors[0]
