import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import zip_longest

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_model_call
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.sqlite import SqliteSaver

import ctxsweep
from ctxsweep.report.snippets import graph_snippet, snippet
from tests.histories import random_history
from tests.runtime.shipping.agents import Recording, Scripted, ask, plain, replayed, thread

SUMMARY = "summary:max_tokens=600"
MESSAGES = random_history(7)


@pytest.mark.parametrize("write", [snippet, graph_snippet])
@pytest.mark.parametrize("spec", [SUMMARY, "selective+masking:max_tokens=600"])
def test_state_survives_a_restart_and_nothing_is_summarised_twice(spec, write, tmp_path):
    recording, summariser = Recording(MESSAGES), Scripted()
    for request in recording.requests:
        with closing(sqlite3.connect(tmp_path / "threads.db", check_same_thread=False)) as db:
            ask(recording.agent(write(spec), checkpointer=SqliteSaver(db)), request)
    assert len(recording.requests) > 1
    assert recording.model.seen == replayed(spec, MESSAGES, summariser)
    assert recording.model.prompts == summariser.prompts


@pytest.mark.parametrize("spec", [f"{SUMMARY},writer=extractive", "retrieval:max_tokens=600"])
@pytest.mark.parametrize("at_once", [False, True])
def test_threads_that_share_a_middleware_do_not_affect_each_other(spec, at_once):
    shared, histories = ctxsweep.middleware(spec, model=Scripted()), [MESSAGES, random_history(9)]
    recordings = [Recording(messages) for messages in histories]

    def steps(recording):
        agent = create_agent(**recording.names, middleware=[shared])
        for request in recording.requests:
            # The same first id in both, so that each is handed the other's warm viewer.
            first = HumanMessage(request, id=None if recording.model.seen else "same")
            yield from agent.stream({"messages": [first]}, thread())

    if at_once:
        with ThreadPoolExecutor() as pool:
            list(pool.map(list, map(steps, recordings)))
    else:
        list(zip_longest(*map(steps, recordings)))
    assert [r.model.seen for r in recordings] == [replayed(spec, m) for m in histories]


def test_another_model_can_write_the_summaries_and_they_are_not_streamed():
    recording, writer = Recording(MESSAGES), Scripted(notes="Private notes.")
    agent = create_agent(**recording.names, middleware=[ctxsweep.middleware(SUMMARY, model=writer)])
    streamed = [
        message.text
        for request in recording.requests
        for message, _ in agent.stream({"messages": [request]}, thread(), stream_mode="messages")
    ]
    assert writer.prompts and not recording.model.prompts
    assert "Private notes." in str(recording.model.seen[-1])
    assert streamed and "Private notes." not in "".join(streamed)


@pytest.mark.parametrize(
    "spec", ["window:size=2,delete=true", "langchain-summarization:max_tokens=300,keep=2"]
)
def test_deleting_leaves_the_view_and_the_reply_but_not_what_other_middleware_added(spec):
    @wrap_model_call
    def remind(request, handler):
        return handler(request.override(messages=[*request.messages, HumanMessage("Hurry.")]))

    recording = Recording(MESSAGES)
    agent = create_agent(**recording.names, middleware=[remind, ctxsweep.middleware(spec)])
    *view, reminder = recording.play(agent)[-1]
    stored = plain(agent.get_state(thread()).values["messages"])
    assert reminder["content"] == "Hurry."
    assert len(stored) < len(MESSAGES) / 2
    bridges = ("Understood.", "[Messages were cut here.]")
    assert stored[:-1] == [m for m in view if m["role"] != "system" and m["content"] not in bridges]
    assert stored[-1]["content"] == MESSAGES[-1].content


def test_it_works_with_no_checkpointer_and_keeps_its_state_out_of_the_result():
    model = Scripted(replies=[AIMessage("Done.")])
    agent = create_agent(model, middleware=[ctxsweep.middleware("batched:max_tokens=600")])
    assert list(agent.invoke({"messages": MESSAGES[1:-1]})) == ["messages"]
    assert 1 < len(model.seen[0]) < len(MESSAGES) - 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [({"spec": "batchd"}, "unknown strategy"), ({"spec": "batched", "counter": "x"}, "counter")],
)
def test_bad_input_is_refused_when_the_agent_is_built(arguments, cause):
    with pytest.raises(ctxsweep.InputError, match=cause):
        ctxsweep.middleware(**arguments)
