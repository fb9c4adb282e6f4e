import pytest
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.graph import START, MessagesState, StateGraph

import ctxsweep
from ctxsweep.report.snippets import graph_snippet
from tests.histories import random_history
from tests.runtime.shipping.agents import Recording, Scripted, replayed


def test_an_async_node_gets_the_measured_views():
    spec, messages = "summary:max_tokens=600", random_history(7)
    code = graph_snippet(spec).replace("def call_model", "async def call_model")
    code = code.replace("manager.prepare", "await manager.aprepare")
    recording = Recording(messages)
    seen = recording.play(recording.agent(code), use_async=True)
    assert seen == replayed(spec, messages, Scripted())


def test_a_state_with_no_place_for_the_strategy_is_refused():
    manager = ctxsweep.HistoryManager("batched")
    builder = StateGraph(MessagesState).add_node("model", lambda state: manager.prepare(state))
    with pytest.raises(ctxsweep.InputError, match="ManagedState"):
        builder.add_edge(START, "model").compile().invoke({"messages": ["Hello."]})


def test_a_thread_can_go_on_under_another_strategy():
    state = {"messages": random_history(7)[:-1], "ctxsweep": {}}
    state["ctxsweep"] = (
        ctxsweep.HistoryManager("batched:max_tokens=600").prepare(state).update()["ctxsweep"]
    )
    assert [entry["state"].keys() for entry in state["ctxsweep"].values()] == [{"start"}]
    assert (
        ctxsweep.HistoryManager("summary:max_tokens=99999").prepare(state).view == state["messages"]
    )


def test_equal_messages_under_other_ids_are_another_conversation():
    manager, task = ctxsweep.HistoryManager("window:size=1,delete=true"), HumanMessage("Count.")
    for _ in range(2):
        messages = [task, AIMessage("One."), AIMessage("Two.")]
        update = manager.prepare({"messages": messages, "ctxsweep": {}}, "Be exact.").update()
        assert [(m.type, m.id) for m in update["messages"]] == [("remove", messages[1].id)]
