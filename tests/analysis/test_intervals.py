import pytest

from ctxsweep.analysis.intervals import count_for, estimate, ratio_estimate, share_estimate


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


def test_a_ratio_weighs_large_cases_more_and_has_the_ratio_estimators_interval():
    found = ratio_estimate([1, 2, 9], [10, 10, 20])
    # The residuals are -2, -1 and 3, the mean whole is 40/3, and t is 4.303.
    margin = 4.303 * (7 / 3) ** 0.5 / (40 / 3)
    assert (found.mean, found.high - found.mean) == pytest.approx((0.3, margin), rel=1e-3)
    assert ratio_estimate([1], [4]).low is None and ratio_estimate([0], [0]).mean is None
