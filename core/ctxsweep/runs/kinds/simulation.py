"""A simulation: the built-in agent plays a scenario, with the simulated model or a real one."""

from typing import TYPE_CHECKING, Any

from ctxsweep.agent.models.readers import load_reader
from ctxsweep.runs.job import Job
from ctxsweep.runs.kinds.base import Inputs, OfflineKind
from ctxsweep.runs.records import Cell, Evidence, RunResult
from ctxsweep.runs.spec import SimulationSpec
from ctxsweep.runtime.errors import InputError

if TYPE_CHECKING:
    from ctxsweep.agent.scenarios.base import Scenario
    from ctxsweep.runs.live.model import LiveModel


class Simulation(OfflineKind):
    spec: SimulationSpec

    name = "scenario"
    case_noun = "seed"
    grid_axes = "seeds, lengths"
    offline_evidence = Evidence.SIMULATED
    offline_caveat = (
        "A real LangGraph agent ran with a stand-in for the model, so nothing was spent. What each "
        "strategy sends is exact. How often the model misses a fact in a long prompt comes from "
        "published benchmarks, so confirm a choice on your own logs and model."
    )

    @property
    def lengths(self) -> tuple[int, ...]:
        return self.spec.lengths

    @property
    def seeds(self) -> range:
        return range(self.spec.first_seed, self.spec.first_seed + self.spec.seeds)

    @property
    def memories(self) -> tuple[str, ...]:
        return self.spec.memory

    @property
    def options(self) -> dict[str, Any]:
        return self.spec.options

    def cells(self) -> list[Cell]:
        """Seed by seed, so that every curve fills in at once."""
        return [Cell(length, seed) for seed in self.seeds for length in self.lengths]

    @property
    def cell_count(self) -> int:
        """Worked out without the cells, so that a huge grid is refused quickly."""
        return self.spec.seeds * len(self.lengths)

    @property
    def subject(self) -> str:
        return self.spec.scenario.partition(":")[0].strip()

    @property
    def stored_text(self) -> str:
        return "the full text of its runs: every prompt, document and reply"

    def settings(self) -> dict[str, Any]:
        return self.spec.model_dump(mode="json", exclude={"reader"} if self.spec.live else None)

    def load(self, given: Inputs, *, trusted: bool) -> tuple[SimulationSpec, Inputs]:
        from ctxsweep.agent.scenarios.registry import parse_scenario

        scenario = parse_scenario(self.spec.scenario, self.spec.options, trusted=trusted)
        spec = _with_defaults_of(scenario, self.spec)
        return spec, Inputs(scenario, load_reader(spec.reader, trusted=trusted))

    def conditions(self, inputs: Inputs) -> dict[str, Any]:
        assert inputs.scenario and inputs.reader
        shared = super().conditions(inputs)
        shared["scenario"] = inputs.scenario.identity()
        shared["context_limit"] = self.spec.context_limit
        if not self.spec.live:
            shared["reader"] = {"name": inputs.reader.name, "points": inputs.reader.points}
        return shared

    def run(self, job: Job) -> RunResult:
        from ctxsweep.runs.play import simulate

        return simulate(job)

    def run_live(self, job: Job, model: "LiveModel") -> RunResult:
        from ctxsweep.runs.live.as_agent import run_as_agent
        from ctxsweep.runs.live.as_reader import run_as_reader

        run = run_as_agent if model.caller.live.mode == "agent" else run_as_reader
        return run(job, model)

    def _job_inputs(self, inputs: Inputs, cell: Cell) -> dict[str, Any]:
        limit = self.spec.context_limit
        return {"scenario": inputs.scenario, "reader": inputs.reader, "context_limit": limit}


def _with_defaults_of(scenario: "Scenario", spec: SimulationSpec) -> SimulationSpec:
    lengths = tuple(sorted(set(spec.lengths or scenario.default_lengths)))
    if lengths[-1] > scenario.max_length:
        raise InputError(f"the length {lengths[-1]} is past the limit of {scenario.max_length}")
    for memory in spec.memory:
        if memory not in scenario.memories:
            known = ", ".join(scenario.memories) or "it has no memory axis"
            raise InputError(f"scenario {scenario.name} cannot use the memory {memory!r} ({known})")
    memories = tuple(dict.fromkeys(spec.memory or scenario.default_memory))
    filled: dict[str, Any] = {"lengths": lengths, "memory": memories}
    if "strategies" not in spec.model_fields_set:
        filled["strategies"] = scenario.default_strategies
    return spec.model_copy(update=filled).naming_shapes(scenario.shapes)
