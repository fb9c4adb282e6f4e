"""Telling from logs whether an agent was made with `deepagents`, and whether it has subagents."""

from collections.abc import Sequence

from ctxsweep.logs.trace import Trace
from ctxsweep.runtime.history.messages import calls_of

_BUILT_IN_TOOLS = {"task", "ls", "read_file", "write_file", "edit_file"}
_TASK_ARGUMENTS = {"description", "subagent_type"}
"""Coding agents have a `task` tool too, but theirs also takes a `prompt`."""


def is_from_deep_agent(trace: Trace) -> bool:
    """Whether the agent was offered deepagents' built-in tools, or called its `task` tool."""
    return _offered(trace) >= _BUILT_IN_TOOLS or any(
        call["name"] == "task" and call["args"].keys() == _TASK_ARGUMENTS
        for message in trace.messages
        for call in calls_of(message)
    )


def with_own_subagents(traces: Sequence[Trace]) -> bool:
    """Whether the logs show subagents that do not inherit the main agent's middleware.

    A deep agent's general-purpose subagent does. Other agents are told apart by their tools.
    """
    calls = (call for trace in traces for message in trace.messages for call in calls_of(message))
    named = {
        str(call["args"]["subagent_type"]) for call in calls if "subagent_type" in call["args"]
    }
    if any(map(is_from_deep_agent, traces)):
        return bool(named - {"general-purpose"})
    return bool(named) or len({_offered(trace) for trace in traces if trace.tools}) > 1


def _offered(trace: Trace) -> frozenset[str]:
    return frozenset(str(tool.get("function", tool).get("name")) for tool in trace.tools)
