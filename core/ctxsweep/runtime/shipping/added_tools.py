"""A strategy's tools, as LangChain's."""

from typing import Annotated, Any

from langchain_core.tools import BaseTool, StructuredTool
from langgraph.prebuilt import InjectedState

from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.shipping.saved import field_of
from ctxsweep.runtime.strategies.tools import ThreadTool


def as_langchain_tool(tool: ThreadTool) -> BaseTool:
    """The tool for a `ToolNode`. It sees the state of the run that calls it, and no other."""

    def run(state: Annotated[Any, InjectedState] = None, **arguments: Any) -> str:
        messages = field_of(state, "messages")
        if not isinstance(messages, list):
            raise InputError(
                f"{tool.name} needs the graph's state: run it in a ToolNode, or call "
                "tool.invoke({**call['args'], 'state': state})"
            )
        return tool.run(messages, **arguments)

    return StructuredTool(
        name=tool.name, description=tool.description, args_schema=tool.parameters, func=run
    )
