"""Plays a scenario's rounds through the graph, with any model."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage
from langchain_core.runnables import RunnableConfig
from langgraph.graph.state import CompiledStateGraph
from langgraph.store.memory import InMemoryStore

from ctxsweep.agent.graph import AgentState, Respond, build_graph, record_message, sharing_saver
from ctxsweep.agent.items import Item
from ctxsweep.agent.memory import PRESETS, Memory, config_for, thread_id
from ctxsweep.agent.models.readers import Reader
from ctxsweep.agent.models.simulated import SimulatedModel
from ctxsweep.agent.scenarios.base import ScenarioTask
from ctxsweep.runs.job import Job
from ctxsweep.runs.recorder import Recorder
from ctxsweep.runs.records import RunResult
from ctxsweep.runtime.history.counters import make_counter
from ctxsweep.runtime.records import Ending, RunEnded
from ctxsweep.runtime.strategies.base import View
from ctxsweep.runtime.strategies.registry import parse_strategy
from ctxsweep.runtime.strategies.viewer import Viewer

STEP_CAP = 3
"""Times the baseline's turns."""

MakeRespond = Callable[[ScenarioTask, Recorder], Respond]
_Graph = CompiledStateGraph[AgentState]


@dataclass
class ScenarioOutcome:
    """What happened when a scenario was played: its record, its ending and its graded items."""

    instance: ScenarioTask
    recorder: Recorder
    ending: Ending
    reason: str
    items: list[Item]


def simulate(job: Job) -> RunResult:
    assert job.reader
    played = play(job, simulated(job, job.reader))
    return job.result(played.ending, played.reason, played.recorder, played.items)


def simulated(job: Job, reader: Reader) -> MakeRespond:
    def make(instance: ScenarioTask, recorder: Recorder) -> Respond:
        assert job.context_limit
        return SimulatedModel(
            policy=instance.policy,
            reader=reader,
            seed=job.seed or 0,
            context_limit=job.context_limit,
            counter=recorder.counter,
            added_tools=frozenset(tool.name for tool in instance.added_tools),
        ).respond

    return make


def play(
    job: Job, make_respond: MakeRespond, model: BaseChatModel | None = None
) -> ScenarioOutcome:
    """Play the job's scenario to its end, and grade it.

    `model` is the real one that strategies, counters and the store may call; None offline.
    """
    assert job.scenario and job.length is not None and job.seed is not None
    strategy = parse_strategy(job.configuration.spec, trusted=True)
    instance = replace(job.scenario.build(job.length, job.seed), added_tools=strategy.added_tools)
    recorder = Recorder(make_counter(job.sweep.counter, model), instance.schemas)
    viewer = Viewer(strategy, recorder.counter, model)
    respond, cap = make_respond(instance, recorder), STEP_CAP * instance.baseline_turns

    def respond_within_cap(view: View) -> AIMessage:
        if len(recorder.turns) > cap:
            raise RunEnded(Ending.STEP_CAP, f"still going after {cap} turns")
        return respond(view)

    memory = _fresh(job.configuration.memory, model) if job.configuration.memory else None
    graph = build_graph(respond_within_cap, instance.tools, viewer, recorder, memory)
    play_rounds = _in_threads if memory else _in_one_state
    ending, reason = Ending.DONE, ""
    try:
        play_rounds(graph, instance, recorder, {"recursion_limit": 2 * cap + 10})
    except RunEnded as ended:
        ending, reason = ended.ending, ended.reason
        recorder.abandon_turn(sent=ending != Ending.STEP_CAP)
    grade = instance.grade(recorder.messages)
    if ending == Ending.DONE and grade.undone:
        ending, reason = Ending.INCOMPLETE, grade.undone
    return ScenarioOutcome(instance, recorder, ending, reason, grade.items)


def _fresh(name: str, model: BaseChatModel | None) -> Memory:
    preset = PRESETS[name]
    return Memory(
        checkpointer=sharing_saver() if preset.checkpointer else None,
        store=InMemoryStore() if preset.store else None,
        cut=preset.cut,
        keeper=model,
    )


def _in_one_state(
    graph: _Graph, instance: ScenarioTask, recorder: Recorder, config: RunnableConfig
) -> None:
    """Play the rounds without a checkpointer, passing the state from each to the next."""
    state: Any = {"messages": [record_message(SystemMessage(instance.system), recorder)]}
    for round_ in instance.rounds:
        state["messages"].append(record_message(HumanMessage(round_.text), recorder))
        state = graph.invoke(state, config)


def _in_threads(
    graph: _Graph, instance: ScenarioTask, recorder: Recorder, config: RunnableConfig
) -> None:
    """Play the rounds by sending only each new message, so the graph's memory supplies the rest."""
    prompts: dict[str, BaseMessage] = {}
    for round_ in instance.rounds:
        thread = thread_id(round_.user, round_.thread)
        recorder.switch(thread)
        continued = thread in prompts and graph.checkpointer is not None
        if thread not in prompts:
            prompts[thread] = record_message(SystemMessage(instance.system), recorder)
        request = record_message(HumanMessage(round_.text), recorder)
        update: Any = {"messages": [request] if continued else [prompts[thread], request]}
        graph.invoke(
            update,
            config | config_for(round_.user, round_.thread),
            # Nothing here reads the checkpoints inside a round.
            durability="exit" if graph.checkpointer else None,
        )
