"""A strategy's tools, as LangChain's."""

from typing import Annotated, Any

from langchain_core.tools import BaseTool, StructuredTool
from langgraph.prebuilt import InjectedState

from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.strategies.tools import ThreadTool


def as_langchain_tool(tool: ThreadTool) -> BaseTool:
    """It sees the state of the run that calls it, and so no other thread."""

    def run(state: Annotated[Any, InjectedState] = None, **arguments: Any) -> str:
        messages = state.get("messages") if isinstance(state, dict) else None
        if not isinstance(messages, list):
            raise InputError(
                f"{tool.name} needs the graph's state: run it in a ToolNode, or call "
                "tool.invoke({**call['args'], 'state': state})"
            )
        return tool.run(messages, **arguments)

    return StructuredTool(
        name=tool.name, description=tool.description, args_schema=tool.parameters, func=run
    )
