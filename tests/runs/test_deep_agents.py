"""Logs from a deep agent lead to a snippet for one."""

import pytest
from deepagents import create_deep_agent
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.checkpoint.memory import InMemorySaver

from ctxsweep import save_logs
from ctxsweep.logs.trace import Trace
from ctxsweep.runs.deep_agents import is_from_deep_agent, with_own_subagents
from ctxsweep.runs.spec import TraceRef
from tests.histories import conversation, exchange
from tests.pages import opened
from tests.runtime.shipping.agents import agent_of, ask
from tests.runtime.shipping.test_deep_agents import Delegating, read_page

TASK = {"description": "Look.", "subagent_type": "general-purpose"}


@pytest.mark.parametrize(("args", "is_deep"), [(TASK, True), (TASK | {"prompt": "Look."}, False)])
def test_its_task_tool_is_told_from_a_coding_agents(args, is_deep):
    trace = Trace("t", conversation(exchange("a", name="task", args=args)))
    assert is_from_deep_agent(trace) == is_deep


def test_its_built_in_tools_tell_it_even_if_none_is_called():
    built_in = create_deep_agent(Delegating()).nodes["tools"].bound.tools_by_name.values()
    tools = [convert_to_openai_tool(tool) for tool in built_in]
    assert is_from_deep_agent(Trace("t", conversation(), tools=tools))
    assert not is_from_deep_agent(Trace("t", conversation(), tools=tools[:3]))


def test_other_traces_are_named_as_earlier_releases_named_them():
    assert TraceRef(name="t", digest="d").model_dump() == {"name": "t", "digest": "d"}


def test_the_snippet_for_its_logs_works_as_printed(ctxsweep, tmp_path, caplog):
    recorded = create_deep_agent(Delegating(profile={}), [read_page])
    save_logs(ask(recorded, "main"), tmp_path / "deep.json")
    spec = "batched:max_tokens=6000"
    assert ctxsweep("replay", tmp_path / "deep.json", "--strategy", spec).code == 0

    page = opened("compare")
    (code,) = [block.value for block in page.code if "create_deep_agent" in block.value]
    assert "create_deep_agent" in [tab.label for tab in page.tabs]
    assert "deep_agent=True" in ctxsweep("export", "latest", "--format", "md").out

    model = Delegating()
    names = {"model": model, "tools": [read_page], "system_prompt": "Be exact."}
    ask(agent_of(code, names | {"checkpointer": InMemorySaver()}), "main")
    assert model.sizes.keys() == {"main", "general-purpose"} and "deep_agent" not in caplog.text
    assert max(model.sizes["general-purpose"]) < 5 * 6000


@pytest.mark.parametrize(
    ("subagent", "needs_wiring"), [("general-purpose", False), ("researcher", True)]
)
def test_only_a_deep_agents_declared_subagents_need_the_middleware(subagent, needs_wiring):
    task = exchange("t", name="task", args={"description": "Look.", "subagent_type": subagent})
    assert with_own_subagents([Trace("log", conversation(task))]) == needs_wiring


def test_other_agents_are_told_apart_by_their_tools():
    def log(*names):
        tools = [{"type": "function", "function": {"name": name}} for name in names]
        return Trace("log", conversation(exchange("a")), tools=tools)

    assert not with_own_subagents([log("read", "write"), log("write", "read"), log()])
    assert with_own_subagents([log("delegate"), log("read")])
