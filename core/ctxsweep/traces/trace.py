"""A recorded conversation, in the one form that every format is brought to."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from langchain_core.messages import BaseMessage

from ctxsweep.history.messages import calls_of, from_openai, to_openai

SAMPLE_NAME = "made-up sample"


@dataclass(frozen=True)
class Call:
    """What a log says of one model call. None is unknown, never zero."""

    timestamp: float | None = None
    """Seconds since the epoch."""
    model: str | None = None
    input_tokens: int | None = None
    """The whole prompt, cache reads and writes included."""
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None


@dataclass(frozen=True)
class Trace:
    """A valid history whose message at index `i` has the id `m{i}`."""

    name: str
    messages: list[BaseMessage]
    format: str = "openai-chat"
    model: str | None = None
    tools: list[dict[str, Any]] = field(default_factory=list)
    """Tool schemas, in OpenAI's form."""
    calls: dict[int, Call] = field(default_factory=dict)
    """By the index of the AI message that the call produced."""
    carried: int = 0
    """How many opening messages came over a compaction or a rewind from an earlier trace.

    They are history only: the AI messages among them are turns of that trace, not of this one.
    """

    @cached_property
    def content(self) -> bytes:
        """All but the name and the format, as JSON."""
        return json.dumps(
            {
                "messages": [to_openai(message) for message in self.messages],
                "failed": [
                    index
                    for index, message in enumerate(self.messages)
                    if message.__dict__.get("status") == "error"
                ],
                "model": self.model,
                "tools": self.tools,
                "calls": {index: asdict(call) for index, call in self.calls.items()},
                "carried": self.carried,
            }
        ).encode()

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.content).hexdigest()[:32]

    @classmethod
    def from_content(cls, content: bytes, name: str = "") -> Self:
        data = json.loads(content)
        messages = [from_openai(record, f"m{i}") for i, record in enumerate(data["messages"])]
        for index in data["failed"]:
            messages[index] = messages[index].model_copy(update={"status": "error"})
        calls = {int(index): Call(**call) for index, call in data["calls"].items()}
        return cls(
            name,
            messages,
            model=data["model"],
            tools=data["tools"],
            calls=calls,
            carried=data["carried"],
        )


@dataclass
class Reading:
    """What came of reading files. Each warning and error names its file and place."""

    traces: list[Trace] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    """One for each file that could not be read."""
    files: list[str] = field(default_factory=list)
    """The files that gave the traces, each from the folder that was named, if any."""

    @classmethod
    def joined(cls, readings: Iterable[Self]) -> Self:
        """One reading, in which no two traces have the same name."""
        whole, taken = cls(), set()
        for reading in readings:
            for trace in reading.traces:
                name, number = trace.name, 1
                while name in taken:
                    number += 1
                    name = f"{trace.name} ({number})"
                taken.add(name)
                whole.traces.append(trace if number == 1 else replace(trace, name=name))
            whole.warnings += reading.warnings
            whole.errors += reading.errors
            whole.files += reading.files
        return whole


def tools_called(traces: Iterable[Trace]) -> Counter[str]:
    return Counter(call["name"] for t in traces for m in t.messages for call in calls_of(m))
