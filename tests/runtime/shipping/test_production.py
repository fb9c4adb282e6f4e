"""What an agent in production does to a strategy: edits, subgraphs, failures and reports."""

import asyncio
import json

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.graph.message import REMOVE_ALL_MESSAGES, add_messages

import ctxsweep
from ctxsweep.report.snippets import graph_snippet, snippet
from ctxsweep.runtime.history.tokens import TokenCounter
from ctxsweep.runtime.strategies.registry import builtin_strategies, parse_strategy
from tests.histories import conversation, exchange
from tests.runtime.shipping.agents import Recording, Scripted, ask, plain, replayed, thread

SECRET = "Remember that the vault opens with zebra_4471."
SUMMARY = "summary:max_tokens=700"
EXTRACT = f"{SUMMARY},writer=extractive"
# Its summary replaces the messages in the thread, where the app can edit it.
KEEPING_THE_THREAD = sorted(builtin_strategies().keys() - {"langchain-summarization"})


def rounds(count, reads=2):
    blocks = [[AIMessage("Ready."), HumanMessage(SECRET), AIMessage("Noted.")]]
    for n in range(count):
        found = [exchange(f"c{n}_{k}", "Nothing much on this shelf. " * 25) for k in range(reads)]
        blocks += [[HumanMessage("Go on.")], *found, [AIMessage("Done.")]]
    return conversation(*blocks)


MESSAGES = rounds(5)


def step(manager, state, *added):
    """One call of a hand-built node. It gives the view, and changes the state."""
    call = manager.prepare(state)
    update = call.update(*added)
    state["messages"] = add_messages(state["messages"], update["messages"])
    state["ctxsweep"] = json.loads(json.dumps(update["ctxsweep"]))
    return call.view


def nested(agent, depth, checkpointer):
    for level in range(depth, 0, -1):
        parent = StateGraph(MessagesState).add_node("agent", agent).add_edge(START, "agent")
        agent = parent.compile(checkpointer=checkpointer if level == 1 else None)
    return agent


def remove(state):
    state["messages"] = add_messages(state["messages"], [RemoveMessage(id="m3")])


def rewrite(state):
    state["messages"] = add_messages(state["messages"], [HumanMessage("[redacted]", id="m3")])


def rewrite_in_place(state):
    state["messages"][3].content = "[redacted]"


@pytest.mark.parametrize("change", [remove, rewrite, rewrite_in_place])
@pytest.mark.parametrize("name", [*KEEPING_THE_THREAD, "masking+summary", "selective+ledger"])
def test_text_that_the_app_takes_back_leaves_the_view_and_the_state(name, change):
    manager = ctxsweep.HistoryManager(parse_strategy(name, max_tokens=700).spec)
    state = {"messages": [m.model_copy() for m in rounds(8)[:-1]], "ctxsweep": {}}
    view = step(manager, state, AIMessage("Done."), HumanMessage("More."))
    if name.endswith(("summary", "ledger")):
        assert "zebra" in str(view) and "zebra" in str(state["ctxsweep"])
    change(state)
    assert "zebra" not in str([step(manager, state), state])


def test_it_also_leaves_the_state_of_a_spec_that_is_no_longer_used():
    state = {"messages": MESSAGES[:-1], "ctxsweep": {}}
    step(ctxsweep.HistoryManager(EXTRACT), state)
    assert "zebra" in str(state["ctxsweep"])
    remove(state)
    step(ctxsweep.HistoryManager("batched"), state)
    assert "zebra" not in str(state)


def test_a_new_system_prompt_or_a_later_edit_costs_no_summary():
    writer = Scripted()
    manager, state = ctxsweep.HistoryManager(SUMMARY, model=writer), {"messages": MESSAGES[1:-1]}
    state["ctxsweep"] = manager.prepare(state | {"ctxsweep": {}}, "Monday").update()["ctxsweep"]
    for text in ("Done.", "Finished."):
        later = {"messages": [*state["messages"], AIMessage(text, id="a"), HumanMessage("So?")]}
        state["ctxsweep"] = manager.prepare(state | later, text).update()["ctxsweep"]
    assert len(writer.prompts) == 1


@pytest.mark.parametrize(("write", "depth"), [(snippet, 1), (snippet, 2), (graph_snippet, 2)])
def test_a_subgraph_keeps_its_state_from_round_to_round(write, depth):
    recording, summariser = Recording(MESSAGES), Scripted()
    for request in recording.requests:
        agent = recording.agent(write(SUMMARY), checkpointer=None)
        ask(nested(agent, depth, recording.names["checkpointer"]), request, use_async=depth == 1)
    assert recording.model.seen == replayed(SUMMARY, MESSAGES, summariser)
    assert recording.model.prompts == summariser.prompts != []


def test_a_parents_thread_keeps_no_text_that_the_app_took_back():
    recording = Recording(MESSAGES)
    agent = recording.agent(snippet(EXTRACT), checkpointer=None)
    parent = nested(agent, 1, recording.names["checkpointer"])
    for request in recording.requests[:-1]:
        messages = ask(parent, request)["messages"]
    assert str(messages).count("zebra") > 1
    parent.update_state(thread(), {"messages": [RemoveMessage(id=messages[2].id)]})
    assert "zebra" not in str([ask(parent, "Go on."), recording.model.seen[-3:]])


def test_deleting_in_a_subgraph_warns_once_with_a_remedy_that_works(caplog):
    recording = Recording(MESSAGES)
    agent = recording.agent(snippet("window:size=2,delete=true"), checkpointer=None)

    def node(state):
        result = agent.invoke(state)
        return {"messages": [RemoveMessage(id=REMOVE_ALL_MESSAGES), *result["messages"]]}

    parent = nested(node, 1, recording.names["checkpointer"])
    recording.play(parent)
    assert caplog.text.count("REMOVE_ALL_MESSAGES") == 1
    assert len(parent.get_state(thread()).values["messages"]) < 7


@pytest.mark.parametrize(
    "settings",
    [[{"spec": SUMMARY}, {"spec": "summary:max_tokens=600"}], [{"name": "a"}, {"name": "b"}]],
)
def test_two_managers_in_one_step_keep_their_own_summaries(settings):
    builder, seen = StateGraph(ctxsweep.ManagedState), {"One.": [], "Two.": []}
    writers = [Scripted(notes=notes) for notes in seen]
    for writer, own in zip(writers, settings, strict=True):
        manager = ctxsweep.HistoryManager(**{"spec": SUMMARY} | own, model=writer)

        def node(state, manager=manager, views=seen[writer.notes]):
            call = manager.prepare(state)
            views.append(str(call.view))
            return call.update()

        builder.add_node(writer.notes, node).add_edge(START, writer.notes)
    graph = builder.compile(checkpointer=Recording(MESSAGES).names["checkpointer"])
    for added in (MESSAGES, ["More."]):
        graph.invoke({"messages": added}, thread())
    assert [[notes in view for view in seen["One."]] for notes in seen] == [[1, 1], [0, 0]]
    assert [[notes in view for view in seen["Two."]] for notes in seen] == [[0, 0], [1, 1]]
    assert [len(writer.prompts) for writer in writers] == [1, 1]


def test_one_agent_takes_shadows_and_named_middlewares_side_by_side():
    recording = Recording(rounds(2))
    settings = [{"shadow": True}, {"name": "a"}, {"name": "b"}]
    layers = [ctxsweep.middleware(EXTRACT, **own) for own in settings]
    recording.play(create_agent(**recording.names, middleware=layers))
    assert recording.model.seen == replayed(EXTRACT, rounds(2))


class Down(Scripted):
    def _generate(self, *arguments, **options):
        raise ConnectionError("no route")

    def with_retry(self, **options):
        return self


@pytest.mark.parametrize("spec", [SUMMARY, "langchain-summarization:max_tokens=700,keep=2"])
def test_a_summariser_that_raises_gives_way_to_extraction(spec, caplog):
    events, recording = [], Recording(MESSAGES)
    layer = ctxsweep.middleware(spec, model=Down(), on_turn=events.append)
    seen = recording.play(create_agent(**recording.names, middleware=[layer]))
    assert seen == replayed(spec, MESSAGES)
    assert all(event.cut for event in events if event.fallback)
    assert "no route" in caplog.text and any("no route" in str(e.fallback) for e in events)


def test_embeddings_that_raise_give_way_to_keywords(tmp_path):
    (tmp_path / "down.py").write_text(
        "from langchain_core.embeddings import Embeddings\n"
        "class Down(Embeddings):\n    embed_query = embed_documents = lambda *_: 1 / 0"
    )
    events, spec = [], "retrieval:max_tokens=700"
    manager = ctxsweep.HistoryManager(
        f"{spec},embeddings={tmp_path}/down.py:Down", on_turn=events.append
    )
    view = step(manager, {"messages": MESSAGES[:-1], "ctxsweep": {}})
    assert plain(view) == replayed(spec, MESSAGES)[-1] and "ZeroDivision" in events[0].fallback


def test_each_call_is_reported():
    events = []
    huge = [exchange("a"), exchange("b", "x" * 12_000), exchange("c"), exchange("d")]
    messages = conversation(*huge, [AIMessage("Done."), HumanMessage("y" * 9000), AIMessage("No.")])
    recording = Recording(messages)
    layer = ctxsweep.middleware("batched:max_tokens=500", on_turn=events.append)
    recording.play(create_agent(**recording.names, middleware=[layer]))
    assert [event.cut for event in events] == [0, 0, 1, 1, 0, 0]
    assert [event.truncated for event in events] == [0, 0, 1, 0, 0, 0]
    assert [event.over_budget for event in events] == [0, 0, 0, 0, 0, 1]
    assert events[1].history_tokens == events[1].view_tokens
    assert events[2].history_tokens > 2000 > 500 >= events[2].view_tokens > 490
    assert all(event.seconds > 0 for event in events)


@pytest.mark.parametrize("use_async", [False, True])
@pytest.mark.parametrize("is_coroutine", [False, True])
def test_a_callback_that_raises_fails_no_turn(is_coroutine, use_async, caplog):
    events, recording = [], Recording(rounds(1))

    def note(event):
        events.append(event)
        raise KeyError("oops")

    async def anote(event):
        await asyncio.sleep(0)
        note(event)

    layer = ctxsweep.middleware("batched", on_turn=anote if is_coroutine else note)
    seen = recording.play(create_agent(**recording.names, middleware=[layer]), use_async=use_async)
    assert len(events) == len(seen) and caplog.text.count("on_turn raised a KeyError") == 1


@pytest.mark.parametrize("spec", [EXTRACT, "window:size=2,delete=true"])
def test_a_shadow_reports_the_view_and_changes_nothing(spec):
    def played(**settings):
        events, recording = [], Recording(MESSAGES)
        layer = ctxsweep.middleware(spec, on_turn=events.append, **settings)
        seen = recording.play(create_agent(**recording.names, middleware=[layer]))
        return seen, [event.view_tokens for event in events]

    (seen, sizes), (_, real_sizes) = played(shadow=True), played()
    assert seen == replayed("baseline", MESSAGES) and sizes == real_sizes


def test_a_shadow_that_fails_fails_no_turn(tmp_path, caplog):
    (tmp_path / "bad.py").write_text("def bad(messages):\n    return 1 / 0")
    manager = ctxsweep.HistoryManager(f"{tmp_path}/bad.py:bad", shadow=True)
    assert step(manager, {"messages": MESSAGES, "ctxsweep": {}}) == MESSAGES
    assert "ZeroDivisionError" in caplog.text


@pytest.mark.parametrize(("scale", "tools"), [(2, 0), (1.4, 3000), (0.8, 200)])
@pytest.mark.parametrize("name", ["trimming", "ledger", "masking+summary"])
def test_reported_usage_corrects_the_count(name, scale, tools):
    spec = parse_strategy(name, max_tokens=1500).spec
    messages, sizes = rounds(2, reads=14), []
    state = {"messages": [], "ctxsweep": {}}
    for message in messages:
        if message.type == "ai":
            view = step(ctxsweep.HistoryManager(spec, counter="usage"), state)
            sizes.append(round(scale * TokenCounter().total(view)))
            usage = {"input_tokens": sizes[-1] + tools, "output_tokens": 1, "total_tokens": 0}
            message = message.model_copy(update={"usage_metadata": usage})
        state["messages"].append(message)
    assert 1200 < max(sizes[10:]) <= max(sizes) <= 1500


def test_a_graph_that_leaves_out_the_strategys_tool_is_warned_once(caplog):
    state = {"messages": [HumanMessage("Hello", id="first")], "ctxsweep": {}}
    complete, lacking = (ctxsweep.HistoryManager("offload+workset") for _ in range(2))
    assert [tool.name for tool in complete.tools] == ["recall_history"]
    for manager in (complete, ctxsweep.HistoryManager("workset")):
        manager.prepare(state)
    assert caplog.text == ""
    for _ in range(2):
        lacking.prepare(state)
    assert caplog.text.count("*manager.tools") == 1
