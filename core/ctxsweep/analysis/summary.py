"""Priced runs, and their rows: one configuration at one length, or over all the traces."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from ctxsweep.analysis.intervals import Estimate, estimate, share_estimate
from ctxsweep.pricing.prices import Price, find_price
from ctxsweep.runs.kinds import Kind
from ctxsweep.runs.measures.measure import (
    CUT_TURNS,
    FLAGGED,
    IGNORED_VIEWS,
    MANAGED_TURNS,
    MEASURES,
    REREADS,
    Measure,
    MeasuredRun,
    Unit,
    measure_named,
)
from ctxsweep.runs.records import Cell
from ctxsweep.runtime.records import Ending
from ctxsweep.runtime.strategies.spec import Spec
from ctxsweep.runtime.wording import counted

_UNATTACHED = "the strategy was never attached"


@dataclass(frozen=True)
class _Configured:
    kind: Kind
    strategy: str
    spec: Spec
    series: str
    max_tokens: int | None
    window: int | None
    memory: str | None
    length: int | None


@dataclass(frozen=True)
class Run(_Configured, MeasuredRun):
    """A stored and priced run, without its turns."""

    id: int
    key: str
    identity: str
    """Equal for runs by the same source of a strategy."""
    seed: int | None
    trace: str | None
    trace_name: str | None
    reason: str
    embedding_model: str | None
    price: Price | None
    priced_by_call: bool
    """Whether a call that names its own model has that model's price, and not `price`."""
    cache_estimated: bool
    """Whether it was stored without what its price's cache rule needs."""
    history_tokens: int
    call_models: tuple[str, ...] = ()
    """The models that its log names, where their own prices are to apply."""
    output_estimated: bool = False
    priced_at: float | None = None
    """The date of its sweep, whose prices apply to the calls that have no time of their own."""

    @property
    def price_is_guess(self) -> bool:
        """Whether `price` stands in for a recorded model that has no name or no known price."""
        if not (self.price and self.priced_by_call and self.trace):
            return False
        return not self.call_models or not all(map(find_price, self.call_models))

    @property
    def cell(self) -> Cell:
        return Cell(self.length, self.seed, self.trace)


@dataclass(frozen=True)
class Row(_Configured):
    """`row[measure]` is its figure, or None."""

    runs: int
    endings: Mapping[Ending, int]
    figures: Mapping[Measure, float | None]
    intervals: Mapping[Measure, Estimate]
    """Over the runs, around their own mean, which for a ratio is not the pooled figure."""
    flagged_turns_total: int
    sound: bool
    reasons: tuple[str, ...]
    not_measured: tuple[Measure, ...]
    notes: tuple[str, ...]
    """What to know before trusting its figures, in sentences."""

    def __getitem__(self, measure: Measure) -> float | None:
        return self.figures.get(measure)

    def bounds(self, measure: Measure) -> tuple[float, float] | None:
        own = self.intervals.get(measure)
        return (own.low, own.high) if own and own.low is not None and own.high is not None else None

    def as_json(self) -> dict[str, Any]:
        row: dict[str, Any] = {"strategy": self.strategy, "spec": str(self.spec)}
        row |= {name: getattr(self, name) for name in ("series", "max_tokens", "window", "memory")}
        row |= {} if self.length is None else {"length": self.length}
        row |= {"runs": self.runs, "endings": {str(end): n for end, n in self.endings.items()}}
        for measure, figure in self.figures.items():
            row[measure.key] = figure
            if own := self.intervals.get(measure):
                row |= {f"{measure.key}_by_trace": own.mean} if measure.per else {}
                row |= {f"{measure.key}_low": own.low, f"{measure.key}_high": own.high}
        row |= {"flagged_turns_total": self.flagged_turns_total, "sound": self.sound}
        if self.not_measured:
            row["not_measured"] = [measure.key for measure in self.not_measured]
        row |= {"notes": list(self.notes)} if self.notes else {}
        return row | {"reasons": list(self.reasons)}


def summarise(runs: Iterable[Run], order: Sequence[str] = ()) -> list[Row]:
    groups: dict[tuple[str, int | None], list[Run]] = {}
    for run in runs:
        groups.setdefault((run.series, run.length), []).append(run)
    rank = {series: place for place, series in enumerate(order)}
    keys = sorted(groups, key=lambda key: (rank.get(key[0], len(rank)), key[0], key[1] or 0))
    return [_row(groups[key]) for key in keys]


def measured(runs: Iterable[Run]) -> list[Run]:
    return [run for run in runs if run.ending.is_measured]


def of_series(runs: Iterable[Run], series: str) -> list[Run]:
    return [run for run in runs if run.series == series]


def longest(runs: Sequence[Run]) -> list[Run]:
    """The runs at the greatest length; for traces, all."""
    length = max((run.length or 0 for run in runs), default=0)
    return [run for run in runs if (run.length or 0) == length]


def prices_of(runs: Iterable[Run]) -> list[str]:
    """The prices that were applied, to show beside any dollar figure. A guess says so."""
    runs = list(runs)
    guesses = {run.price.name for run in runs if run.price and run.price_is_guess}
    return [f"{name} (a guess)" if name in guesses else name for name in price_names(runs)]


def price_names(runs: Iterable[Run]) -> list[str]:
    prices = (price for run in runs for price in [run.price, *map(find_price, run.call_models)])
    return sorted({price.name for price in prices if price})


def by_case(figures: Iterable[tuple[Run, float | None]]) -> list[float]:
    """One figure for each seed, trace or task: a task's repeats are not independent."""
    cases: dict[object, list[float]] = {}
    for place, (run, figure) in enumerate(figures):
        if figure is not None:
            cases.setdefault(run.trace if run.kind.repeats_cases else place, []).append(figure)
    return list(map(fmean, cases.values()))


def estimate_over(
    figures: Sequence[tuple[Run, float | None]], measure: Measure, *, paired: bool = False
) -> Estimate:
    is_score = measure.unit is Unit.SHARE and any(run.kind.repeats_cases for run, _ in figures)
    values = by_case(figures)
    if is_score:
        return share_estimate(values, signed=paired)
    found = estimate(values)
    return found.within(0.0, 1.0) if measure.unit is Unit.SHARE and not paired else found


def is_sound(runs: Iterable[Run]) -> bool:
    """Only then may a configuration be recommended, or its low cost be called a saving."""
    runs = list(runs)
    is_whole = all(run.ending is Ending.DONE and not run[FLAGGED] for run in runs)
    return is_whole and not is_unattached(runs)


def is_unattached(runs: Sequence[Run | Row]) -> bool:
    """Whether an evaluated agent asked the strategy for no view, or sent none that it had cut."""
    if not all(run[CUT_TURNS] == 0 and not run.spec.is_baseline for run in runs):
        return False
    return any(run[IGNORED_VIEWS] for run in runs) or {run[MANAGED_TURNS] for run in runs} == {0}


def faults_of(*rows: Row) -> str:
    """Why the rows are not sound, in words; empty if they are."""
    endings = sum((Counter(row.endings) for row in rows), Counter[Ending]())
    flagged, runs = sum(row.flagged_turns_total for row in rows), endings.total()
    faults = [counted(flagged, "faulty prompt")] if flagged else []
    faults += [
        f"{n} of {runs} runs {end.words}" for end, n in endings.items() if end != Ending.DONE
    ]
    if not faults and is_unattached(rows):
        return _UNATTACHED
    return "; ".join(faults)


def faults_by_series(rows: Sequence[Row]) -> dict[str, str]:
    """For each configuration that is not sound, with the first reason that a run gave."""
    found = {}
    for series in dict.fromkeys(row.series for row in rows):
        own = [row for row in rows if row.series == series]
        # A strategy that was never attached has a note of its own, which says what to do.
        if (faults := faults_of(*own)) not in ("", _UNATTACHED):
            found[series] = faults + next((f" ({why})" for row in own for why in row.reasons), "")
    return found


def notes_of(rows: Iterable[Row]) -> list[str]:
    return list(dict.fromkeys(note for row in rows for note in row.notes))


def _row(group: list[Run]) -> Row:
    first, runs = group[0], measured(group)
    stored = sorted({key for run in runs for key in run.figures} - MEASURES.keys())
    figures, intervals, not_measured = {}, {}, []
    for measure in (*MEASURES.values(), *map(measure_named, stored)):
        own = [value for run in runs if (value := run[measure]) is not None]
        if own or first.kind.reports(measure):
            is_taken = all(map(measure.taken, runs))
            figures[measure] = _pooled(measure, runs, own) if is_taken else None
            not_measured += [] if is_taken else [measure]
            if measure.interval:
                intervals[measure] = estimate_over([(run, run[measure]) for run in runs], measure)
    notes = [note for run in runs for note in _notes(run)]
    if runs and all(run.needs == run.quotes == 0 and not run.passages for run in runs):
        notes.append("No tool call reuses an earlier value or line, so no re-read can be charged.")
    return Row(
        **{name: getattr(first, name) for name in _Configured.__dataclass_fields__},
        runs=len(group),
        endings=dict(Counter(run.ending for run in group)),
        figures=figures,
        intervals=intervals,
        flagged_turns_total=int(sum(run[FLAGGED] or 0 for run in group)),
        sound=is_sound(group),
        reasons=tuple(dict.fromkeys(run.reason for run in group if run.reason))[:3],
        not_measured=tuple(not_measured),
        notes=tuple(dict.fromkeys(notes)),
    )


def _notes(run: Run) -> Iterator[str]:
    if run.kind.reports(REREADS) and run.quotes is None:
        yield (
            "Re-reads and quotes were not measured, because an earlier release made these runs. "
            "Replay the logs again to measure them."
        )
    elif run.kind.reports(REREADS) and run.rereads is None:
        yield f"{run.series}: {run.reason}"
    if run.output_estimated:
        yield (
            "Cost and the recorded bill are estimates: for some calls the log has no count of the "
            "output tokens. They were counted from the text, which leaves out hidden reasoning."
        )
    if run.price and run.price_is_guess and not run.call_models:
        yield f"Cost is an estimate: the log names no model, so {run.price.name}'s price is used."
    for model in run.call_models:
        if run.price and not find_price(model):
            yield f"Cost is an estimate: {model} has no known price, so {run.price.name}'s is used."
    if run.cache_estimated:
        yield (
            "Cost is an estimate, and may be far too low: this model reads its cache only at "
            "breakpoints, which runs of an earlier release did not record. Run them again."
        )


def _pooled(measure: Measure, runs: list[Run], figures: list[float]) -> float | None:
    if measure.summed:
        return sum(figures)
    if measure.per and figures:
        runs = [run for run in runs if measure.amount(run) is not None]
        return sum(measure.amount(r) or 0 for r in runs) / sum(r[measure.per] or 0 for r in runs)
    return fmean(figures) if figures else None
