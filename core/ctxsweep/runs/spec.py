"""What a sweep is asked to do, with one spec for each kind of run. No spec holds a key."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self
from urllib.parse import parse_qs, urlsplit

from pydantic import Field, SerializerFunctionWrapHandler, field_validator, model_serializer

from ctxsweep.agent.models.readers import DEFAULT_READER
from ctxsweep.pricing.prices import DEFAULT_PRICE
from ctxsweep.runtime.history.counters import AUTO
from ctxsweep.runtime.parameters import Parameters

KEY_SHAPE = re.compile(r"(?<![\w-])(?:sk-|gsk_|xai-|hf_|AIza)[\w*.-]{16,}")
"""How the best-known providers' keys start."""


class LiveSpec(Parameters):
    """The real model of a live sweep, and the limits on calling it."""

    model: str = Field(min_length=1)
    base_url: str | None = None
    mode: Literal["agent", "reader"] = "agent"
    batch: int = Field(20, ge=1, le=100)
    """The most questions on one view that a reader is asked in one call."""
    turns: int = Field(10, ge=1, le=10_000)
    """How many turns of each trace a replay samples."""
    price: str | None = None
    """What the model charges, where that is not the sweep's `price` or a known one."""

    max_cost: float = Field(1.0, gt=0)
    """Dollars. This and `max_total_tokens` hold for the whole sweep, across resumes."""
    max_total_tokens: int | None = Field(None, ge=1)
    max_output_tokens: int = Field(2048, ge=1)
    concurrency: int = Field(4, ge=1, le=64)
    deadline: float = Field(300, gt=0, le=86_400)
    """Seconds for one call, with all its retries."""

    def identity(self) -> dict[str, Any]:
        """What decides the replies. Limits are left out, so that a resume may raise them."""
        return self.model_dump(include={"model", "base_url", "mode", "batch", "turns"})

    @field_validator("model")
    @classmethod
    def _is_a_name(cls, model: str) -> str:
        if not model.strip() or KEY_SHAPE.search(model):
            raise ValueError("the model should be a name, such as gpt-5.4-mini, and never a key")
        return model.strip()

    @field_validator("base_url")
    @classmethod
    def _is_a_plain_url(cls, url: str | None) -> str | None:
        """Check the base URL. No message repeats it, since it may hold a key."""
        if not url:
            return None
        try:
            parts = urlsplit(url.strip())
            is_web = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_web = False
        if not is_web:
            raise ValueError("the base URL should look like http://localhost:11434/v1")
        extras = parse_qs(parts.query, keep_blank_values=True).keys() - {"api-version"}
        if "@" in parts.netloc or extras or parts.fragment or KEY_SHAPE.search(url):
            raise ValueError(
                "the base URL is stored with the sweep, so it may hold no key, password or query "
                "other than api-version. Put the key in OPENAI_API_KEY"
            )
        path = parts.path.rstrip("/").removesuffix("/chat/completions")
        return parts._replace(path=path).geturl()


DEFAULT_STRATEGIES = ("trimming", "selective", "selective:scope=section")
REPLAYED_STRATEGIES = ("trimming", "batched", "workset")
TOKENS_PER_DOLLAR = 2_000_000
"""What a dollar of an evaluation's cap buys of a model with no known price."""
DEFAULT_MAX_TOKENS = 4000
DEFAULT_WINDOW = 10
DEFAULT_SEEDS = 5
FIRST_DEFAULT_PRICE = "gpt-4o"
"""The default price of the releases that did not store one."""

_Positive = Annotated[int, Field(ge=1)]


class TraceRef(Parameters):
    """A trace or a task, as a sweep's spec names it."""

    name: str
    digest: str
    deep_agent: bool = False
    subagents: bool = False
    """Whether the logs that it came with show subagents that need the middleware themselves."""

    @model_serializer(mode="wrap")
    def _dump(self, handler: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Leave out the flags that are false, so that an earlier release's sweep keeps its id."""
        values: dict[str, Any] = handler(self)
        return {name: value for name, value in values.items() if value is not False}


class AgentSpec(Parameters):
    """An evaluation's agent, and its limits. The code itself is never stored."""

    file: str | None = None
    """None for functions that were given to `ctxsweep.evaluate`."""
    source: str | None = None
    tasks: tuple[TraceRef, ...] = ()
    repeats: int = Field(1, ge=1, le=1000)
    model: str | None = None
    """This and `base_url` make `strategy.model`."""
    base_url: str | None = None

    max_cost: float = Field(1.0, gt=0)
    max_total_tokens: int | None = Field(None, ge=1)
    max_output_tokens: int = Field(2048, ge=1)
    """What a reply is booked at, where the model has no limit of its own."""
    max_turns: _Positive = 200
    timeout: float = Field(900, gt=0, le=604_800)
    """Seconds for one run."""

    @property
    def named_model(self) -> LiveSpec | None:
        values = self.model_dump(include={"model", "base_url", "max_output_tokens"})
        return LiveSpec.checked(values, "bad model") if self.model or self.base_url else None

    @property
    def token_cap(self) -> int:
        """The cap in tokens that applies once a model with no known price is called."""
        return self.max_total_tokens or max(round(self.max_cost * TOKENS_PER_DOLLAR), 1)

    def run_name(self, digest: str | None, repeat: int | None) -> str:
        """The name of the task with that digest, and which of its repeats is meant."""
        name = next((task.name for task in self.tasks if task.digest == digest), "")
        return f"{name}, run {(repeat or 0) + 1}" if self.repeats > 1 else name

    def identity(self) -> dict[str, Any]:
        return self.model_dump(mode="json", include={"source", "tasks", "model", "base_url"})


class SweepSpec(Parameters):
    """The settings that every kind of sweep has."""

    strategies: tuple[str, ...] = DEFAULT_STRATEGIES
    max_tokens: tuple[_Positive, ...] = Field((DEFAULT_MAX_TOKENS,), min_length=1)
    window: tuple[_Positive, ...] = Field((DEFAULT_WINDOW,), min_length=1)
    counter: str = AUTO
    price: str | None = None
    """None for the model of the run or the trace, and else `default_price`."""
    default_price: str = DEFAULT_PRICE
    """It is stored, so that a sweep keeps its costs when a release changes the default."""
    live: LiveSpec | None = None
    """The real model that takes the simulated model's place, or repeats the recorded calls."""

    @classmethod
    def from_values(cls, values: Mapping[str, Any], what: str) -> Self:
        """Like `checked`, but it skips the fields that belong to another kind of sweep."""
        foreign = ALL_FIELDS - cls.model_fields.keys()
        return cls.checked({k: v for k, v in values.items() if k not in foreign}, what)

    @property
    def own_price(self) -> str | None:
        """What it is priced at, unless whoever reads it names a price."""
        return self.price or (self.live.price if self.live else None)

    @field_validator(
        "strategies", "max_tokens", "window", "lengths", "memory", mode="before", check_fields=False
    )
    @classmethod
    def _one_is_a_list_of_one(cls, value: Any) -> Any:
        return (value,) if isinstance(value, str | int) else value


class SimulationSpec(SweepSpec):
    """A sweep on a scenario."""

    scenario: str = "report"
    options: dict[str, Any] = {}  # noqa: RUF012 - pydantic copies it
    """The scenario's parameters."""
    lengths: tuple[Annotated[int, Field(ge=0)], ...] = ()
    """Empty for the scenario's own; likewise `memory`."""
    memory: tuple[str, ...] = ()
    seeds: _Positive = DEFAULT_SEEDS
    first_seed: int = Field(0, ge=0, le=10**9)
    reader: str = DEFAULT_READER
    context_limit: _Positive = 128_000

    def naming_shapes(self, shapes: str) -> Self:
        """The spec with the scenario's `shapes` set to this, unless it sets them itself."""
        if "shapes" in self.options or "shapes" in self.scenario.partition(":")[2]:
            return self
        return self.model_copy(update={"options": self.options | {"shapes": shapes}})


class ReplaySpec(SweepSpec):
    """A sweep on recorded conversations."""

    strategies: tuple[str, ...] = REPLAYED_STRATEGIES
    traces: tuple[TraceRef, ...] = ()
    """Filled in when the sweep is planned."""


class EvaluationSpec(SweepSpec):
    """A sweep on the user's own agent, which brings its own model."""

    strategies: tuple[str, ...] = ("workset", "batched")
    live: None = None
    agent: AgentSpec = AgentSpec()


ALL_FIELDS = {*SimulationSpec.model_fields, *ReplaySpec.model_fields, *EvaluationSpec.model_fields}


def spec_as_json(spec: SweepSpec) -> dict[str, Any]:
    """The form that is stored, printed and exported. It has the same keys for every kind."""
    defaults = SimulationSpec().model_dump(mode="json")
    defaults |= {"traces": [], "agent": None}
    return defaults | spec.model_dump(mode="json")


def spec_from_json(values: Mapping[str, Any], what: str = "spec") -> SweepSpec:
    """The reverse of `spec_as_json`."""
    values = {"counter": "approximate", **values}  # It was the default of earlier releases.
    values = {"default_price": FIRST_DEFAULT_PRICE, **values}
    if values.get("agent") is not None:
        return EvaluationSpec.from_values(values, what)
    if values.get("traces"):
        return ReplaySpec.from_values(values, what)
    # Planning names the shapes, so a stored spec without them is from when these were the default.
    return SimulationSpec.from_values(values, what).naming_shapes("original")
