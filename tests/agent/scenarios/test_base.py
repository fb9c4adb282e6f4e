import pytest

from ctxsweep.agent.scenarios.registry import available_scenarios


@pytest.mark.parametrize("name", available_scenarios())
def test_a_scenario_knows_its_turns_before_it_is_run(ctxsweep, name):
    flags = ("--scenario", name, "--lengths", 7, "--seeds", 1, "--first-seed", 3)
    rows = ctxsweep("sweep", *flags, "--strategy", "baseline", "--json").json["rows"]
    assert rows[0]["turns"] == available_scenarios()[name]().turns_at(7)
