"""What a sweep is asked to do. The CLI, the pages and TOML files all make one of these."""

from typing import Annotated, Any

from pydantic import Field, field_validator

from ctxsweep.measures.kinds import KINDS, Kind
from ctxsweep.models.readers import DEFAULT_READER
from ctxsweep.parameters import Parameters
from ctxsweep.runs.live_spec import LiveSpec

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
