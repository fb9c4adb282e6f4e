"""The shape of an exported sweep. Every release reads every version up to its own.

Within a version, fields may be added with a default, and a reader skips those it does not know.
"""

from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from ctxsweep.agent.items import Item
from ctxsweep.runs.records import Evidence, MissedNeed, Turn
from ctxsweep.runtime.records import Ending
from ctxsweep.sweeps.store.sweeps import DEFAULT_SEARCH, SearchSettings, Status

FORMAT = "ctxsweep-sweep"
VERSION = 3
MAX_COUNT = 2**31 - 1

Count = Annotated[int, Field(ge=0, le=MAX_COUNT)]


def imported_key(key: str, sweep_id: str) -> str:
    """An imported run's key. No local run has one like it, so a file cannot stand in for any."""
    return f"{origin_key(key)}@{sweep_id}"


def origin_key(key: str) -> str:
    return key.partition("@")[0]


def _as_rows(columns: Any) -> list[dict[str, Any]]:
    if not isinstance(columns, dict) or not all(isinstance(c, list) for c in columns.values()):
        raise ValueError("should be an object with a list for each field")
    if len(set(map(len, columns.values()))) > 1:
        raise ValueError("its lists should be equally long")
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


class _Record(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, extra="ignore")


class TranscriptRecord(_Record):
    """A `Transcript` whose messages are numbers in the file's `messages`."""

    messages: list[Count]
    threads: list[str]
    derived: list[Count]
    sources: list[Count | None]
    edits: list[list[int | Annotated[list[Count], Field(min_length=2, max_length=2)]]]


class RunRecord(_Record):
    key: str = Field(pattern=r"^[\w-]{1,64}$")
    evidence: Evidence
    strategy: str
    spec: str
    max_tokens: Count | None
    window: Count | None
    memory: str | None
    length: Count | None
    seed: Count | None
    trace: str | None
    params: dict[str, Any]
    ending: Ending
    reason: str
    quality: Annotated[float, Field(ge=0, le=1)] | None
    needs: Count | None
    needs_kept: Count | None
    needs_in_context: Count | None
    model: str | None
    embedding_model: str | None
    seconds: float
    figures: dict[str, Annotated[float, Field(ge=-1e15, le=1e15)]]
    turns: Annotated[list[Turn], BeforeValidator(_as_rows)]
    items: Annotated[list[Item], BeforeValidator(_as_rows)]
    transcript: TranscriptRecord | None
    # From version 2 on.
    quotes: Count | None = None
    quotes_kept: Count | None = None
    rereads: Count | None = None
    user_text_kept: Annotated[float, Field(ge=0, le=1)] | None = None
    truncated_turns: Count | None = None
    loop_turns: Annotated[list[Turn], BeforeValidator(_as_rows)] = []
    missed: Annotated[list[MissedNeed], BeforeValidator(_as_rows)] = []
    # From version 3 on, where a missed need may also be a passage.
    passages: Count | None = None
    passages_kept: Count | None = None


class TraceContent(_Record):
    """`Trace.content`, whose other fields `Trace` reads."""

    model_config = ConfigDict(extra="allow")

    messages: list[Count] = Field(min_length=1)
    model: str | None
    tools: list[dict[str, Any]]
    carried: Count


class TraceRecord(_Record):
    digest: str
    content: TraceContent


class SweepRecord(_Record):
    id: str = Field(pattern=r"^[0-9A-Za-z]{1,32}$")
    name: str
    evidence: Evidence
    status: Status
    message: str
    created_at: datetime
    planned: Count
    spec: dict[str, Any]
    conditions: dict[str, Any]
    series: list[str] = Field(min_length=1)
    runs: list[RunRecord]
    traces: list[TraceRecord]
    messages: list[dict[str, Any]]
    # From version 3 on, for a search.
    searched_with: SearchSettings = DEFAULT_SEARCH


class ExportRecord(SweepRecord):
    """A whole file: a sweep and its search, whose `messages` continue the sweep's numbering."""

    # From version 3 on.
    search: SweepRecord | None = None
