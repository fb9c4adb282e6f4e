"""Each snippet, run as written, gets the views that a sweep and a replay measured."""

import subprocess
import sys
import tomllib

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore

from ctxsweep.agent.models.simulated import SimulatedModel
from ctxsweep.agent.tools import answer
from ctxsweep.report.snippets import graph_snippet, snippet
from ctxsweep.runs.spec import SimulationSpec
from ctxsweep.runs.work import run_offline
from ctxsweep.runtime.history.transcript import Transcript
from ctxsweep.runtime.strategies.registry import builtin_strategies, parse_strategy
from ctxsweep.sweeps.plan import make_plan
from tests.histories import ROOT, random_history
from tests.runtime.shipping.agents import (
    Recording,
    Scripted,
    agent_of,
    ask,
    plain,
    replayed,
    tools_named,
)

SPECS = [
    *(name.replace("offload", "offload:over_tokens=300") for name in builtin_strategies()),
    *("window:size=4,delete=true", "masking+summary", "selective+batched"),
]


def offline(spec):
    """The spec that ships the summariser of an offline run too."""
    parts = [f"{part}:writer=extractive" if "summar" in part else part for part in spec.split("+")]
    return "+".join(parts)


@pytest.mark.parametrize("spec", SPECS)
def test_create_agent_gets_the_views_that_the_sweep_measured(spec):
    sweep = SimulationSpec(strategies=offline(spec), max_tokens=2000, lengths=3, seeds=1)
    *_, job = make_plan(sweep).jobs()
    result = run_offline(job)
    transcript = Transcript.unpack(result.history, result.views)
    measured = [transcript.view(turn.turn) for turn in result.turns]

    instance, seen = job.scenario.build(job.length, job.seed), []
    by_name = {tool.name: tool for tool in instance.tools}

    def policy(view, recall):
        seen.append(plain(view))
        return instance.policy(view, recall)

    agent = agent_of(
        snippet(result.spec),
        {
            "model": SimulatedModel(policy=policy, reader=job.reader, seed=job.seed),
            "tools": tools_named(by_name, lambda call: answer(call, by_name)),
            "system_prompt": instance.system,
            "checkpointer": InMemorySaver(),
        },
    )
    if result.ending == "rejected_view":
        with pytest.raises(Exception, match=result.reason):
            ask(agent, instance.rounds[0].text)
        measured.pop()
    else:
        ask(agent, instance.rounds[0].text)
    assert len(measured) > 3
    assert seen == measured


@pytest.mark.parametrize(
    ("spec", "write"),
    [(spec, graph_snippet) for spec in SPECS]
    + [(spec, snippet) for spec in ("selective", "masking+summary", "langchain-summarization")],
)
def test_rounds_and_parallel_calls_get_the_views_that_a_replay_measured(spec, write):
    messages = random_history(28)
    spec = parse_strategy(spec, max_tokens=600, size=4).spec
    recording, summariser = Recording(messages), Scripted()
    expected = replayed(spec, messages, summariser)
    assert (expected == replayed("baseline", messages)) == (spec == "baseline")
    seen = recording.play(recording.agent(write(spec)), use_async=write is snippet)
    assert seen == expected
    assert recording.model.prompts == summariser.prompts


def test_a_snippet_names_the_counter_and_says_who_summarises():
    assert 'middleware("batched", counter="tiktoken")' in snippet("batched", "tiktoken")
    assert "writer=extractive" in snippet("masking+summary")
    assert "#" not in snippet("summary:writer=extractive")


def test_a_name_from_the_environment_is_spelled_out_and_not_loaded(monkeypatch):
    monkeypatch.setenv("CTXSWEEP_STRATEGIES", "mine=absent.py:keep")
    assert '"absent.py:keep:size=3+trimming"' in snippet("mine:size=3+trimming")


def test_a_spec_stays_one_string_whatever_it_holds():
    spec = 'masking:stub="); raise SystemExit #\\\n{x} 港'
    recording = Recording(random_history(7))
    names = dict(recording.names)
    agent_of(graph_snippet(spec), names)
    assert names["manager"]._strategy == parse_strategy(spec)


def test_each_layer_imports_only_what_it_needs():
    code = """
import sys
def check(*absent):
    assert not (found := [name for name in absent if name in sys.modules]), found
import ctxsweep
check("pydantic", "langchain_core")
from ctxsweep.report.snippets import snippet
snippet("retrieval+summary")
check("langgraph", "langchain", "numpy")
for name in ctxsweep.__all__:
    getattr(ctxsweep, name)
ctxsweep.middleware("retrieval+summary")
check("streamlit", "plotly", "duckdb", "pandas")
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_snippet_names_any_counter_but_the_default():
    assert 'middleware("batched:max_tokens=8000")' in snippet("batched:max_tokens=8000")
    code = snippet("batched:max_tokens=8000", "approximate")
    assert 'middleware("batched:max_tokens=8000", counter="approximate")' in code


def test_the_two_wheels_have_one_version_and_ask_for_the_same_packages():
    full, light = (
        tomllib.loads((folder / "pyproject.toml").read_text())["project"]
        for folder in (ROOT, ROOT / "core")
    )
    assert light["version"] == full["version"]
    assert set(light["dependencies"]) < set(full["dependencies"])


@pytest.mark.parametrize("write", [snippet, graph_snippet])
@pytest.mark.parametrize(
    ("memory", "has_store"), [("thread", False), ("store", True), ("dual", True)]
)
def test_the_code_for_a_memory_with_a_store_has_one(write, memory, has_store):
    store = InMemoryStore()
    names = {"model": Scripted(replies=[]), "tools": [], "system_prompt": "Be brief."}
    names |= {"checkpointer": InMemorySaver(), "store": store}
    exec(write("trimming:max_tokens=900", memory=memory), names)
    assert (names["agent"].store is store) == has_store
