import random

from ctxsweep.runtime.history.transcript import Transcript, edit_between


def test_any_run_of_views_comes_back_from_its_edits():
    rng = random.Random(0)
    for _ in range(100):
        views = [rng.choices(range(-4, 12), k=rng.randint(0, 10)) for _ in range(8)]
        edits = [edit_between(a, b) for a, b in zip([[], *views], views, strict=False)]
        assert list(Transcript.unpack(*Transcript(edits=edits).pack()).references()) == views


def test_an_edit_does_not_grow_with_the_view():
    previous = [0, 1, *range(500, 1000)]
    assert edit_between(previous, [*previous, 1000]) == [[0, 502], 1000]
    assert edit_between(previous, [0, 1, *range(502, 1001)]) == [[0, 2], [4, 498], 1000]


def test_a_message_that_stands_twice_does_not_end_the_shared_start():
    assert edit_between([0, -1, 1, -1, 2, 3], [0, -1, 1, -1, 3]) == [[0, 4], [5, 1]]
