"""What a sweep is asked to do. The CLI, the pages and TOML files all make one. It holds no key."""

import re
from typing import Annotated, Any, Literal
from urllib.parse import parse_qs, urlsplit

from pydantic import Field, field_validator

from ctxsweep.measures.kinds import KINDS, Kind
from ctxsweep.models.readers import DEFAULT_READER
from ctxsweep.parameters import Parameters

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
DEFAULT_MAX_TOKENS = 4000
DEFAULT_WINDOW = 10
DEFAULT_SEEDS = 5

_Positive = Annotated[int, Field(ge=1)]


class TraceRef(Parameters):
    name: str
    digest: str


class SweepSpec(Parameters):
    """With `traces` it is a replay, and what concerns scenarios is unused."""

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
