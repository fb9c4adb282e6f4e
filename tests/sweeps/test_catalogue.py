from ctxsweep.sweeps.catalogue import catalogue, protocol_differences
from ctxsweep.sweeps.launch import begin
from tests.stored_sweeps import small_plan


def test_sweeps_of_one_protocol_share_a_curve_and_others_say_how_they_differ(store):
    changes = ({}, {"max_tokens": 900, "seeds": 3}, {"reader": "perfect", "options": {"early": 0}})
    first, second, third = (begin(store, small_plan(**change)).sweep for change in changes)
    stored = list(catalogue([first, second, third]).values())
    assert [len(entry.sweeps) for entry in stored if entry.series == "baseline"] == [2, 1]
    assert protocol_differences([first, second]) == []
    assert protocol_differences([first, third]) == ["scenario or its settings", "simulated model"]
