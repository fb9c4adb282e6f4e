"""The comparison of two sets of logs."""

import pytest
from pytest import approx
from scipy.stats import ttest_ind

from ctxsweep.analysis.bill.against import Mismatch, compare_bills
from ctxsweep.analysis.bill.parts import Part
from ctxsweep.report.bill.sentences import change_answer
from tests.analysis.bill.recordings import Recording, case_bill, record


def logs(count=5, turns=5, **options):
    recordings = (record(turns + n % 3, task=f"Task {n}.", **options) for n in range(count))
    return sum(recordings, Recording()).bill()


def test_the_change_per_conversation_has_welchs_interval():
    old, new = logs(ttl=None), logs(6)
    comparison = compare_bills(old, new)
    costs = [[each.usd for each in bill.conversations] for bill in (new, old)]
    expected = ttest_ind(*costs, equal_var=False).confidence_interval()
    assert comparison.per_conversation[None].interval == approx(tuple(expected))
    assert comparison.mismatches == []


def test_the_changes_in_the_parts_add_up():
    old, new = logs(ttl=None), logs()
    changes = compare_bills(old, new).per_call
    whole = new.total_usd / len(new.calls) - old.total_usd / len(old.calls)
    assert sum(changes[part].usd for part in Part) == approx(whole) == changes[None].usd
    assert changes[Part.CACHE_MISSES].interval[1] < 0
    assert changes[Part.OUTPUT].interval == approx((0, 0))


def test_one_conversation_gives_no_interval():
    assert compare_bills(logs(1), logs()).per_call[None].interval is None


@pytest.mark.parametrize(
    ("options", "mismatch"),
    [
        ({"count": 4}, Mismatch.TOO_FEW),
        ({"turns": 10}, Mismatch.LENGTHS),
        ({"model": lambda turn: "claude-haiku-4-5"}, Mismatch.MODELS),
        ({"with_usage": False}, Mismatch.BASIS),
    ],
)
def test_logs_that_cannot_be_compared_say_why(options, mismatch):
    assert compare_bills(logs(), logs(**options)).mismatches == [mismatch]


def test_the_interval_of_a_large_saving_stays_under_the_whole_cost():
    comparison = compare_bills(case_bill("clock-in-prompt"), case_bill("plain"))
    change = comparison.per_conversation[None]
    low, high = change.ratio_interval
    assert 0 < low < change.new / change.old < high < 1
    interval = f"from {1 - low:.0%} less to {1 - high:.0%} less"
    assert f"82% less (95% interval: {interval})" in change_answer(comparison)
