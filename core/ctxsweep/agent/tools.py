"""Tools as plain functions with a schema, and the step that runs them."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import ToolCall, ToolMessage


class ToolError(Exception):
    """A call that the tool cannot serve. The model is told why, and the run goes on."""


@dataclass(frozen=True)
class Tool:
    """A function that the agent can call, with its schema."""

    name: str
    description: str
    properties: dict[str, Any]
    run: Callable[..., str]

    @property
    def schema(self) -> dict[str, Any]:
        parameters = inspect.signature(self.run).parameters
        required = [name for name, p in parameters.items() if p.default is inspect.Parameter.empty]
        return {
            "type": "function",
            "function": {
                "name": self.name,
                "description": self.description,
                "parameters": {
                    "type": "object",
                    "properties": self.properties,
                    "required": required,
                },
            },
        }


def answer(call: ToolCall, tools: Mapping[str, Tool]) -> ToolMessage:
    """Run one call. The stock `ToolNode` does the same at twice the cost of the rest of a turn."""
    try:
        if call["name"] not in tools:
            raise ToolError(f"there is no tool {call['name']!r}; use one of {', '.join(tools)}")
        return ToolMessage(tools[call["name"]].run(**call["args"]), tool_call_id=call["id"])
    except (ToolError, TypeError, ValueError) as error:
        return ToolMessage(f"Error: {error}", tool_call_id=call["id"], status="error")
