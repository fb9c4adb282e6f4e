"""The tables and the picture of `live.py`."""

from pathlib import Path
from statistics import correlation, fmean

from ctxsweep.agent.models.readers import ReaderFile
from ctxsweep.analysis.intervals import estimate
from ctxsweep.analysis.results import Results
from ctxsweep.analysis.summary import Row
from ctxsweep.report.charts.style import colour_of
from ctxsweep.runs.measures.measure import PEAK, QUALITY


def print_tables(live: Results, simulated: dict[str, Results], curve: ReaderFile) -> None:
    titles = [f"simulated, {title}" for title in simulated]
    rows = [
        [row.strategy, row.length, f"{row[PEAK]:,.0f}", _with_interval(row)]
        + [f"{other[QUALITY]:.2f}" for other in others]
        for row, *others in zip(live.rows, *(r.rows for r in simulated.values()), strict=True)
    ]
    _table(["strategy", "length", "peak tokens", "live", *titles], rows)

    strategies = list(dict.fromkeys(row.strategy for row in live.rows))[1:]
    every = [live, *simulated.values()]
    gains = [[name, *(_gain(results, name) for results in every)] for name in strategies]
    _table(["paired, against the baseline at lengths 4 and 8", "live", *titles], gains)
    points = [[f"{p.tokens:,}", f"{p.accuracy:.2f}", p.answers] for p in curve.points]
    _table(["view tokens", "read right", "answers"], points)

    measured = [row[QUALITY] for row in live.rows]
    for title, results in simulated.items():
        pairs = [(row, other[QUALITY]) for row, other in zip(live.rows, results.rows, strict=True)]
        gap = fmean(abs(row[QUALITY] - quality) for row, quality in pairs)
        inside = sum(
            row.intervals[QUALITY].low <= quality <= row.intervals[QUALITY].high
            for row, quality in pairs
        )
        print(
            f"{title}: mean gap {gap:.2f}, {inside} of {len(pairs)} inside the live interval, "
            f"correlation {correlation(measured, [quality for _, quality in pairs]):.2f}"
        )
    reported, estimated = (
        sum(run.figures[f"{source}_input_tokens"] for run in live.runs)
        for source in ("reported", "estimated")
    )
    print(f"reported input tokens over our estimate: {reported / estimated:.2f}")


def _with_interval(row: Row) -> str:
    return f"{row[QUALITY]:.2f} ± {row.intervals[QUALITY].high - row[QUALITY]:.2f}"


def _gain(results: Results, strategy: str) -> str:
    """The paired difference over the lengths above 0, with its interval over seeds."""
    baseline = {r.cell: r[QUALITY] for r in results.runs if r.strategy == "baseline"}
    by_seed: dict[int, list[float]] = {}
    for run in results.runs:
        if run.strategy == strategy and run.length:
            by_seed.setdefault(run.seed, []).append(run[QUALITY] - baseline[run.cell])
    gain = estimate([fmean(gains) for gains in by_seed.values()])
    return f"{gain.mean:+.2f} ± {gain.high - gain.mean:.2f}"


def _table(header: list[str], rows: list[list]) -> None:
    for line in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, line)) + " |")
    print()


def draw(live: Results, simulated: dict[str, Results], path: Path) -> None:
    """One panel for each sweep, since kinds of evidence never share a curve. Needs matplotlib."""
    from matplotlib.figure import Figure

    model = live.sweep.spec.live.model.rpartition("/")[2]
    panels = {f"live: {model}": live} | {f"simulated: {t}": r for t, r in simulated.items()}
    figure = Figure(figsize=(11, 3.8), layout="constrained")
    for axes, (title, results) in zip(
        figure.subplots(1, 3, sharey=True), panels.items(), strict=True
    ):
        for place, series in enumerate(results.sweep.series):
            rows = [row for row in results.rows if row.series == series]
            axes.errorbar(
                [row.length + 0.14 * (place - 1.5) for row in rows],
                [row[QUALITY] for row in rows],
                [row.intervals[QUALITY].high - row[QUALITY] for row in rows],
                label=series,
                color=colour_of(rows[0].strategy),
                marker="osD^"[place],
                elinewidth=0.8,
            )
        axes.set(title=title, xlabel="length (irrelevant documents)", ylim=(-0.02, 1.04))
        axes.set_xticks(results.sweep.kind.lengths)
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel("quality, with its 95% interval")
    handles = figure.axes[0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(path, dpi=110)
