"""What a sweep is asked to do. The CLI, the pages and TOML files all make one. It holds no key."""

import re
from typing import Annotated, Any, Literal
from urllib.parse import parse_qs, urlsplit

from pydantic import Field, field_validator

from ctxsweep.agent.models.readers import DEFAULT_READER
from ctxsweep.runs.kinds import KINDS, Kind
from ctxsweep.runtime.parameters import Parameters

KEY_SHAPE = re.compile(r"(?<![\w-])(?:sk-|gsk_|xai-|hf_|AIza)[\w*.-]{16,}")
"""How the best-known providers' keys start."""


class LiveSpec(Parameters):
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
            raise ValueError("the model should be a name, such as gpt-4o-mini, and never a key")
        return model.strip()

    @field_validator("base_url")
    @classmethod
    def _is_a_plain_url(cls, url: str | None) -> str | None:
        """No message here repeats the URL, which may hold a key."""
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
EVALUATED_STRATEGIES = ("batched", "masking")
TOKENS_PER_DOLLAR = 2_000_000
"""What a dollar of an evaluation's cap buys of a model with no known price."""
DEFAULT_MAX_TOKENS = 4000
DEFAULT_WINDOW = 10
DEFAULT_SEEDS = 5

_Positive = Annotated[int, Field(ge=1)]


class TraceRef(Parameters):
    name: str
    digest: str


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
        """It holds from the first call to a model with no known price."""
        return self.max_total_tokens or max(round(self.max_cost * TOKENS_PER_DOLLAR), 1)

    def identity(self) -> dict[str, Any]:
        return self.model_dump(mode="json", include={"source", "tasks", "model", "base_url"})


class SweepSpec(Parameters):
    """With `traces` it is a replay and with `agent` an evaluation. Neither has a scenario."""

    strategies: tuple[str, ...] = DEFAULT_STRATEGIES
    max_tokens: tuple[_Positive, ...] = Field((DEFAULT_MAX_TOKENS,), min_length=1)
    window: tuple[_Positive, ...] = Field((DEFAULT_WINDOW,), min_length=1)
    counter: str = "approximate"
    price: str | None = None
    """None for the model of the run or the trace, and else GPT-4o."""
    live: LiveSpec | None = None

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

    traces: tuple[TraceRef, ...] = ()
    agent: AgentSpec | None = None

    @property
    def named_cases(self) -> tuple[TraceRef, ...]:
        """Its traces, or its tasks."""
        return self.agent.tasks if self.agent else self.traces

    def case_name(self, digest: str | None, repeat: int | None) -> str:
        name = next((ref.name for ref in self.named_cases if ref.digest == digest), "")
        return f"{name}, run {(repeat or 0) + 1}" if self.agent and self.agent.repeats > 1 else name

    @property
    def kind(self) -> Kind:
        return next(kind for kind in KINDS if kind.describes(self))

    @property
    def own_price(self) -> str | None:
        """What it is priced at, unless whoever reads it names a price."""
        return self.price or (self.live.price if self.live else None)

    @field_validator("strategies", "max_tokens", "window", "lengths", "memory", mode="before")
    @classmethod
    def _one_is_a_list_of_one(cls, value: Any) -> Any:
        return (value,) if isinstance(value, str | int) else value
