import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore

from ctxsweep.agent.graph import build_graph, record_message
from ctxsweep.agent.memory import Memory, StateCut
from ctxsweep.runs.play import STEP_CAP, play, simulated
from ctxsweep.runs.recorder import Recorder
from ctxsweep.runtime.history.counters import make_counter
from ctxsweep.runtime.history.messages import to_openai
from ctxsweep.runtime.history.tokens import TokenCounter
from ctxsweep.runtime.strategies.registry import builtin_strategies, parse_strategy
from ctxsweep.runtime.strategies.viewer import Viewer, recorded_views
from tests.plays import job_for, played


def final_state_and_history(spec):
    job = job_for("report", length=4)
    instance = job.scenario.build(job.length, job.seed)
    recorder = Recorder(TokenCounter())
    respond = simulated(job, job.reader)(instance, recorder)
    graph = build_graph(respond, instance.tools, Viewer(parse_strategy(spec)), recorder)
    opening = [SystemMessage(instance.system), HumanMessage(instance.rounds[0].text)]
    state = graph.invoke({"messages": [record_message(message, recorder) for message in opening]})
    return state["messages"], recorder


@pytest.mark.parametrize("spec", ["selective", "window:size=6,delete=true"])
def test_a_deleting_strategy_leaves_only_its_last_view_in_the_state(spec):
    state, recorder = final_state_and_history(spec)
    last_view = recorder.transcript.view(len(recorder.turns))
    said = [record for record in last_view if record["content"] != "[Messages were cut here.]"]
    assert [to_openai(message) for message in state[:-1]] == said
    assert len(state) < len(recorder.messages)


@pytest.mark.parametrize("spec", ["trimming:max_tokens=2000", "window:size=6"])
def test_other_strategies_cut_the_view_and_leave_the_state_whole(spec):
    state, recorder = final_state_and_history(spec)
    assert state == recorder.messages
    assert recorder.turns[-1].view_tokens < recorder.turns[-1].history_tokens


@pytest.mark.parametrize(
    "spec", [*builtin_strategies(), "window:delete=true", "selective+trimming"]
)
def test_the_graphs_views_equal_those_of_a_replay(spec):
    job = job_for("report", spec, length=4, max_tokens=2000)
    recorder = play(job, simulated(job, job.reader)).recorder
    viewer = Viewer(parse_strategy(job.configuration.spec), make_counter())
    replayed = [viewing.view for _, viewing in recorded_views(recorder.messages, viewer)]
    assert len(replayed) > 3
    for turn, view in enumerate(replayed, 1):
        assert [to_openai(message) for message in view] == recorder.transcript.view(turn)


def test_a_malformed_call_ends_the_run_by_name():
    broken = {"name": "leer", "args": '{"doc_id": ', "id": "c1", "error": None}
    run = play(job_for("report"), lambda *_: lambda _: AIMessage("", invalid_tool_calls=[broken]))
    assert (run.ending, len(run.recorder.turns)) == ("malformed_call", 1)
    assert "leer" in run.reason


@pytest.mark.parametrize(
    ("name", "arguments", "error"),
    [
        ("volar", {}, "no tool 'volar'"),
        ("leer", {"id": 1}, "'id'"),
        ("leer", {"doc_id": "x"}, "'x'"),
    ],
)
def test_a_call_that_cannot_be_served_is_answered_with_an_error(name, arguments, error):
    call = {"name": name, "args": arguments, "id": "c1"}
    replies = iter([AIMessage("", tool_calls=[call]), AIMessage("I give up.")])
    run = play(job_for("report"), lambda *_: lambda _: next(replies))
    result = run.recorder.messages[3]
    assert result.status == "error" and error in result.text
    assert run.ending == "incomplete"


def test_a_loop_stops_at_the_step_cap():
    run = played("support", "trimming:keep=first,max_tokens=600")
    assert run.ending == "step_cap"
    assert len(run.recorder.turns) == STEP_CAP * run.instance.baseline_turns
    assert any(item.correct for item in run.items), "what was written by then is graded"


def test_memory_adds_nodes_only_where_it_is_used():
    def graph(memory=None):
        return build_graph(None, [], Viewer(parse_strategy("baseline")), None, memory)

    assert set(graph().nodes) == {"__start__", "model", "tools"}
    assert graph().checkpointer is None and graph().store is None
    dual = graph(Memory(InMemorySaver(), InMemoryStore(), StateCut()))
    assert set(dual.nodes) - set(graph().nodes) == {"remember", "cut"}
