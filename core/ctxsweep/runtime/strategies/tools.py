"""A tool that a strategy adds to the agent's own."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

Schema = dict[str, Any]


@dataclass(frozen=True)
class ThreadTool:
    """A tool that answers from the messages of the thread that calls it."""

    name: str
    description: str
    parameters: Schema
    """The JSON schema of its arguments."""
    run: Callable[..., str]
    """Given the thread's messages as they are now, and then the call's arguments by name."""

    @property
    def schema(self) -> Schema:
        told = {"name": self.name, "description": self.description, "parameters": self.parameters}
        return {"type": "function", "function": told}


def with_schemas(schemas: Sequence[Schema], added: Iterable[ThreadTool]) -> list[Schema]:
    """The agent's schemas with those of the added tools, unless its log lists them already."""
    names = {schema.get("function", schema).get("name") for schema in schemas}
    return [*schemas, *(tool.schema for tool in added if tool.name not in names)]
