"""The measures. Rows, tables, charts, floors, advice and exports all draw on this one list."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from enum import Enum, IntEnum
from functools import cache
from typing import TYPE_CHECKING

from ctxsweep.runtime.records import Ending

if TYPE_CHECKING:
    from ctxsweep.analysis.summary import Run
    from ctxsweep.runs.kinds import Kind


class Unit(Enum):
    SHARE = ("", 3)
    COUNT = ("", 0)
    NUMBER = ("", 2)
    DOLLARS = ("$", 4)

    def __init__(self, prefix: str, digits: int) -> None:
        self.prefix, self.digits = prefix, digits

    def text(self, value: float, sign: str = "") -> str:
        return f"{'-' if value < 0 else sign}{self.prefix}{abs(value):,.{self.digits}f}"


class Better(IntEnum):
    LOWER = -1
    NEITHER = 0
    HIGHER = 1


@dataclass(frozen=True, eq=False)
class Measure:
    key: str
    """Its name in JSON and CSV."""
    title: str = ""
    """Its heading in tables, which leave out a measure with none."""
    unit: Unit = Unit.COUNT
    _: KW_ONLY
    axis: str = ""
    """A fuller title, for charts."""
    better: Better = Better.NEITHER
    on: "Callable[[Kind], bool] | None" = None
    """The kinds of run whose rows always have it. Other rows do if one of their runs does."""
    of: "Callable[[Run], float | None] | None" = None
    """A run's figure, where that is neither made from its turns nor among its stored `figures`."""
    sum_of: str = ""
    """The column of priced turns that adds up to a run's figure; likewise `peak_of`."""
    peak_of: str = ""
    per: "Measure | None" = None
    """For a ratio: a row's is the sum of the figures over the sum of these."""
    summed: bool = False
    """Whether a row has the sum of its runs' figures, and not their mean."""
    interval: bool = False
    unmeasurable: str = ""
    """Why a sound run may have no figure."""
    taken: "Callable[[Run], bool]" = lambda run: True
    """Whether a run measured it, which older ones did not. A row needs that of all its runs."""

    def amount(self, run: "Run") -> float | None:
        if not self.taken(run):
            return None
        return self.of(run) if self.of else run.figures.get(self.key)

    @property
    def in_words(self) -> str:
        return self.key.replace("_", " ")

    @property
    def why_none(self) -> str:
        return f"{self.key} is not measurable" + f": {self.unmeasurable}" * bool(self.unmeasurable)


MEASURES: dict[str, Measure] = {}
SCORE = "score_"
"""How the key of a check's further score starts."""


def define(measure: Measure) -> Measure:
    MEASURES[measure.key] = measure
    return measure


def measure_named(key: str) -> Measure:
    """A run may store figures that no definition names, such as the quality on one kind of item."""
    return MEASURES.get(key) or _undefined(key)


@cache
def _undefined(key: str) -> Measure:
    if (name := key.removeprefix(SCORE)) != key:
        return Measure(
            *(key, f"{name} score", Unit.SHARE),
            axis=f"{name} (score)",
            better=Better.HIGHER,
            # A run that never reached its check scores nothing, here as in its quality.
            of=lambda run: run.figures.get(key, None if run.ending is Ending.DONE else 0.0),
            interval=True,
        )
    if (items := key.removeprefix("quality_")) == key:
        return Measure(key, unit=Unit.NUMBER)
    axis = f"{items.replace('_', ' ')} (share right)"
    return Measure(key, unit=Unit.SHARE, axis=axis, better=Better.HIGHER, interval=True)


def _all(kind: "Kind") -> bool:
    return True


def _on_traces(kind: "Kind") -> bool:
    return kind.on_traces


def _on_tasks(kind: "Kind") -> bool:
    return kind.on_tasks


def _solved(run: "Run") -> float | None:
    return float(run.quality == 1) if run.kind.on_tasks else None


def _has_quotes(run: "Run") -> bool:
    return run.quotes is not None


def _has_rereads(run: "Run") -> bool:
    return run.rereads is not None


# fmt: off
QUALITY: Measure = define(Measure(
    "quality", "quality", Unit.SHARE, axis="quality (share of items right)", better=Better.HIGHER,
    on=lambda kind: kind.main is QUALITY, of=lambda run: run.quality, interval=True,
))
for _shape in ("figures", "words"):
    define(replace(_undefined(f"quality_{_shape}"), title=f"on {_shape}"))
NEEDS = define(Measure("needs", on=_on_traces, of=lambda run: run.needs, summed=True))
RETENTION = define(Measure(
    "retention", "retention", Unit.SHARE, axis="retention (share of needs in view)",
    better=Better.HIGHER, on=_on_traces, of=lambda run: run.needs_kept, per=NEEDS, interval=True,
    unmeasurable="no tool call reuses an earlier value",
))
IN_CONTEXT = define(Measure(
    "retention_in_context", "in context", Unit.SHARE, axis="retention in context",
    better=Better.HIGHER, on=_on_traces, of=lambda run: run.needs_in_context, per=NEEDS,
))
QUOTES = define(Measure(
    "quotes", on=_on_traces, of=lambda run: run.quotes, summed=True, taken=_has_quotes,
))
QUOTE_RETENTION = define(Measure(
    "quote_retention", "quotes", Unit.SHARE, axis="quotes in view", better=Better.HIGHER,
    on=_on_traces, of=lambda run: run.quotes_kept, per=QUOTES, taken=_has_quotes,
    unmeasurable="no tool call quotes an earlier line",
))
TURNS = define(Measure("turns", "turns", on=_all, peak_of="turn"))
REREADS = define(Measure(
    "rereads_per_100_turns", "re-reads/100", Unit.NUMBER, axis="re-reads per 100 turns",
    better=Better.LOWER, on=_on_traces, of=lambda run: 100 * (run.rereads or 0), per=TURNS,
    taken=_has_rereads,
))
CLEAN_SHARE = define(Measure(
    "clean_share", unit=Unit.SHARE, axis="traces with no re-read", better=Better.HIGHER,
    on=_on_traces, of=lambda run: float(not run.rereads), taken=_has_rereads,
))
USER_TEXT_KEPT = define(Measure(
    "user_text_kept", unit=Unit.SHARE, axis="user text in view", better=Better.HIGHER,
    on=_on_traces, of=lambda run: run.user_text_kept and run.user_text_kept * (run[TURNS] or 0),
    per=TURNS, taken=_has_quotes, unmeasurable="no turn follows a human message",
))
TRUNCATED_TURNS = define(Measure(
    "truncated_turns", unit=Unit.NUMBER, axis="truncated turns per run", better=Better.LOWER,
    on=_on_traces, of=lambda run: run.truncated_turns, taken=_has_quotes,
))
INPUT_TOKENS = define(Measure(
    "input_tokens", "input", axis="input tokens per run", better=Better.LOWER, on=_all,
    sum_of="billed_tokens",
))
define(Measure("reported_input_tokens", "reported"))
define(Measure("estimated_input_tokens", "estimated"))
define(Measure("output_tokens", on=_all, sum_of="billed_output_tokens"))
PEAK = define(Measure(
    "peak_tokens", "peak", axis="largest view (tokens)", on=_all, peak_of="view_tokens",
))
COST = define(Measure(
    "cost_usd", "cost", Unit.DOLLARS, axis="dollars per run, with caching", better=Better.LOWER,
    on=_all, sum_of="cost_usd",
))
COST_WITH_REREADS = define(Measure(
    "cost_with_rereads_usd", "with re-reads", Unit.DOLLARS, axis="dollars per run, with re-reads",
    better=Better.LOWER, on=_on_traces, sum_of="cost_with_rereads_usd", taken=_has_rereads,
))
UNCACHED = define(Measure(
    "cost_uncached_usd", "uncached", Unit.DOLLARS, axis="dollars per run, without caching",
    better=Better.LOWER, on=_all, sum_of="cost_uncached_usd",
))
SOLVED = define(Measure("solved", on=_on_tasks, of=_solved, summed=True))
COST_PER_SOLVED = define(Measure(
    "cost_per_solved_usd", "per solved", Unit.DOLLARS, axis="dollars per solved task",
    better=Better.LOWER, on=_on_tasks, of=lambda r: r[COST] if r.kind.on_tasks else None,
    per=SOLVED,
))
TOOL_CALLS = define(Measure("tool_calls", unit=Unit.NUMBER))
REPEATED_CALLS = define(Measure(
    "repeated_tool_calls", "repeated calls", Unit.NUMBER, axis="repeated tool calls per run",
    better=Better.LOWER,
))
MANAGED_TURNS = define(Measure("managed_turns", unit=Unit.NUMBER))
IGNORED_VIEWS = define(Measure("ignored_views", unit=Unit.NUMBER))
CUT_TURNS = define(Measure("cut_turns", unit=Unit.NUMBER))
WITHOUT_USAGE = define(Measure("calls_without_usage", unit=Unit.NUMBER))
SPENT = define(Measure("spent_usd", "spent", Unit.DOLLARS))
RECORDED_COST = define(Measure("recorded_cost_usd", "recorded bill", Unit.DOLLARS))
RECORDED_TURNS = define(Measure("recorded_turns"))
define(Measure("recorded_runs", of=lambda r: None if r[RECORDED_COST] is None else 1, summed=True))
TOKEN_SCALE = define(Measure("token_scale", unit=Unit.NUMBER))
FLAGGED = define(Measure("flagged_turns", on=_all, sum_of="flagged"))
define(Measure("warned_turns", on=_all, sum_of="request_lost"))
define(Measure("strategy_seconds", unit=Unit.NUMBER, on=_all, sum_of="strategy_seconds"))
# fmt: on
