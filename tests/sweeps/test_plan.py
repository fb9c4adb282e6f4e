import pytest

from ctxsweep.runs.spec import SimulationSpec
from ctxsweep.runtime.errors import InputError
from ctxsweep.sweeps.plan import make_plan
from tests.stored_sweeps import small_plan


def keys(**values):
    return {job.key for job in small_plan(**values).jobs()}


def test_axes_apply_to_the_strategies_that_have_them_and_a_value_in_the_spec_wins():
    strategies = ("trimming", "window", "selective", "trimming:max_tokens=700", "baseline")
    plan = small_plan(strategies=strategies, max_tokens=(1000, 2000, 1000), window=(4, 8))
    assert [configuration.spec for configuration in plan.configurations] == [
        *("baseline", "trimming:max_tokens=1000", "trimming:max_tokens=2000"),
        *("window:size=4", "window:size=8", "selective", "trimming:max_tokens=700"),
    ]
    assert plan.size == len({job.key for job in plan.jobs()}) == 7 * 2 * 2


def test_a_key_follows_what_decides_the_run_and_nothing_else():
    assert keys() == keys(price="gpt-4o-mini", window=3, options={"language": "en"})
    assert keys() == keys(strategies=("trimming:keep=last,max_tokens=1500",), max_tokens=9)
    for change in ({"reader": "perfect"}, {"options": {"early": 20}}, {"first_seed": 2}):
        assert not keys() & keys(**change)
    assert len(keys() & keys(max_tokens=900)) == 4


def test_raising_a_live_sweeps_cap_does_not_make_it_another_sweep():
    limits = ({"model": "a", "max_cost": 1}, {"model": "a", "max_cost": 5}, {"model": "b"})
    low, high, other = (small_plan(live=live).digest for live in limits)
    assert low == high != other


def test_a_change_of_code_changes_every_key(monkeypatch):
    before = keys()
    monkeypatch.setattr("ctxsweep.runs.kinds.base.code_versions", lambda: {"source": "edited"})
    assert not before & keys()


def test_a_grid_past_the_limit_is_refused_with_its_size():
    with pytest.raises(InputError, match="4,000,004,000 runs, past the limit of 20,000"):
        make_plan(SimulationSpec(strategies="trimming", max_tokens=range(1, 1_000_001), seeds=1000))


def test_the_default_strategies_are_the_scenarios():
    assert make_plan(SimulationSpec(scenario="chat")).spec.strategies == ("trimming",)
    assert make_plan(SimulationSpec(scenario="chat", strategies=())).spec.strategies == ()
    assert "selective" in make_plan(SimulationSpec()).spec.strategies
