"""A real `PostgresSaver`, and logs written from any checkpointer."""

import json

import psycopg
import pytest
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.channels.delta import DeltaChannel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.graph import START, StateGraph, add_messages

from ctxsweep import InputError, save_logs
from ctxsweep.logs.formats.postgres_saver import without_password
from ctxsweep.logs.read import read_paths
from ctxsweep.logs.trace import ReadOptions
from ctxsweep.runtime.history.messages import PIN
from tests.logs.formats.test_checkpoints import ROUNDS, agent, in_batches
from tests.logs.logs import checked, counts, read, texts
from tests.postgres import PASSWORD, postgres


def forget(state):
    return {"messages": [RemoveMessage(message.id) for message in state["messages"][:-3]]}


GRAPHS = {
    "delta": agent(DeltaChannel(in_batches, snapshot_frequency=3)),
    "forgets": agent(add_messages, forget),
    "nested": StateGraph(agent().state_schema)
    .add_node("inner", agent().compile())
    .add_edge(START, "inner"),
    "plain": agent(),
}


def talk(saver):
    for thread, graph in GRAPHS.items():
        compiled = graph.compile(checkpointer=saver)
        for question in ("q1", "q2"):
            config = {"configurable": {"thread_id": thread}}
            compiled.invoke({"messages": [HumanMessage(question)]}, config)
    return compiled


def assert_has_each_thread(reading):
    found = {trace.name.partition("#")[2]: texts(trace) for trace in checked(reading).traces}
    assert found == dict.fromkeys(GRAPHS, ROUNDS)
    for trace in reading.traces:
        assert [call.input_tokens for call in trace.calls.values()] == [10] * 4


@pytest.fixture(scope="module")
def url():
    with postgres() as address:
        with PostgresSaver.from_conn_string(address) as saver:
            saver.setup()
            talk(saver)
        yield address


def test_each_thread_of_a_database_is_a_trace(url):
    assert_has_each_thread(read_paths([url]))
    assert counts(read_paths([url], ReadOptions(limit=2))) == (2, 8, 4)


def test_the_right_to_select_is_enough(url):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE ROLE guest LOGIN PASSWORD '{PASSWORD}'")
        connection.execute("GRANT SELECT ON ALL TABLES IN SCHEMA public TO guest")
    assert_has_each_thread(
        read_paths([url.replace("postgresql://agent", "postgresql+psycopg://guest")])
    )


def test_the_password_is_never_shown_stored_or_exported(url, ctxsweep, store):
    replayed = ctxsweep("replay", url, "--strategy", "window", "--json")
    exported = ctxsweep("export", replayed.json["id"])
    assert "Read 4 conversations" in replayed.err and "postgres#plain" in exported.out
    assert PASSWORD not in replayed.out + replayed.err + exported.out
    assert PASSWORD.encode() not in store.path.read_bytes()
    assert read_paths([url]).files == [url.replace(f":{PASSWORD}", "")]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (PASSWORD, f"{PASSWORD}x", "password authentication failed"),
        (PASSWORD, f"a@{PASSWORD}", "percent-encoded"),
        (PASSWORD, f"a/{PASSWORD}", "percent-encoded"),
        (PASSWORD, f"%z{PASSWORD}", "percent sign"),
        ("postgresql://", "mysql://", "name a database as"),
        ("/postgres", f"/template1?password={PASSWORD}", "no tables of LangGraph"),
    ],
)
def test_a_refusal_does_not_quote_the_password(url, old, new, cause):
    head, _, tail = url.rpartition(old)
    (error,) = read_paths([head + new + tail]).unread
    assert cause in error and PASSWORD not in error


def test_options_stay_in_a_url_without_its_password():
    shown = without_password("postgres://me:pw@db:5/app?sslmode=require&password=pw")
    assert shown == "postgresql://me@db:5/app?sslmode=require"


def test_a_checkpointer_is_saved_with_what_its_threads_deleted(tmp_path):
    graph = talk(InMemorySaver())
    reading = read_paths([save_logs(graph.checkpointer, tmp_path / "logs/all.jsonl.gz")])
    assert_has_each_thread(reading)
    assert all(call.timestamp for call in reading.traces[-1].calls.values())
    snapshot = graph.get_state({"configurable": {"thread_id": "plain"}})
    for source in (snapshot, snapshot.values, snapshot.values["messages"]):
        (trace,) = checked(read_paths([save_logs(source, tmp_path / "one.json")])).traces
        assert (texts(trace), len(trace.calls)) == (ROUNDS, 4)


def test_a_threads_history_is_read_as_its_checkpointer_is():
    graph = talk(InMemorySaver())
    states = [
        {"values": s.values, "next": s.next, "config": s.config, "created_at": s.created_at}
        for thread in ("forgets", "plain")
        for s in graph.get_state_history({"configurable": {"thread_id": thread}})
    ]
    reading = read(json.dumps(states, default=lambda message: message.model_dump()).encode())
    assert [texts(trace) for trace in reading.traces] == [ROUNDS] * 2


def test_messages_are_saved_in_any_form_that_a_graph_takes(tmp_path):
    messages = [("system", "Help."), "Hi", AIMessage("Hello."), {"role": "user", "content": "Bye"}]
    (trace,) = read_paths([save_logs(messages, str(tmp_path / "log.json"))]).traces
    assert texts(trace) == ["Help.", "Hi", "Hello.", "Bye"]


@pytest.mark.parametrize("source", [[], "Hi", {"answer": 1}, [3], InMemorySaver()])
def test_what_holds_no_messages_is_refused(tmp_path, source):
    with pytest.raises(InputError, match="save_logs"):
        save_logs(source, tmp_path / "log.json")
    assert not (tmp_path / "log.json").exists()


def test_a_pin_is_replayed_as_it_ships(tmp_path):
    messages = [HumanMessage("Hi", additional_kwargs={PIN: True}), AIMessage("Hello.")]
    (trace,) = checked(read_paths([save_logs(messages, tmp_path / "log.json")])).traces
    assert [message.additional_kwargs for message in trace.messages] == [{PIN: True}, {}]
