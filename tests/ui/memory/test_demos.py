import pytest

from ctxsweep.ui.memory.demos import VARIANTS, measure_growth, walk_through


def test_trimming_shrinks_the_view_alone_and_the_others_shrink_what_is_stored():
    last = {variant.name: measure_growth(variant, 30)[-1] for variant in VARIANTS}
    baseline, trimming = last.pop("baseline"), last.pop("trimming the prompt")
    assert trimming["view_tokens"] < baseline["view_tokens"] / 4
    for size in ("newest", "total"):
        assert trimming[size] == pytest.approx(baseline[size], rel=0.01)
    assert all(other["total"] < 0.8 * baseline["total"] for other in last.values())
    assert last["DeltaChannel (beta)"]["view_tokens"] == baseline["view_tokens"]


def test_only_the_same_thread_with_a_checkpointer_counts_on():
    *counts, error = [outcome for _, _, outcome in walk_through()]
    assert counts == [repr({"count": count}) for count in (1, 2, 1, 1, 1)]
    assert error.startswith("ValueError")
