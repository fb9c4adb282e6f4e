import pytest

from ctxsweep.runtime.strategies.registry import parse_strategy
from ctxsweep.runtime.strategies.viewer import Viewer, recorded_views
from tests.histories import random_history


@pytest.mark.parametrize("spec", ["baseline", "selective", "baseline+selective"])
def test_views_that_are_dropped_each_turn_equal_those_that_are_kept(spec):
    strategy = parse_strategy(spec)
    for seed in range(10):
        messages = random_history(seed, thinking=seed % 2)
        kept = list(recorded_views(messages, Viewer(strategy)))
        dropped = recorded_views(messages, Viewer(strategy, drops_views=True))
        for (_, one), (_, other) in zip(kept, dropped, strict=True):
            assert (one.view, one.tokens) == (other.view, other.tokens)
