"""One run to be done: all that a worker needs, and nothing that ties it to this machine."""

from dataclasses import dataclass
from statistics import fmean
from typing import TYPE_CHECKING, Any

from ctxsweep.agent.answers import shape_of
from ctxsweep.agent.items import Item
from ctxsweep.agent.models.readers import Reader
from ctxsweep.runs.records import Cell, Evidence, RunResult
from ctxsweep.runs.spec import SweepSpec
from ctxsweep.runtime.records import Ending

if TYPE_CHECKING:  # They import LangChain, which reading stored sweeps does without.
    from ctxsweep.agent.scenarios.base import Scenario
    from ctxsweep.runs.recorder import Recorder


@dataclass(frozen=True)
class Configuration:
    """A strategy with all its parameters set, and the memory that it runs with."""

    strategy: str
    spec: str
    max_tokens: int | None
    window: int | None
    memory: str | None
    identity: dict[str, Any]
    embedding_model: str | None


@dataclass(frozen=True)
class Job:
    """The inputs of one run."""

    key: str
    params: dict[str, Any]
    sweep: SweepSpec
    evidence: Evidence
    configuration: Configuration
    scenario: "Scenario | None" = None
    reader: Reader | None = None
    context_limit: int | None = None
    length: int | None = None
    seed: int | None = None
    trace: str | None = None
    trace_content: bytes = b""

    def result(
        self,
        ending: Ending,
        reason: str = "",
        recorder: "Recorder | None" = None,
        graded: list[Item] | None = None,
    ) -> RunResult:
        """Build this job's result. Its quality comes from the `graded` items."""
        configured = {k: v for k, v in vars(self.configuration).items() if k != "identity"}
        result = RunResult(
            **configured,
            **vars(Cell(self.length, self.seed, self.trace)),
            key=self.key,
            evidence=self.evidence,
            params=self.params,
            ending=ending,
            reason=reason,
            model=self.sweep.live.model if self.sweep.live else None,
        )
        if recorder:
            result.turns = recorder.turns
            result.history, result.views = recorder.transcript.pack()
        if graded and result.ending.is_measured:
            result.items = graded
            result.quality = fmean(item.correct for item in graded)
            groups = [(item.kind, item) for item in graded]
            if self.scenario and self.scenario.is_mixed:
                groups += [(shape, item) for item in graded if (shape := shape_of(item))]
            for name in dict(groups):
                own = [item.correct for group, item in groups if group == name]
                result.figures[f"quality_{name}"] = fmean(own)
        return result
