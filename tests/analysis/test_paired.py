import pytest

from ctxsweep.analysis.intervals import estimate
from ctxsweep.analysis.paired import paired_difference, verdict
from ctxsweep.runs.measures.measure import QUALITY
from tests.priced import priced_run


def runs(*qualities):
    return [priced_run(seed=seed, quality=q) for seed, q in enumerate(qualities)]


def test_the_interval_is_students_t():
    found = estimate([1, 2, 3, 4, 5])
    margin = 2.776445 * (2.5 / 5) ** 0.5
    assert (found.mean, found.low, found.high) == pytest.approx((3, 3 - margin, 3 + margin))


def test_a_single_value_has_no_interval():
    found = estimate([0.5])
    assert (found.mean, found.low, found.high) == (0.5, None, None)


def test_pairing_sees_a_small_gain_that_the_spread_between_seeds_would_hide():
    base = runs(0.2, 0.5, 0.9, 0.4)
    steady, mixed = runs(0.22, 0.53, 0.92, 0.43), runs(0.3, 0.4, 0.95, 0.38)
    assert verdict(paired_difference(steady, base, QUALITY), "up", "down") == "up"
    assert verdict(paired_difference(base, steady, QUALITY), "up", "down") == "down"
    assert verdict(paired_difference(mixed, base, QUALITY), "up", "down") == "no clear winner"


def test_an_outage_is_left_out_of_the_pairs():
    own = runs(0.5, 0.5, 0.0)
    own[2] = priced_run(seed=2, quality=0.0, ending="error")
    assert paired_difference(own, runs(0.5, 0.5, 0.5), QUALITY).count == 2
