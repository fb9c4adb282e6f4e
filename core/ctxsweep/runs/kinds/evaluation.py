"""An evaluation: the user's own agent runs the user's tasks, and the user's check scores them."""

from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from ctxsweep.runs.fingerprint import digest_of
from ctxsweep.runs.kinds.base import Inputs, Kind
from ctxsweep.runs.measures.measure import Scope
from ctxsweep.runs.paid.session import SessionSettings
from ctxsweep.runs.records import Cell, Evidence
from ctxsweep.runs.spec import EvaluationSpec, TraceRef
from ctxsweep.runtime.errors import InputError

if TYPE_CHECKING:
    from ctxsweep.runs.evaluation.session import EvaluationSession


class Evaluation(Kind):
    """The kind of run that scores the user's own agent."""

    spec: EvaluationSpec

    name = "evaluation"
    case_noun = "task"
    grid_axes = "tasks, repeats"
    quality_meaning = "your check's score"
    scope = Scope.EVALUATIONS
    repeats_cases = True
    compares_with_baseline = True

    @property
    def evidence(self) -> Evidence:
        return Evidence.EVALUATED

    @property
    def caveat(self) -> str:
        return (
            "Your own agent ran your tasks, and your check scored them. The figures hold for "
            "that agent, its model and tasks like these."
        )

    @property
    def spends(self) -> bool:
        return True

    @property
    def seeds(self) -> range:
        """The numbers of a task's repeats, which are stored as its seeds."""
        return range(self.spec.agent.repeats)

    @property
    def tasks(self) -> tuple[TraceRef, ...]:
        return self.spec.agent.tasks

    def cells(self) -> list[Cell]:
        return [Cell(seed=seed, trace=task.digest) for seed in self.seeds for task in self.tasks]

    @property
    def cell_count(self) -> int:
        return len(self.seeds) * len(self.tasks)

    @property
    def subject(self) -> str:
        file = self.spec.agent.file
        return f"{PurePath(file).name if file else 'your agent'} on {len(self.tasks)} tasks"

    @property
    def stored_text(self) -> str:
        return "the full text of your agent's runs: every prompt, reply, tool call and tool result"

    def settings(self) -> dict[str, Any]:
        values = self.spec.model_dump(mode="json", exclude={"agent": {"tasks"}})
        return values | {"tasks": [task.name for task in self.tasks]}

    def load(self, given: Inputs, *, trusted: bool) -> tuple[EvaluationSpec, Inputs]:
        from ctxsweep.runs.agent_under_test import AgentUnderTest

        if not trusted:
            raise InputError(
                "an evaluation runs your agent's code, so only `ctxsweep evaluate` starts one, and "
                "only `ctxsweep resume` takes it up again, where it was started"
            )
        agent = self.spec.agent
        subject = given.subject or AgentUnderTest.named_by(agent)
        tasks = tuple(task.ref for task in subject.tasks)
        if agent.tasks and (agent.tasks != tasks or agent.source != subject.source):
            what = "the tasks have" if agent.source == subject.source else f"{agent.file} has"
            raise InputError(
                f"{what} changed since this evaluation began, so its runs would not compare. Undo "
                "the change, or start another"
            )
        filled = {"file": subject.file, "source": subject.source, "tasks": tasks}
        if live := agent.named_model:
            filled |= {"model": live.model, "base_url": live.base_url}
        spec = self.spec.model_copy(update={"agent": agent.model_copy(update=filled)})
        return spec, Inputs(subject=subject)

    def conditions(self, inputs: Inputs) -> dict[str, Any]:
        return super().conditions(inputs) | {"agent": digest_of(self.spec.agent.identity())}

    def paid_session(self, inputs: Inputs, settings: SessionSettings) -> "EvaluationSession":
        from ctxsweep.runs.evaluation.session import EvaluationSession

        assert inputs.subject
        return EvaluationSession(self.spec, inputs.subject, settings)

    def _shared_params(self, inputs: Inputs, sweep_id: str) -> dict[str, Any]:
        """The shared part of a run's key, without the code's version: no upgrade repeats a run."""
        shared = super()._shared_params(inputs, sweep_id)
        del shared["code"]
        return shared
