import random

from ctxsweep.runtime.strategies.archive import KeywordIndex
from ctxsweep.runtime.strategies.bm25 import ArrayIndex

WORDS = ["the", "wind", "Niño", "İzmir", "港口很大", "doc_17", "a.b", "-", *map(str, range(40))]


def test_arrays_rank_as_sqlite_does_while_the_index_grows():
    rng, indexes, full = random.Random(0), (KeywordIndex(), ArrayIndex()), 0

    def text(most):
        weights = [1 / rank for rank in range(1, len(WORDS) + 1)]
        return " ".join(rng.choices(WORDS, weights, k=rng.randint(0, most)))

    for _ in range(300):
        passages, query = [text(12) for _ in range(rng.randint(0, 3))], text(8)
        for index in indexes:
            index.add(passages)
        expected, found = (index.search(query, 30) for index in indexes)
        assert found == expected
        full += len(found) == 30
    assert full > 100
