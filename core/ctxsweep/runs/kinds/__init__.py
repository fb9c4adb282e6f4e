"""The three kinds of run. Code in the layers above asks these objects what it needs to know."""

from ctxsweep.runs.kinds.base import Inputs, Kind, OfflineKind
from ctxsweep.runs.kinds.evaluation import Evaluation
from ctxsweep.runs.kinds.replay import Replay
from ctxsweep.runs.kinds.simulation import Simulation
from ctxsweep.runs.spec import EvaluationSpec, ReplaySpec, SimulationSpec, SweepSpec

__all__ = ["Evaluation", "Inputs", "Kind", "OfflineKind", "Replay", "Simulation", "kind_of"]


def kind_of(spec: SweepSpec) -> Kind:
    match spec:
        case SimulationSpec():
            return Simulation(spec)
        case ReplaySpec():
            return Replay(spec)
        case EvaluationSpec():
            return Evaluation(spec)
    raise TypeError("a sweep needs a SimulationSpec, a ReplaySpec or an EvaluationSpec")
