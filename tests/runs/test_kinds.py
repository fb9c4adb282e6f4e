import pytest

from ctxsweep.runs.kinds import Evaluation, Replay, Simulation, kind_of
from ctxsweep.runs.measures.measure import COST, QUALITY, REREADS, RETENTION, SOLVED
from ctxsweep.runs.records import Cell
from ctxsweep.runs.spec import (
    ALL_FIELDS,
    EvaluationSpec,
    ReplaySpec,
    SimulationSpec,
    spec_as_json,
    spec_from_json,
)
from ctxsweep.runtime.errors import InputError
from ctxsweep.sweeps.plan import make_plan

LIVE, CASES = {"model": "gpt-4o"}, [{"name": "a", "digest": "1"}, {"name": "b", "digest": "2"}]
SCENARIO = {"lengths": (0, 5), "seeds": 2, "first_seed": 7, "options": {"shapes": "mixed"}}
SPECS = [
    SimulationSpec(**SCENARIO),
    SimulationSpec(**SCENARIO, live=LIVE),
    ReplaySpec(traces=CASES),
    ReplaySpec(traces=CASES, live=LIVE),
    EvaluationSpec(agent={"tasks": CASES, "repeats": 2}),
]


def test_a_live_run_is_a_simulation_or_a_replay_with_a_real_model():
    kinds = list(map(kind_of, SPECS))
    assert [(type(kind), kind.evidence, kind.spends, kind.main) for kind in kinds] == [
        (Simulation, "simulated", False, QUALITY),
        (Simulation, "live", True, QUALITY),
        (Replay, "replayed", False, RETENTION),
        (Replay, "live", True, QUALITY),
        (Evaluation, "evaluated", True, QUALITY),
    ]


def test_each_kind_reports_its_own_measures():
    measures = (COST, QUALITY, REREADS, SOLVED)
    assert [[m for m in measures if kind_of(spec).reports(m)] for spec in SPECS[::2]] == [
        [COST, QUALITY],
        [COST, REREADS],
        [COST, QUALITY, SOLVED],
    ]


def test_each_kind_lays_out_its_own_cells():
    kinds = list(map(kind_of, SPECS[::2]))
    assert [kind.cells() for kind in kinds] == [
        [Cell(0, 7), Cell(5, 7), Cell(0, 8), Cell(5, 8)],
        [Cell(trace="1"), Cell(trace="2")],
        [Cell(None, 0, "1"), Cell(None, 0, "2"), Cell(None, 1, "1"), Cell(None, 1, "2")],
    ]
    assert [kind.cell_count for kind in kinds] == [4, 2, 4]


@pytest.mark.parametrize("spec", SPECS)
def test_a_stored_spec_has_every_key_and_comes_back_as_its_own_kind(spec):
    stored = spec_as_json(spec)
    assert stored.keys() == ALL_FIELDS
    assert spec_from_json(stored) == spec


def test_a_spec_refuses_what_no_kind_has_and_skips_what_another_has():
    assert ReplaySpec.from_values({"seeds": 3}, "file") == ReplaySpec()
    with pytest.raises(InputError, match="unknown parameter 'sedes'"):
        ReplaySpec.from_values({"sedes": 3}, "file")


def test_a_replay_without_conversations_is_refused():
    with pytest.raises(InputError, match="at least one conversation"):
        make_plan(ReplaySpec())
