"""Telling whether a recorded conversation comes from an agent made with `deepagents`."""

from ctxsweep.logs.trace import Trace
from ctxsweep.runtime.history.messages import calls_of

_BUILT_IN_TOOLS = {"task", "ls", "read_file", "write_file", "edit_file"}
_TASK_ARGUMENTS = {"description", "subagent_type"}
"""Coding agents have a `task` tool too, but theirs also takes a `prompt`."""


def is_from_deep_agent(trace: Trace) -> bool:
    """Whether the agent was offered deepagents' built-in tools, or called its `task` tool."""
    offered = {tool.get("function", tool).get("name") for tool in trace.tools}
    return offered >= _BUILT_IN_TOOLS or any(
        call["name"] == "task" and call["args"].keys() == _TASK_ARGUMENTS
        for message in trace.messages
        for call in calls_of(message)
    )
