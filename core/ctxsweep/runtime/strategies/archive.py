"""A search index over old messages, by keywords or by embeddings."""

import sqlite3
import weakref
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import TYPE_CHECKING, Protocol

from langchain_core.messages import BaseMessage

from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.history.messages import full_text_of, role_of, text_of, with_text
from ctxsweep.runtime.strategies.terms import pieces_of, query_terms, terms_of

if TYPE_CHECKING:
    import numpy as np
    from langchain_core.embeddings import Embeddings
    from numpy.typing import NDArray

    Vector = NDArray[np.float32]

_CHUNK_CHARACTERS = 600  # Within the 256 tokens that small embedding models read.
_MOST_MATCHES = 3000
"""The pairs of a term and a chunk that one keyword search scores."""
_GAP = "\n[...]\n"


@dataclass(frozen=True)
class Chunk:
    """A piece of a message that is short enough to embed."""

    message_index: int
    row: int
    text: str


class ChunkIndex(Protocol):
    def add(self, chunks: list[str]) -> list[str]:
        """Index the chunks, and return those that had to be embedded."""

    def search(self, query: str, most: int) -> list[int]:
        """The numbers of the best chunks, best first; the latest on a tie."""


class KeywordIndex:
    """BM25, from SQLite's FTS5, which takes new chunks without indexing the old ones again."""

    def __init__(self) -> None:
        self._holders: Counter[str] = Counter()
        # One conversation uses it at a time, but not always from the same thread.
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        weakref.finalize(self, self._db.close)
        self._db.execute(
            "CREATE VIRTUAL TABLE chunks"
            " USING fts5(terms, content='', tokenize=\"ascii tokenchars '_'\")"
        )

    def add(self, chunks: list[str]) -> list[str]:
        rows = []
        for terms in map(terms_of, chunks):
            rows.append((" ".join(terms),))
            self._holders.update(set(terms))
        with self._db:
            self._db.executemany("INSERT INTO chunks VALUES (?)", rows)
        return []

    def search(self, query: str, most: int) -> list[int]:
        terms = self._rarest(query_terms(query))
        if not terms:
            return []
        rows = self._db.execute(
            "SELECT rowid - 1 FROM chunks WHERE chunks MATCH ?"
            " ORDER BY bm25(chunks), rowid DESC LIMIT ?",
            (" OR ".join(f'"{term}"' for term in terms), most),
        )
        return [row[0] for row in rows]

    def _rarest(self, terms: list[str]) -> list[str]:
        """The terms to search for. Common ones take most of the time, and count least in BM25."""
        held = sorted(filter(self._holders.get, terms), key=self._holders.__getitem__)
        matches = list(accumulate(self._holders[term] for term in held))
        return held[: bisect_right(matches, _MOST_MATCHES)] or held


class VectorIndex:
    """Cosine similarity. `known` holds the vectors by text, so that none is paid for twice."""

    def __init__(self, embeddings: "Embeddings", known: "dict[str, Vector]") -> None:
        self._embeddings, self._known = embeddings, known
        self._batches: list[Vector] = []

    def add(self, chunks: list[str]) -> list[str]:
        import numpy as np

        new = [chunk for chunk in dict.fromkeys(chunks) if chunk not in self._known]
        if new:
            vectors = np.array(self._embeddings.embed_documents(new), dtype=np.float32)
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-12)
            self._known.update(zip(new, vectors, strict=True))
        if chunks:
            self._batches.append(np.array([self._known[chunk] for chunk in chunks]))
        return new

    def search(self, query: str, most: int) -> list[int]:
        import numpy as np

        if not self._batches:
            return []
        vector = np.array(self._embeddings.embed_query(query), dtype=np.float32)
        # einsum gives a row the same score in any batch, so a rebuilt index ranks alike.
        scores = np.concatenate([np.einsum("ij,j->i", batch, vector) for batch in self._batches])
        return [int(row) for row in np.argsort(scores, kind="stable")[::-1][:most]]


class Archive:
    """The messages of a history, split into chunks and indexed in order."""

    def __init__(self, index: ChunkIndex) -> None:
        self._index = index
        self._chunks: list[Chunk] = []
        self.stop = 0

    def extend(self, history: History, stop: int) -> list[str]:
        """Take in the history up to `stop`. Returns the texts that had to be embedded."""
        first = len(self._chunks)
        for i in range(max(self.stop, history.system_count), stop):
            for text in _chunks(full_text_of(history[i])):
                self._chunks.append(Chunk(i, len(self._chunks), text))
        self.stop = stop
        return self._index.add([chunk.text for chunk in self._chunks[first:]])

    def best(self, query: str, most: int) -> list[Chunk]:
        return [self._chunks[row] for row in self._index.search(query, most)]

    def search(self, history: History, query: str, most: int) -> dict[range, list[Chunk]]:
        """The blocks of the `most` best chunks, best first, each with its own."""
        found: dict[range, list[Chunk]] = {}
        for chunk in self.best(query, most):
            found.setdefault(history.block_at(chunk.message_index), []).append(chunk)
        return found


def excerpt(history: History, block: range, chunks: list[Chunk]) -> list[BaseMessage]:
    """The block, with each result cut down to these chunks."""
    in_order = sorted(chunks, key=lambda chunk: chunk.row)
    messages = []
    for i in block:
        message = history[i]
        text = _GAP.join(["", *(p.text for p in in_order if p.message_index == i), ""]).strip()
        shorter = role_of(message) == "tool" and len(text) < len(text_of(message))
        messages.append(with_text(message, text) if shorter else message)
    return messages


def _chunks(text: str) -> Iterator[str]:
    chunk = ""
    for piece in pieces_of(text, _CHUNK_CHARACTERS):
        if chunk and len(chunk) + len(piece) > _CHUNK_CHARACTERS:
            yield chunk
            chunk = ""
        chunk = f"{chunk}\n{piece}" if chunk else piece
    if chunk:
        yield chunk
