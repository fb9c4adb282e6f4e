"""BM25 in arrays. It ranks exactly as SQLite's FTS5 does, which spends microseconds on each row."""

import math
from array import array
from collections import Counter, defaultdict

import numpy as np

from ctxsweep.runtime.strategies.terms import query_terms, terms_of

_K1, _B, _LEAST_WEIGHT = 1.2, 0.75, 1e-6


class ArrayIndex:
    def __init__(self) -> None:
        self._lengths = array("q")
        self._postings: dict[str, tuple[array[int], array[int]]] = defaultdict(
            lambda: (array("q"), array("q"))
        )
        """For each term, the passages that hold it, and how often."""

    def add(self, passages: list[str]) -> list[str]:
        for terms in map(terms_of, passages):
            for term, count in Counter(terms).items():
                rows, counts = self._postings[term]
                rows.append(len(self._lengths))
                counts.append(count)
            self._lengths.append(len(terms))
        return []

    def search(self, query: str, most: int) -> list[int]:
        postings = [self._postings[term] for term in query_terms(query) if term in self._postings]
        if not postings:
            return []
        lengths = np.array(self._lengths)
        damping = _K1 * (1 - _B + _B * lengths / lengths.mean())
        scores = np.zeros(len(lengths))
        for rows, counts in (map(np.asarray, posting) for posting in postings):
            weight = math.log((len(lengths) - len(rows) + 0.5) / (len(rows) + 0.5))
            saturated = counts * (_K1 + 1) / (counts + damping[rows])
            scores[rows] += (weight if weight > 0 else _LEAST_WEIGHT) * saturated
        least = np.partition(scores, -most)[-most] if len(scores) > most else 0
        best = np.flatnonzero((scores >= least) & (scores > 0))
        return [int(row) for row in best[np.argsort(scores[best], kind="stable")[::-1][:most]]]
