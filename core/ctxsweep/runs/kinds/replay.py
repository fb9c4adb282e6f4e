"""A replay: strategies run over recorded conversations. A real model may repeat their calls."""

from typing import TYPE_CHECKING, Any

from ctxsweep.runs.deep_agents import is_from_deep_agent, with_own_subagents
from ctxsweep.runs.job import Job
from ctxsweep.runs.kinds.base import Inputs, OfflineKind
from ctxsweep.runs.measures.measure import QUALITY, RETENTION, Measure, Scope
from ctxsweep.runs.records import Cell, Evidence, RunResult
from ctxsweep.runs.spec import ReplaySpec, TraceRef
from ctxsweep.runtime.errors import InputError

if TYPE_CHECKING:
    from ctxsweep.runs.live.model import LiveModel


class Replay(OfflineKind):
    """The kind of run that applies strategies to recorded conversations."""

    spec: ReplaySpec

    name = "replay"
    case_noun = "conversation"
    grid_axes = "logs"
    scope = Scope.REPLAYS
    offline_evidence = Evidence.REPLAYED
    offline_caveat = (
        "Each strategy was applied to recorded conversations. What it would have sent to the model "
        "is exact. How the agent would have acted on it is not known, so re-reads are an estimate."
    )

    @property
    def main(self) -> Measure:
        return QUALITY if self.spec.live else RETENTION

    @property
    def traces(self) -> tuple[TraceRef, ...]:
        return self.spec.traces

    def cells(self) -> list[Cell]:
        return [Cell(trace=trace.digest) for trace in self.traces]

    @property
    def subject(self) -> str:
        count = len(self.traces)
        return self.traces[0].name if count == 1 else f"{count} conversations"

    @property
    def stored_text(self) -> str:
        count = len(self.traces)
        traces = "its conversation" if count == 1 else f"its {count} conversations"
        return f"the full text of {traces}: every prompt, reply, tool call and tool result"

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"traces": [trace.name for trace in self.traces]}

    def load(self, given: Inputs, *, trusted: bool) -> tuple[ReplaySpec, Inputs]:
        if not given.traces:
            raise InputError("a replay needs at least one conversation")
        subagents = with_own_subagents(list(given.traces.values()))
        refs = tuple(
            TraceRef(
                name=trace.name,
                digest=key,
                deep_agent=is_from_deep_agent(trace),
                subagents=subagents,
            )
            for key, trace in given.traces.items()
        )
        return self.spec.model_copy(update={"traces": refs}), Inputs(traces=given.traces)

    def run(self, job: Job) -> RunResult:
        from ctxsweep.runs.replay import replay

        return replay(job)

    def run_live(self, job: Job, model: "LiveModel") -> RunResult:
        from ctxsweep.runs.live.on_trace import run_on_trace

        return run_on_trace(job, model)

    def _job_inputs(self, inputs: Inputs, cell: Cell) -> dict[str, Any]:
        return {"trace_content": inputs.traces[str(cell.trace)].content}
