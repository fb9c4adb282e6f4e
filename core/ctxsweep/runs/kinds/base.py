"""What every kind of run can be asked.

Pages and the store import these classes, so each imports LangGraph only inside the methods that
run a job. That import takes seconds.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import TYPE_CHECKING, Any, ClassVar

from ctxsweep.agent.models.readers import Reader
from ctxsweep.runs.fingerprint import code_versions, digest_of
from ctxsweep.runs.job import Configuration, Job
from ctxsweep.runs.measures.measure import QUALITY, Measure, Scope
from ctxsweep.runs.paid.session import PaidSession, SessionSettings
from ctxsweep.runs.records import Cell, Evidence, RunResult
from ctxsweep.runs.spec import SweepSpec, TraceRef

if TYPE_CHECKING:
    from ctxsweep.agent.scenarios.base import Scenario
    from ctxsweep.logs.trace import Trace
    from ctxsweep.runs.agent_under_test import AgentUnderTest
    from ctxsweep.runs.live.model import LiveModel


@dataclass(frozen=True)
class Inputs:
    """What a sweep runs on, loaded into memory. Each kind of run uses its own fields."""

    scenario: "Scenario | None" = None
    reader: Reader | None = None
    traces: "dict[str, Trace]" = field(default_factory=dict)
    """By digest."""
    subject: "AgentUnderTest | None" = None


@dataclass(frozen=True)
class Kind(ABC):
    """A sweep's spec, with the behaviour of its kind of run."""

    spec: SweepSpec = field(compare=False)
    """Left out of comparisons, so that a run equals itself in every sweep that shares it."""

    name: ClassVar[str]
    """`scenario`, `replay` or `evaluation`. Two of them have no chart axis in common."""
    case_noun: ClassVar[str]
    """What one of its cases is called."""
    grid_axes: ClassVar[str]
    """What to use fewer of, besides budgets and strategies, when there are too many runs."""
    quality_meaning: ClassVar[str] = "the share of answers that were right"
    """What a run's quality is, in words."""
    scope: ClassVar[Scope] = Scope.ALL
    repeats_cases: ClassVar[bool] = False
    """Whether a case is run several times. Statistics then count cases, and not runs."""
    compares_with_baseline: ClassVar[bool] = False
    """Whether each row also holds its paired differences from the baseline."""

    # What its results mean.

    @property
    @abstractmethod
    def evidence(self) -> Evidence: ...

    @property
    @abstractmethod
    def caveat(self) -> str:
        """What its figures can and cannot show, for the reader."""

    @property
    @abstractmethod
    def spends(self) -> bool:
        """Whether its runs cost money."""

    @property
    def main(self) -> Measure:
        """The measure that floors, headlines and advice judge by."""
        return QUALITY

    def reports(self, measure: Measure) -> bool:
        """Whether its rows always have the measure."""
        return measure is self.main or measure.on in (Scope.ALL, self.scope)

    # What it runs on. Each of these is empty for a kind that has no such thing.

    @property
    def lengths(self) -> tuple[int, ...]:
        return ()

    @property
    def seeds(self) -> range:
        return range(0)

    @property
    def memories(self) -> tuple[str, ...]:
        return ()

    @property
    def options(self) -> dict[str, Any]:
        """The parameters of its scenario."""
        return {}

    @property
    def traces(self) -> tuple[TraceRef, ...]:
        return ()

    @property
    def is_deep_agent(self) -> bool:
        """Whether its logs come from an agent that was made with `deepagents`."""
        return any(trace.deep_agent for trace in self.traces)

    @property
    def tasks(self) -> tuple[TraceRef, ...]:
        return ()

    @abstractmethod
    def cells(self) -> list[Cell]:
        """What each configuration is run on, in the order of running."""

    @property
    def cell_count(self) -> int:
        return len(self.cells())

    # How it is described.

    @property
    @abstractmethod
    def subject(self) -> str:
        """What it runs on, in a few words."""

    @property
    @abstractmethod
    def stored_text(self) -> str:
        """The text that its stored runs hold, in words, for whoever is about to share them."""

    def settings(self) -> dict[str, Any]:
        """The fields of its spec that a report lists."""
        return self.spec.model_dump(mode="json")

    # Planning and running.

    @abstractmethod
    def load(self, given: Inputs, *, trusted: bool) -> tuple[SweepSpec, Inputs]:
        """Load and check what the spec names. Returns the spec with its blanks filled in, too.

        `given` is what the caller has loaded already. Only a `trusted` spec may name code or files.
        """

    def conditions(self, inputs: Inputs) -> dict[str, Any]:
        """What every run of the sweep has in common."""
        shared = {"evidence": self.evidence, "counter": self.spec.counter, "code": code_versions()}
        return shared | ({"live": self.spec.live.identity()} if self.spec.live else {})

    def jobs(
        self, configurations: Sequence[Configuration], inputs: Inputs, sweep_id: str
    ) -> Iterator[Job]:
        shared = self._shared_params(inputs, sweep_id)
        for cell, configuration in product(self.cells(), configurations):
            place = {name: value for name, value in vars(cell).items() if value is not None}
            params = shared | place
            params |= {"strategy": configuration.identity, "memory": configuration.memory}
            own = place | self._job_inputs(inputs, cell)
            yield Job(digest_of(params), params, self.spec, self.evidence, configuration, **own)

    @abstractmethod
    def paid_session(self, inputs: Inputs, settings: SessionSettings) -> PaidSession:
        """The session that runs its jobs, for a sweep that `spends`."""

    def _shared_params(self, inputs: Inputs, sweep_id: str) -> dict[str, Any]:
        """The part of a run's key that all jobs share. A paid run is its sweep's alone."""
        return self.conditions(inputs) | ({"sweep": sweep_id} if self.spends else {})

    def _job_inputs(self, inputs: Inputs, cell: Cell) -> dict[str, Any]:
        """The fields of `Job` that take the inputs to a worker."""
        return {}


class OfflineKind(Kind):
    """A kind that runs offline and for free, unless its spec names a real model."""

    offline_evidence: ClassVar[Evidence]
    offline_caveat: ClassVar[str]

    @property
    def spends(self) -> bool:
        return self.spec.live is not None

    @property
    def evidence(self) -> Evidence:
        return Evidence.LIVE if self.spends else self.offline_evidence

    @property
    def caveat(self) -> str:
        if self.spends:
            return "A real model answered. The figures hold for that model only."
        return self.offline_caveat

    @abstractmethod
    def run(self, job: Job) -> RunResult:
        """Run one job offline."""

    @abstractmethod
    def run_live(self, job: Job, model: "LiveModel") -> RunResult:
        """Run one job on the real model."""

    def paid_session(self, inputs: Inputs, settings: SessionSettings) -> PaidSession:
        from ctxsweep.runs.live.session import LiveSession

        return LiveSession(self.spec, settings, self.run_live)
