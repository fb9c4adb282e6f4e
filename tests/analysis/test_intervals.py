import pytest

from ctxsweep.analysis.intervals import count_for, estimate, share_estimate


def test_scores_that_all_agree_are_not_certain():
    passes = share_estimate([1.0] * 10)
    assert (passes.low, passes.high) == pytest.approx((0.7225, 1), abs=1e-4)  # Wilson's.
    ties = share_estimate([0.0] * 10, signed=True)
    assert (ties.low, ties.high) == pytest.approx((-0.231, 0.231), abs=1e-3)
    assert share_estimate([0.4, 0.5, 0.6]) == estimate([0.4, 0.5, 0.6])


@pytest.mark.parametrize("differences", [[0.0] * 4, [1.0, -1.0, 0.0, 0.0]])
def test_the_tasks_that_are_asked_for_are_about_enough(differences):
    found = share_estimate(differences * (count_for(0.1, differences) // 4), signed=True)
    assert (found.high - found.low) / 2 == pytest.approx(0.1, rel=0.1)
