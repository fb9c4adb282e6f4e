"""Rows: one configuration at one length, or over all the traces."""

from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

from ctxsweep.measures.intervals import estimate
from ctxsweep.records import Ending

Run = dict[str, Any]
"""The scalar fields of `RunResult`, with `id`, `series`, `trace_name`, `price`, `retention`,
`cell` (equal for the runs that pair up), `history_tokens` and every name in `TOTALS`."""
Row = dict[str, Any]

TOTALS = (
    *("turns", "input_tokens", "output_tokens", "peak_tokens", "cost_usd", "cost_uncached_usd"),
    *("flagged_turns", "warned_turns", "strategy_seconds"),
)


def summarise(runs: Iterable[Run], order: Sequence[str] = ()) -> list[Row]:
    groups: dict[tuple[str, int | None], list[Run]] = {}
    for run in runs:
        groups.setdefault((run["series"], run["length"]), []).append(run)
    rank = {series: place for place, series in enumerate(order)}
    keys = sorted(groups, key=lambda key: (rank.get(key[0], len(rank)), key[0], key[1] or 0))
    return [_row(groups[key]) for key in keys]


def measured(runs: Iterable[Run]) -> list[Run]:
    return [run for run in runs if Ending(run["ending"]).is_measured]


def is_sound(runs: Iterable[Run]) -> bool:
    """Only then may a configuration be recommended, or its low cost be called a saving."""
    return all(run["ending"] == "done" and not run["flagged_turns"] for run in runs)


def faults_of(*rows: Row) -> str:
    """Why the rows are not sound, in words; empty if they are."""
    endings = sum((Counter(row["endings"]) for row in rows), Counter[str]())
    flagged, runs = sum(row["flagged_turns_total"] for row in rows), endings.total()
    faults = [f"{flagged:,} flagged turn{'s' * (flagged != 1)}"] if flagged else []
    for ending, count in endings.items():
        if ending != Ending.DONE:
            faults.append(f"{count} of {runs} runs {Ending(ending).words}")
    return "; ".join(faults)


def _row(group: list[Run]) -> Row:
    first, runs = group[0], measured(group)
    named = ("strategy", "spec", "series", "max_tokens", "window", "memory")
    row: Row = {name: first[name] for name in named}
    if first["trace"] is None:
        row["length"] = first["length"]
    row |= {"runs": len(group), "endings": dict(Counter(run["ending"] for run in group))}
    if first["trace"] is None or first["evidence"] == "live":
        quality = estimate(_known(runs, "quality"))
        row |= {"quality": quality.mean, "quality_low": quality.low, "quality_high": quality.high}
    if first["trace"] is not None:
        row |= _retention(runs)
    row |= {name: _mean(_known(runs, name)) for name in TOTALS}
    figures = [run["figures"] for run in runs]
    for name in sorted({name for own in figures for name in own}):
        figure = estimate(_known(figures, name))
        row[name] = figure.mean
        if name.startswith("quality_"):
            row |= {f"{name}_low": figure.low, f"{name}_high": figure.high}
    if "recorded_cost_usd" in row:
        row["recorded_runs"] = len(_known(figures, "recorded_cost_usd"))
    row["flagged_turns_total"] = int(sum(_known(group, "flagged_turns")))
    row["sound"] = is_sound(group)
    row["reasons"] = list(dict.fromkeys(run["reason"] for run in group if run["reason"]))[:3]
    return row


def _retention(runs: list[Run]) -> Row:
    """Pooled over the needs. The interval is over traces, around their own mean."""
    needs = sum(_known(runs, "needs"))
    by_trace = estimate(_known(runs, "retention"))
    return {
        "needs": int(needs),
        "retention": sum(_known(runs, "needs_kept")) / needs if needs else None,
        "retention_in_context": sum(_known(runs, "needs_in_context")) / needs if needs else None,
        "retention_by_trace": by_trace.mean,
        "retention_low": by_trace.low,
        "retention_high": by_trace.high,
    }


def _known(records: Iterable[dict[str, Any]], name: str) -> list[float]:
    return [value for record in records if (value := record.get(name)) is not None]


def _mean(values: list[float]) -> float | None:
    return fmean(values) if values else None
