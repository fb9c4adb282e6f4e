"""The kinds of run. A spec's kind is decided here, and all else asks it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from ctxsweep.runs.measures.measure import QUALITY, RETENTION, Measure
from ctxsweep.runtime.records import Cell, Evidence

if TYPE_CHECKING:
    from ctxsweep.runs.spec import SweepSpec


@dataclass(frozen=True)
class Kind:
    evidence: Evidence
    describes: "Callable[[SweepSpec], bool]" = field(compare=False)
    cells: "Callable[[SweepSpec], list[Cell]]" = field(compare=False)
    runner: str
    """The function that does one job. Only workers import it, since LangGraph takes seconds."""
    main: Measure
    """What floors, headlines and advice judge by."""
    caveat: str
    spends: bool = False

    @property
    def on_traces(self) -> bool:
        return self.cells is _traces

    @property
    def on_tasks(self) -> bool:
        return self.cells is _tasks


def _seeds(spec: "SweepSpec") -> list[Cell]:
    """Seed by seed, so that every curve fills in at once."""
    seeds = range(spec.first_seed, spec.first_seed + spec.seeds)
    return [Cell(length, seed) for seed in seeds for length in spec.lengths]


def _traces(spec: "SweepSpec") -> list[Cell]:
    return [Cell(trace=trace.digest) for trace in spec.traces]


def _tasks(spec: "SweepSpec") -> list[Cell]:
    repeats = range(spec.agent.repeats if spec.agent else 0)
    return [Cell(seed=seed, trace=task.digest) for seed in repeats for task in spec.named_cases]


SIMULATED = Kind(
    Evidence.SIMULATED,
    describes=lambda spec: not spec.live and not spec.traces,
    cells=_seeds,
    runner="ctxsweep.runs.play:simulate",
    main=QUALITY,
    caveat="An offline model drove the real graph. The views are exact; how well they are read "
    "comes from published curves, so confirm a choice on your own model.",
)
REPLAYED = Kind(
    Evidence.REPLAYED,
    describes=lambda spec: not spec.live and bool(spec.traces),
    cells=_traces,
    runner="ctxsweep.runs.replay:replay",
    main=RETENTION,
    caveat="Recorded conversations. The views are exact, but how the agent would have acted on "
    "a smaller view is not known: its re-reads are an estimate.",
)
LIVE = Kind(
    Evidence.LIVE,
    describes=lambda spec: bool(spec.live) and not spec.traces,
    cells=_seeds,
    runner="ctxsweep.runs.live.session:run_on_scenario",
    main=QUALITY,
    caveat="A real model answered. The figures hold for that model only.",
    spends=True,
)
LIVE_REPLAY = replace(
    LIVE,
    describes=lambda spec: bool(spec.live and spec.traces),
    cells=_traces,
    runner="ctxsweep.runs.live.on_trace:run_on_trace",
)
EVALUATED = Kind(
    Evidence.EVALUATED,
    describes=lambda spec: spec.agent is not None,
    cells=_tasks,
    runner="ctxsweep.runs.evaluation.session:Evaluation",
    main=QUALITY,
    caveat="Your own agent ran your tasks, and your check scored them. The figures hold for "
    "that agent, its model and tasks like these.",
    spends=True,
)
KINDS = [EVALUATED, SIMULATED, REPLAYED, LIVE, LIVE_REPLAY]
