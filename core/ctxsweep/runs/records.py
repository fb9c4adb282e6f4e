"""What a run records. Workers return these, and the store keeps them field for field."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from ctxsweep.agent.items import Item
from ctxsweep.pricing.usage import Usage
from ctxsweep.runtime.records import Ending


class Evidence(StrEnum):
    """Where a figure comes from. Every figure that is shown is labelled with this."""

    SIMULATED = "simulated"
    REPLAYED = "replayed"
    LIVE = "live"
    EVALUATED = "evaluated"


@dataclass(slots=True)
class Turn:
    """One model call, in tokens. None is unknown, never zero."""

    turn: int
    """From 1."""
    position: int
    """How many of the transcript's messages came before: the reply's index, if there was one."""
    history_tokens: int
    view_tokens: int
    schema_tokens: int
    system_tokens: int
    """This and the next three split `history_tokens` by kind."""
    human_tokens: int
    ai_tokens: int
    tool_tokens: int
    input_tokens: int
    """The prompt as it would be billed: view and schemas, calibrated where a trace allows."""
    shared_tokens: int
    """The part of `input_tokens` that is a prefix of the previous prompt too."""
    output_tokens: int = 0
    strategy_input_tokens: int = 0
    strategy_output_tokens: int = 0
    embedding_tokens: int = 0
    strategy_seconds: float = 0.0
    invalid: bool = False
    empty: bool = False
    over_budget: bool = False
    request_lost: bool = False
    finding: str = ""
    cold: bool | None = None
    """Whether the recording missed the cache here. Where known, it overrules `idle_seconds`."""
    idle_seconds: float | None = None
    reported_input_tokens: int | None = None
    """The provider's own figures, which replace the estimates. Input includes the cache."""
    reported_cache_read_tokens: int | None = None
    reported_cache_write_tokens: int | None = None
    reported_output_tokens: int | None = None
    entry_tokens: int | None = None
    """The longest earlier prompt that this one starts with: what a breakpoint could have cached."""
    entry_blocks_back: int | None = None
    """How many of Claude's look-back positions follow that entry."""
    entry_messages_back: int | None = None
    """How many user messages and groups of tool results follow it, as OpenAI looks back."""
    entry_idle_seconds: float | None = None
    """How long that entry has lain unused, where the previous call did not use it."""
    opening_tokens: int | None = None
    """The schemas and the system prompt, as far as the previous call had the same."""
    model: str | None = None
    """Whose prices apply to this call, where the log names one."""
    timestamp: float | None = None
    """When a recorded call was made. This, `service_tier` and `speed` decide its price too."""
    service_tier: str | None = None
    speed: str | None = None
    hour_write_share: float = 0.0
    """How much of what this call writes to the cache is kept for an hour."""
    output_estimated: bool = False
    """Whether the reply was counted here, though the log has the call's usage."""
    fetched_tokens: int = 0
    """Above 0 on a re-read: the size of the exchange that it added to the history."""

    def record_usage(self, usage: Usage | None) -> None:
        """Take over what the provider reported for this call, summed over its steps."""
        if not usage:
            return

        def total(name: str) -> int | None:
            counts = [getattr(step, name) for step in usage.steps]
            return None if counts[0] is None else sum(filter(None, counts))

        self.reported_input_tokens, self.reported_output_tokens = total("input"), total("output")
        self.reported_cache_read_tokens = total("cache_read")
        self.reported_cache_write_tokens = written = total("cache_write")
        self.service_tier, self.speed = usage.service_tier, usage.speed
        if written:
            self.hour_write_share = sum(step.cache_write_1h or 0 for step in usage.steps) / written


class NeedKind(StrEnum):
    VALUE = "value"
    QUOTE = "quote"
    PASSAGE = "passage"


@dataclass(frozen=True, slots=True)
class MissedNeed:
    """One thing that a re-read had to fetch."""

    turn: int
    kind: NeedKind
    text: str
    tool: str
    """The tool that the recorded turn gave it to."""
    dropped_turn: int
    """The turn of the closed loop from which it was out of view."""
    source: int
    """The index of the recorded message that it was fetched from."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "kind", NeedKind(self.kind))  # The store gives its plain text.


@dataclass(frozen=True)
class Cell:
    """What a run was run on. Runs on equal cells pair up.

    An evaluated run has its task's digest for a `trace`, and its repeat for a `seed`.
    """

    length: int | None = None
    seed: int | None = None
    trace: str | None = None


@dataclass
class RunResult:
    """Everything that one run recorded."""

    key: str
    evidence: Evidence
    strategy: str
    spec: str
    max_tokens: int | None
    window: int | None
    memory: str | None
    length: int | None
    seed: int | None
    trace: str | None
    """The digest of the trace's content. Its name belongs to the sweep."""
    params: dict[str, Any]
    """All that the key was made from: enough to repeat the run."""
    ending: Ending
    reason: str = ""
    quality: float | None = None
    needs: int | None = None
    needs_kept: int | None = None
    needs_in_context: int | None = None
    quotes: int | None = None
    quotes_kept: int | None = None
    passages: int | None = None
    passages_kept: int | None = None
    rereads: int | None = None
    user_text_kept: float | None = None
    truncated_turns: int | None = None
    model: str | None = None
    """Whose prices apply unless the reader names others."""
    embedding_model: str | None = None
    seconds: float = 0.0
    figures: dict[str, float] = field(default_factory=dict)
    """Further figures, each averaged into the run's row under its own name."""
    turns: list[Turn] = field(default_factory=list)
    items: list[Item] = field(default_factory=list)
    loop_turns: list[Turn] = field(default_factory=list)
    """The closed loop's calls from its first re-read on. Before that, they are `turns`."""
    missed: list[MissedNeed] = field(default_factory=list)
    history: bytes = b""
    """This and `views` are a packed `Transcript`."""
    views: bytes = b""

    @property
    def closed_loop(self) -> list[Turn]:
        """Every call of the replay with re-reads."""
        shared = self.loop_turns[0].turn - 1 if self.loop_turns else len(self.turns)
        return self.turns[:shared] + self.loop_turns


def series_name(spec: str, memory: str | None) -> str:
    """What one curve is called."""
    return f"{spec} [memory={memory}]" if memory else spec
