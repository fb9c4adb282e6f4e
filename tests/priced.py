"""Made-up priced runs, for tests of what is worked out from them."""

from ctxsweep.analysis.summary import Run
from ctxsweep.runs.kinds import Simulation
from ctxsweep.runs.spec import SimulationSpec
from ctxsweep.runtime.records import Ending
from ctxsweep.runtime.strategies.spec import Spec

SIMULATED = Simulation(SimulationSpec())


def priced_run(spec="baseline", **values):
    """Values that are no field of a run are its figures, by their measures' keys."""
    spec = Spec(str(spec))
    own = dict.fromkeys(Run.__dataclass_fields__) | {"kind": SIMULATED, "history_tokens": 0}
    own |= {"strategy": "+".join(spec.names), "spec": spec, "series": str(spec), "reason": ""}
    own["call_models"] = ()
    own["figures"] = {k: v for k, v in values.items() if k not in own and v is not None}
    own |= {name: value for name, value in values.items() if name in own}
    return Run(**own | {"ending": Ending(values.get("ending", "done"))})
