import weakref
from dataclasses import dataclass, make_dataclass
from typing import Annotated

import pytest
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage
from langgraph.graph import START, MessagesState, StateGraph, add_messages
from langgraph.prebuilt import ToolNode, tools_condition
from pydantic import BaseModel

import ctxsweep
from ctxsweep.report.snippets import graph_snippet
from tests.histories import conversation, exchange, random_history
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


@dataclass
class DataclassState:
    messages: Annotated[list, add_messages]
    ctxsweep: dict | None = None


class PydanticState(BaseModel):
    messages: Annotated[list[AnyMessage], add_messages]
    ctxsweep: dict | None = None


@pytest.mark.parametrize("schema", [DataclassState, PydanticState])
def test_a_state_may_be_a_dataclass_or_a_pydantic_model(schema):
    spec = "batched:max_tokens=600,recall=true"
    reads = [exchange(f"c{n}", f"Jar lot_{n} is full. " * 30) for n in range(8)]
    manager, views = ctxsweep.HistoryManager(spec), []
    (recall,) = manager.tools
    replies = [exchange("r", name=recall.name, args={"search": "lot_1"})[0], AIMessage("Done.")]

    def call_model(state):
        turn = manager.prepare(state)
        views.append(turn.view)
        return turn.update(replies.pop(0))

    builder = StateGraph(schema).add_node("model", call_model).add_node("tools", ToolNode([recall]))
    builder.add_edge(START, "model").add_conditional_edges("model", tools_condition)
    result = builder.add_edge("tools", "model").compile().invoke({"messages": conversation(*reads)})
    assert "lot_1" not in str(views[0]) and "lot_1 is full" in views[1][-1].text
    assert [entry["turn"] for entry in result["ctxsweep"].values()] == [2]


def test_a_state_class_with_no_field_for_the_strategy_is_told_what_to_add():
    state = make_dataclass("State", ["messages"])([HumanMessage("Hello.")])
    with pytest.raises(ctxsweep.InputError, match="add `ctxsweep: dict"):
        ctxsweep.HistoryManager("batched").prepare(state)


def test_an_event_outside_a_thread_has_no_thread_id():
    events = []
    manager = ctxsweep.HistoryManager("batched", on_turn=events.append)
    manager.prepare({"messages": [HumanMessage("Hello.")], "ctxsweep": {}})
    assert events[0].thread_id is None


@pytest.mark.parametrize("name", ["batched", "masking", "workset", "masking+summary"])
def test_a_system_prompt_that_changes_keeps_no_earlier_copy_of_the_thread_alive(name):
    manager = ctxsweep.HistoryManager(f"{name}:max_tokens=600")
    messages = conversation(*(exchange(f"c{n}", "Jars. " * 40) for n in range(20)))[1:]
    saved, copies = {}, []
    for stop in range(1, len(messages) + 1, 2):
        # As a checkpointer gives them.
        loaded = [message.model_copy() for message in messages[:stop]]
        copies += map(weakref.ref, loaded)
        turn = manager.prepare({"messages": loaded, "ctxsweep": saved}, f"It is {stop} o'clock.")
        saved = turn.update()["ctxsweep"]
    assert sum(copy() is not None for copy in copies) <= 2 * len(messages)


@pytest.mark.parametrize("before", ["", "offload+"])
def test_a_system_prompt_that_changes_has_nothing_embedded_again(before, tmp_path):
    log = tmp_path / "embedded.txt"
    (tmp_path / "logged.py").write_text(
        "from langchain_core.embeddings import DeterministicFakeEmbedding\n"
        "class Logged(DeterministicFakeEmbedding):\n"
        "    size: int = 8\n"
        "    def embed_documents(self, texts):\n"
        f"        with open({str(log)!r}, 'a') as log:\n"
        "            log.write('x' * len(texts))\n"
        "        return super().embed_documents(texts)\n"
    )
    spec = f"{before}retrieval:max_tokens=600,embeddings={tmp_path}/logged.py:Logged"
    manager, counts = ctxsweep.HistoryManager(spec), []
    messages = conversation(*(exchange(f"c{n}", f"Jar {n}. " * 40) for n in range(20)))[1:]
    for prompt in ("It is one.", "It is two."):
        manager.prepare({"messages": messages, "ctxsweep": {}}, prompt)
        counts.append(len(log.read_text()))
    assert counts[0] == counts[1] > 0
