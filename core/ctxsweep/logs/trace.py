"""A recorded conversation, in the one form that every log format is converted to."""

import hashlib
import json
import random
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from langchain_core.messages import BaseMessage
from pydantic import Field, TypeAdapter

from ctxsweep.pricing.usage import Usage
from ctxsweep.runtime.history.messages import calls_of, from_openai, to_openai
from ctxsweep.runtime.parameters import Parameters

SAMPLE_NAME = "made-up sample"
# Whatever may hold a password is never taken for a path, which messages would quote.
_ADDRESS = re.compile(r"\s*[\w+:]{2,}://|postgres(ql)?:/|(.*\s)?password\s*=", re.IGNORECASE)
_STORED_IF_SET = ("cache_write_1h_tokens", "service_tier", "speed", "other_steps", "request")
_Item = TypeVar("_Item")


@dataclass(frozen=True, slots=True)
class Difference:
    """Short excerpts of two texts, around the first place where they differ. They are log text."""

    before: str
    after: str


@dataclass(frozen=True, slots=True)
class Request:
    """What a call was sent, compared with the previous call of its conversation."""

    system_change: Difference | None = None
    tools_change: Difference | None = None
    history_edited: bool = False
    """Whether earlier messages were removed or changed, and not only added to."""
    asks_for_cache: bool | None = None
    """Whether it has a cache mark. None where the log's format may have dropped the marks."""
    tokens: int | None = None
    """The approximate size of its messages, with the system prompt and without tool schemas.

    None until the agent first edits its history, since the trace's own messages give the size.
    """


_REQUEST = TypeAdapter(Request)


@dataclass(frozen=True, slots=True)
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
    """None also where the log holds a placeholder."""
    cost_usd: float | None = None
    cache_write_1h_tokens: int | None = None
    """Those of the writes that were made for an hour."""
    service_tier: str | None = None
    """Such as `flex` or `priority`. None is the standard tier, and likewise for `speed`."""
    speed: str | None = None
    other_steps: tuple[Usage, ...] = ()
    """Steps that the provider ran and billed within this call, such as a compaction."""
    request: Request | None = None
    """None where the log holds only the history, and not what was sent for this call."""

    @property
    def usage(self) -> Usage | None:
        if not self.input_tokens:
            return None
        return Usage(
            self.input_tokens,
            self.output_tokens,
            self.cache_read_tokens,
            self.cache_write_tokens,
            self.cache_write_1h_tokens,
            self.service_tier,
            self.speed,
            other_steps=self.other_steps,
        )

    def filled_from(self, other: "Call") -> "Call":
        """This call, completed from another record of it. Token counts come from just one."""
        return replace(
            self if self.input_tokens or not other.input_tokens else other,
            timestamp=other.timestamp if self.timestamp is None else self.timestamp,
            model=self.model or other.model,
            cost_usd=self.cost_usd or other.cost_usd,
            service_tier=self.service_tier or other.service_tier,
            speed=self.speed or other.speed,
        )

    def as_json(self) -> dict[str, Any]:
        """The stored form. Empty newer fields are left out, so old traces keep their digests."""
        known = {name: getattr(self, name) for name in Call.__slots__}
        known["other_steps"] = [asdict(step) for step in self.other_steps]
        known["request"] = self.request and _REQUEST.dump_python(self.request)
        return {name: v for name, v in known.items() if v or name not in _STORED_IF_SET}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Call":
        steps = tuple(map(Usage.from_json, values.get("other_steps", ())))
        request = values.get("request") and _REQUEST.validate_python(values["request"])
        nested: dict[str, Any] = {"other_steps": steps, "request": request or None}
        return cls(**values | nested)


@dataclass(frozen=True, slots=True)
class SideCall:
    """A model call that was billed to a thread but is not a turn, such as a summary or a title."""

    purpose: Literal["summary", "other"]
    call: Call
    position: int
    """The index of the first reply that came after it, or else the length of the trace."""
    approximate_input: int
    """With its tool schemas. This and `approximate_output` are for logs that record no usage."""
    approximate_output: int

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {"call": self.call.as_json()}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "SideCall":
        checked = _SIDE_CALL.validate_python(values | {"call": Call()})
        return replace(checked, call=Call.from_json(values["call"]))


_SIDE_CALL = TypeAdapter(SideCall)


@dataclass(frozen=True)
class Trace:
    """A recorded conversation: a valid history whose message at index `i` has the id `m{i}`."""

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
    side_calls: list[SideCall] = field(default_factory=list)
    """They count in the bill, and are not replayed."""

    @cached_property
    def content(self) -> bytes:
        """The stored form: everything but the name and the format, as JSON."""
        return self._encoded()

    def _encoded(self) -> bytes:
        content = {
            "messages": [to_openai(message) for message in self.messages],
            "failed": [
                index
                for index, message in enumerate(self.messages)
                if message.__dict__.get("status") == "error"
            ],
            "model": self.model,
            "tools": self.tools,
            "calls": {index: call.as_json() for index, call in self.calls.items()},
            "carried": self.carried,
        }
        # Left out when empty, so that a trace stored by an earlier release keeps its digest.
        if self.side_calls:
            content["side_calls"] = [side.as_json() for side in self.side_calls]
        return json.dumps(content).encode()

    @cached_property
    def digest(self) -> str:
        # Telling traces apart need not keep a second copy of each.
        return hashlib.sha256(vars(self).get("content") or self._encoded()).hexdigest()[:32]

    @classmethod
    def from_content(cls, content: bytes, name: str = "") -> Self:
        data = json.loads(content)
        messages = [from_openai(record, f"m{i}") for i, record in enumerate(data["messages"])]
        for index in data["failed"]:
            messages[index] = messages[index].model_copy(update={"status": "error"})
        calls = {int(index): Call.from_json(call) for index, call in data["calls"].items()}
        return cls(
            name,
            messages,
            format="",
            model=data["model"],
            tools=data["tools"],
            calls=calls,
            carried=data["carried"],
            side_calls=list(map(SideCall.from_json, data.get("side_calls", []))),
        )


class LogSettings(Parameters):
    """The settings for reading logs, as given in flags and spec files."""

    system_prompt: str | None = None
    """The name of a file; likewise `tools`."""
    tools: str | None = None
    limit: int | None = Field(None, ge=1)
    since: str | None = None
    """The period to fetch from a tracing service, such as `7d`."""
    strict: bool = False


@dataclass(frozen=True)
class ReadOptions:
    """The settings for reading logs, with the contents of the files that they name."""

    system_prompt: str | None = None
    """For conversations that have none; likewise `tools`."""
    tools: list[dict[str, Any]] = field(default_factory=list)
    limit: int | None = None
    """The size of a seeded sample."""
    since: str | None = None


@dataclass
class Reading:
    """The result of reading logs. Each warning and error names its file and place."""

    traces: list[Trace] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    """One for each file that could not be read."""
    files: list[str] = field(default_factory=list)
    """The files that gave the traces, each from the folder that was named, if any."""
    unread: list[str] = field(default_factory=list)
    """For each path that was named and gave nothing, the cause."""
    passed_over: list[str] = field(default_factory=list)
    """The warnings that name files in a folder which are no logs."""
    lost_calls: list[str] = field(default_factory=list)
    """The warnings that say that a model call or a tool call is missing from the traces."""
    found: int | None = None
    """Where the traces are a sample: how many conversations it was taken from."""
    settings: LogSettings = field(default_factory=LogSettings)

    def strict_failure(self) -> str | None:
        """Why `--strict` refuses this reading, if it does."""
        faults = self.errors + self.passed_over + self.lost_calls
        if not faults:
            return None
        more = f" (and {len(faults) - 1} more)" if faults[1:] else ""
        return f"--strict allows no file to be skipped and no call to be lost: {faults[0]}{more}"


def is_address(given: Path | str) -> bool:
    return bool(_ADDRESS.match(str(given)))


def seeded_sample(items: list[_Item], size: int | None) -> list[_Item]:
    """A repeatable sample, in the items' order. A larger sample holds every smaller one."""
    places = list(range(len(items)))
    random.Random(0).shuffle(places)
    return [items[at] for at in sorted(places[:size])]


def tools_called(traces: Iterable[Trace]) -> Counter[str]:
    return Counter(call["name"] for t in traces for m in t.messages for call in calls_of(m))
