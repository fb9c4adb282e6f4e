"""The middleware in the real `deepagents`."""

import re
from collections import defaultdict

import pytest
from deepagents import create_deep_agent
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import Field

import ctxsweep
from tests.histories import ROOT, conversation, exchange
from tests.runtime.shipping.agents import Recording, Scripted, agent_of, ask, thread
from tests.runtime.shipping.claude_hosts import HOSTS

SPEC = "batched:max_tokens=8000"
PAGE = "The jar stands on the shelf by the door. " * 200
MOST_CHARACTERS = 5 * 8000


@tool
def read_page() -> str:
    """Read a page."""
    return PAGE


class Delegating(Scripted):
    """Reads eight pages, whichever agent it is. The main agent first calls on each subagent."""

    subagents: tuple = ("general-purpose",)
    sizes: dict = Field(default_factory=lambda: defaultdict(list))
    profile: dict = Field(default_factory=lambda: {"max_input_tokens": 16_000})

    def _generate(self, messages, *arguments, **options):
        agent = next((m.text for m in messages if m.text in ("main", *self.subagents)), "summary")
        sizes = self.sizes[agent]
        tasks = [{"description": name, "subagent_type": name} for name in self.subagents]
        steps = [("task", task) for task in tasks if agent == "main"] + [("read_page", {})] * 8
        calls = [
            {"id": f"{agent}-{len(sizes)}", "name": name, "args": args}
            for name, args in steps[len(sizes) :][:1]
            if agent != "summary"
        ]
        sizes.append(sum(len(message.text) for message in messages))
        return ChatResult(generations=[ChatGeneration(message=AIMessage("So.", tool_calls=calls))])


def run(spec=SPEC, **settings):
    model, layer = Delegating(), ctxsweep.middleware(spec, **settings)
    ask(create_deep_agent(model, [read_page], middleware=[layer]), "main")
    return model.sizes


def test_the_general_purpose_subagent_is_managed_and_no_summary_is_paid_for(caplog):
    events = []
    sizes = run(deep_agent=True, on_turn=events.append)
    assert {agent: len(calls) for agent, calls in sizes.items()} == {
        "main": 10,
        "general-purpose": 9,
    }
    assert max(map(max, sizes.values())) < MOST_CHARACTERS and caplog.text == ""
    assert [event.thread_id for event in events] == ["one"] * 19


def test_a_deep_agent_without_the_setting_gets_one_warning(caplog):
    sizes = run()
    assert max(sizes["general-purpose"]) > MOST_CHARACTERS and "summary" in sizes
    assert caplog.text.count("deep_agent=True") == 1


def test_a_subagent_may_delete_its_own_messages(caplog):
    sizes = run("window:size=3,delete=true", deep_agent=True)
    assert max(sizes["general-purpose"]) < 2 * len(PAGE) and caplog.text == ""


def test_a_shadow_leaves_the_summariser_in_place(caplog):
    assert "summary" in run(deep_agent=True, shadow=True) and caplog.text == ""


def test_the_documented_recipe_manages_declared_subagents_too(caplog):
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    (code,) = [c for c in re.findall(r"```python\n(.*?)```", page, re.S) if "deepagents" in c]
    model = Delegating(subagents=("general-purpose", "researcher"))
    names = {"model": model, "tools": [read_page], "system_prompt": "Be exact."}
    ask(agent_of(code, names | {"checkpointer": InMemorySaver()}), "main")
    assert model.sizes.keys() == {"main", "general-purpose", "researcher"}
    assert max(map(max, model.sizes.values())) < MOST_CHARACTERS and caplog.text == ""


@pytest.mark.parametrize("host", ["anthropic", "converse", "gateway"])
def test_claude_takes_the_marks_of_an_agent_with_skills_and_memory(host, server):
    work = conversation(*(exchange(f"c{n}", PAGE) for n in range(6)), [AIMessage("Done.")])
    kind, client = HOSTS[host]
    server.mock = kind(work)
    agent = create_deep_agent(
        **Recording(work).names | {"model": client(server)},
        middleware=[ctxsweep.middleware(SPEC, deep_agent=True)],
        skills=["/skills/"],
        memory=["/AGENTS.md"],
    )
    agent.invoke({"messages": ["Go."]}, thread())
    assert server.mock.billed["input"] == 0 and 0 in server.mock.thoughts_sent[2:]
