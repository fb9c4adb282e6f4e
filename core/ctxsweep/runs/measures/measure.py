"""The measures. Rows, tables, charts, floors, advice and exports all draw on this one list."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from enum import Enum, IntEnum, auto
from functools import cache
from typing import Protocol

from ctxsweep.runtime.records import Ending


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


class Scope(Enum):
    """The kinds of run whose rows always have a measure."""

    ALL = auto()
    REPLAYS = auto()
    EVALUATIONS = auto()


class Reporter(Protocol):
    """A kind of run, as far as the measures need to know it."""

    def reports(self, measure: "Measure") -> bool: ...


@dataclass(frozen=True, kw_only=True)
class MeasuredRun:
    """The part of a stored run that measures read. `run[measure]` is its figure, or None."""

    kind: Reporter
    ending: Ending
    quality: float | None
    needs: int | None
    needs_kept: int | None
    needs_in_context: int | None
    quotes: int | None
    quotes_kept: int | None
    passages: int | None
    passages_kept: int | None
    rereads: int | None
    user_text_kept: float | None
    truncated_turns: int | None
    figures: Mapping[str, float]
    """Those that it stored, and the measures' totals over its turns."""

    def __getitem__(self, measure: "Measure") -> float | None:
        amount = measure.amount(self)
        if amount is None or measure.per is None:
            return amount
        return amount / among if (among := self[measure.per]) else None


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
    on: Scope | None = None
    """Rows outside this scope have the measure only if one of their runs does."""
    of: Callable[[MeasuredRun], float | None] | None = None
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
    taken: Callable[[MeasuredRun], bool] = lambda run: True
    """Whether a run measured it, which older ones did not. A row needs that of all its runs."""

    def amount(self, run: MeasuredRun) -> float | None:
        if not self.taken(run):
            return None
        return self.of(run) if self.of else run.figures.get(self.key)

    @property
    def why_none(self) -> str:
        reason = f": {self.unmeasurable}" if self.unmeasurable else ""
        return f"{self.key} is not measurable{reason}"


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
    axis = f"quality ({items.replace('_', ' ')} facts only)"
    return Measure(key, unit=Unit.SHARE, axis=axis, better=Better.HIGHER, interval=True)


def _solved(run: MeasuredRun) -> float | None:
    return float(run.quality == 1) if run.kind.reports(SOLVED) else None


def _today(run: MeasuredRun) -> float | None:
    """A log with no usage, of an agent that manages nothing, costs what its baseline does."""
    side, whole = run[SIDE_COST], run[COST]
    modelled = None if side is None or whole is None else whole + side
    return run.figures.get(TODAY_COST.key, modelled)


def _has_quotes(run: MeasuredRun) -> bool:
    return run.quotes is not None


def _has_passages(run: MeasuredRun) -> bool:
    return run.passages is not None


def _has_rereads(run: MeasuredRun) -> bool:
    return run.rereads is not None


# fmt: off
QUALITY: Measure = define(Measure(
    "quality", "quality", Unit.SHARE, axis="quality (share of facts right)", better=Better.HIGHER,
    of=lambda run: run.quality, interval=True,
))
for _shape in ("figures", "words"):
    define(replace(_undefined(f"quality_{_shape}"), title=f"on {_shape}"))
NEEDS = define(Measure("needs", on=Scope.REPLAYS, of=lambda run: run.needs, summed=True))
RETENTION = define(Measure(
    "retention", "retention", Unit.SHARE, axis="share of later-used values kept",
    better=Better.HIGHER, on=Scope.REPLAYS, of=lambda run: run.needs_kept, per=NEEDS, interval=True,
    unmeasurable="no tool call reuses an earlier value",
))
IN_CONTEXT = define(Measure(
    "retention_in_context", "in context", Unit.SHARE, axis="retention in context",
    better=Better.HIGHER, on=Scope.REPLAYS, of=lambda run: run.needs_in_context, per=NEEDS,
))
QUOTES = define(Measure(
    "quotes", on=Scope.REPLAYS, of=lambda run: run.quotes, summed=True, taken=_has_quotes,
))
QUOTE_RETENTION = define(Measure(
    "quote_retention", "quotes", Unit.SHARE, axis="share of quotes kept", better=Better.HIGHER,
    on=Scope.REPLAYS, of=lambda run: run.quotes_kept, per=QUOTES, taken=_has_quotes,
    unmeasurable="no tool call quotes an earlier line",
))
PASSAGES = define(Measure(
    "passages", on=Scope.REPLAYS, of=lambda run: run.passages, summed=True, taken=_has_passages,
))
PASSAGE_RETENTION = define(Measure(
    "passage_retention", "passages", Unit.SHARE, axis="share of passages kept",
    better=Better.HIGHER, on=Scope.REPLAYS, of=lambda run: run.passages_kept, per=PASSAGES,
    taken=_has_passages, unmeasurable="no tool call copies several earlier lines",
))
TURNS = define(Measure("turns", "turns", on=Scope.ALL, peak_of="turn"))
REREADS = define(Measure(
    "rereads_per_100_turns", "re-reads/100", Unit.NUMBER, axis="re-reads per 100 turns",
    better=Better.LOWER, on=Scope.REPLAYS, of=lambda run: 100 * (run.rereads or 0), per=TURNS,
    taken=_has_rereads,
))
define(Measure(
    "clean_share", unit=Unit.SHARE, axis="conversations with no re-read", better=Better.HIGHER,
    on=Scope.REPLAYS, of=lambda run: float(not run.rereads), taken=_has_rereads,
))
USER_TEXT_KEPT = define(Measure(
    "user_text_kept", unit=Unit.SHARE, axis="share of the user's text kept", better=Better.HIGHER,
    on=Scope.REPLAYS,
    of=lambda run: run.user_text_kept and run.user_text_kept * (run[TURNS] or 0),
    per=TURNS, taken=_has_quotes, unmeasurable="no turn follows a human message",
))
define(Measure(
    "truncated_turns", unit=Unit.NUMBER, axis="truncated turns per run", better=Better.LOWER,
    on=Scope.REPLAYS, of=lambda run: run.truncated_turns, taken=_has_quotes,
))
INPUT_TOKENS = define(Measure(
    "input_tokens", "input", axis="input tokens per run", better=Better.LOWER, on=Scope.ALL,
    sum_of="billed_tokens",
))
define(Measure("reported_input_tokens", "reported"))
define(Measure("estimated_input_tokens", "estimated"))
define(Measure("output_tokens", on=Scope.ALL, sum_of="billed_output_tokens"))
PEAK = define(Measure(
    "peak_tokens", "peak", axis="largest prompt (tokens)", on=Scope.ALL, peak_of="view_tokens",
))
COST: Measure = define(Measure(
    "cost_usd", "cost", Unit.DOLLARS, axis="dollars per run, with caching", better=Better.LOWER,
    on=Scope.ALL, sum_of="cost_usd",
))
COST_WITH_REREADS = define(Measure(
    "cost_with_rereads_usd", "with re-reads", Unit.DOLLARS, axis="dollars per run, with re-reads",
    better=Better.LOWER, on=Scope.REPLAYS, sum_of="cost_with_rereads_usd", taken=_has_rereads,
))
SHIPPED_COST = define(Measure(
    "cost_shipped_usd", "with caching on", Unit.DOLLARS, better=Better.LOWER, on=Scope.REPLAYS,
    axis="dollars per run, with re-reads and caching turned on",
    of=lambda run: run.figures.get("cost_shipped_usd", run[COST_WITH_REREADS]), taken=_has_rereads,
))
UNCACHED = define(Measure(
    "cost_uncached_usd", "uncached", Unit.DOLLARS, axis="dollars per run, without caching",
    better=Better.LOWER, on=Scope.ALL, sum_of="cost_uncached_usd",
))
SOLVED: Measure = define(Measure("solved", on=Scope.EVALUATIONS, of=_solved, summed=True))
COST_PER_SOLVED = define(Measure(
    "cost_per_solved_usd", "per solved", Unit.DOLLARS, axis="dollars per solved task",
    better=Better.LOWER, on=Scope.EVALUATIONS, per=SOLVED,
    of=lambda run: run[COST] if run.kind.reports(SOLVED) else None,
))
TOOL_CALLS = define(Measure("tool_calls", unit=Unit.NUMBER))
REPEATED_CALLS = define(Measure(
    "repeated_tool_calls", "repeated calls", Unit.NUMBER, axis="repeated tool calls per run",
    better=Better.LOWER,
))
MANAGED_TURNS = define(Measure("managed_turns", unit=Unit.NUMBER))
IGNORED_VIEWS = define(Measure("ignored_views", unit=Unit.NUMBER))
CUT_TURNS = define(Measure("cut_turns", unit=Unit.NUMBER))
PROVIDER_EDITS = define(Measure("provider_edited_turns", unit=Unit.NUMBER))
WITHOUT_USAGE = define(Measure("calls_without_usage", unit=Unit.NUMBER))
SPENT = define(Measure("spent_usd", "spent", Unit.DOLLARS))
# What the log itself cost. Only a replay's baseline has these.
TODAY_COST: Measure = define(Measure("today_cost_usd", unit=Unit.DOLLARS, of=_today))
SIDE_COST: Measure = define(Measure("today_side_cost_usd", unit=Unit.DOLLARS))
RECORDED_SHARE = define(Measure("today_recorded_share", unit=Unit.SHARE))
MANAGED_TODAY = define(Measure("today_managed_share", unit=Unit.SHARE))
PRICE_FACTOR = define(Measure("today_price_factor", unit=Unit.NUMBER))
RECORDED_COST = define(Measure("recorded_cost_usd", unit=Unit.DOLLARS))
RECORDED_TURNS = define(Measure("recorded_turns"))
define(Measure("recorded_runs", of=lambda r: None if r[RECORDED_COST] is None else 1, summed=True))
TOKEN_SCALE = define(Measure("token_scale", unit=Unit.NUMBER))
FLAGGED = define(Measure("flagged_turns", on=Scope.ALL, sum_of="flagged"))
define(Measure("warned_turns", on=Scope.ALL, sum_of="request_lost"))
define(Measure("strategy_seconds", unit=Unit.NUMBER, on=Scope.ALL, sum_of="strategy_seconds"))
# fmt: on
