"""What a scenario is: from a length and a seed, a task with its tools and its grader."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from langchain_core.messages import AIMessage, BaseMessage
from pydantic import Field

from ctxsweep.agent.items import Item
from ctxsweep.agent.models.readers import ReadingChance
from ctxsweep.agent.tools import Tool
from ctxsweep.runtime.parameters import Parameters
from ctxsweep.runtime.strategies.tools import ThreadTool, with_schemas

Policy = Callable[[Sequence[BaseMessage], ReadingChance], AIMessage]


@dataclass(frozen=True)
class Round:
    """One message from the user, with the thread that it is sent in."""

    text: str
    thread: str = ""
    user: str = "user"


@dataclass(frozen=True)
class Grade:
    """The graded items of a run."""

    items: list[Item]
    undone: str | None = None
    """The part of the task that the agent never got to, if any."""


@dataclass(frozen=True)
class ScenarioTask:
    """One task of a scenario, generated for a length and a seed."""

    system: str
    rounds: Sequence[Round]
    tools: Sequence[Tool]
    policy: Policy
    """How the simulated model acts. It must not reach the tools' data or the answers."""
    grade: Callable[[Sequence[BaseMessage]], Grade]
    """Given every message of the run in order, so that the n-th AI message is turn n."""
    baseline_turns: int
    added_tools: Sequence[ThreadTool] = ()
    """The strategy's."""

    @property
    def schemas(self) -> list[dict[str, Any]]:
        return with_schemas([tool.schema for tool in self.tools], self.added_tools)


class Scenario(Parameters):
    """A family of tasks. Its fields are the parameters that a user can set."""

    name: ClassVar[str] = ""
    summary: ClassVar[str] = ""
    length_unit: ClassVar[str] = ""
    """What the length axis counts."""
    rough_tokens: ClassVar[tuple[int, int]] = (3000, 800)
    """Of its history at length 0, and for each step of length. Sliders are fitted to them."""
    default_lengths: ClassVar[tuple[int, ...]] = (0, 10, 25, 50)
    default_strategies: ClassVar[tuple[str, ...]] = (
        "trimming",
        "selective",
        "selective:scope=section",
    )
    max_length: ClassVar[int] = 500
    memories: ClassVar[tuple[str, ...]] = ()
    """The kinds of memory that it can be swept over."""
    default_memory: ClassVar[tuple[str, ...]] = ()

    shapes: Literal["original", "mixed"] = Field(
        "mixed",
        description="`mixed` makes half of the facts figures and half plain words, such as a "
        "colour, a name or a reason, and gives the quality on each. In `original` nearly all are "
        "figures.",
    )

    @property
    def is_mixed(self) -> bool:
        return self.shapes == "mixed"

    def build(self, length: int, seed: int) -> ScenarioTask:
        raise NotImplementedError

    def turns_at(self, length: int) -> int:
        """The model calls of a run that forgets nothing."""
        return self.build(length, 0).baseline_turns

    @property
    def spec(self) -> str:
        shown = ",".join(f"{name}={value}" for name, value in self.changed().items())
        return f"{self.name}:{shown}" if shown else self.name

    def identity(self) -> dict[str, Any]:
        """All that decides an instance, apart from the length, the seed and the code."""
        return {"name": self.name, **self.model_dump(mode="json")}
