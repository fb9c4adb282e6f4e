"""What a search runs on, what it holds out, and the steps in which it asks for runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from ctxsweep.analysis.summary import Run
from ctxsweep.runs.records import Cell
from ctxsweep.runtime.strategies.spec import Spec
from ctxsweep.sweeps.store.sweeps import Sweep

SEARCH_SEEDS, CONFIRM_SEEDS, MOST_TRACES = 5, 20, 20


@dataclass(frozen=True)
class Cases:
    """Seeds at some lengths, traces by digest, or tasks by digest with their repeats as seeds."""

    lengths: tuple[int, ...] = ()
    seeds: range = range(0)
    traces: tuple[str, ...] = ()
    tasks: tuple[str, ...] = ()

    @property
    def cells(self) -> set[Cell]:
        seeded = {Cell(length, seed) for length, seed in product(self.lengths, self.seeds)}
        seeded |= {Cell(None, seed, task) for task, seed in product(self.tasks, self.seeds)}
        return seeded | {Cell(trace=trace) for trace in self.traces}

    @property
    def noun(self) -> str:
        return "task" if self.tasks else "trace" if self.traces else "seed"

    @property
    def words(self) -> str:
        count = len(self.tasks or self.traces or self.seeds)
        return f"{count} {self.noun}{'s' * (count != 1)}"

    def among(self, runs: Sequence[Run]) -> list[Run]:
        cells = self.cells
        return [run for run in runs if run.cell in cells]


@dataclass(frozen=True)
class Step:
    """Runs that the advice needs: these strategies and the baseline, on these cases."""

    title: str
    specs: tuple[Spec, ...]
    memory: str | None
    cases: Cases

    def changes(self, sweep: Sweep) -> dict[str, Any]:
        """The spec of a sweep that makes them, given the sweep that is advised on."""
        cases, spec = self.cases, dict(sweep.spec) | {"strategies": list(map(str, self.specs))}
        if cases.traces:
            traces = [trace for trace in sweep.kind.traces if trace.digest in cases.traces]
            return spec | {"traces": traces}
        seeds = {"first_seed": cases.seeds.start, "seeds": len(cases.seeds)}
        return spec | seeds | {"lengths": cases.lengths, "memory": self.memory or ()}


Fetch = Callable[[Step], list[Run]]
"""Runs a step, offline, and returns its priced runs."""


def all_cases(sweep: Sweep, length: int | None) -> Cases:
    kind = sweep.kind
    return Cases(
        lengths=() if length is None else (length,),
        seeds=kind.seeds,
        traces=tuple(trace.digest for trace in kind.traces),
        tasks=tuple(task.digest for task in kind.tasks),
    )


def split_cases(sweep: Sweep, baseline: Sequence[Run], *, hold_out: bool) -> tuple[Cases, Cases]:
    """For the search and for confirming, from the baseline's runs at one length."""
    if not sweep.kind.traces:
        cases = all_cases(sweep, baseline[0].length)
        if not hold_out:
            return cases, Cases()
        unseen = range(cases.seeds.stop, cases.seeds.stop + CONFIRM_SEEDS)
        return replace(cases, seeds=cases.seeds[:SEARCH_SEEDS]), replace(cases, seeds=unseen)
    # Every second trace by size, so that both halves hold long ones and short ones.
    ranked = sorted(baseline, key=lambda r: (not r.needs, -r.history_tokens, r.trace))
    digests = tuple(str(run.trace) for run in ranked)
    if not hold_out or sum(bool(run.needs) for run in ranked) < 2:
        return Cases(traces=digests), Cases()
    stride = 2 * -(-len(digests) // (2 * MOST_TRACES))
    return Cases(traces=digests[::stride]), Cases(traces=digests[1::stride])
