from typing import Any, Self

from pydantic import Field

from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.history.messages import full_text_of
from ctxsweep.runtime.parameters import TRUSTED_ONLY
from ctxsweep.runtime.strategies.archive import (
    Archive,
    Chunk,
    KeywordIndex,
    VectorIndex,
    excerpt,
)
from ctxsweep.runtime.strategies.base import Capped, Context, State, View
from ctxsweep.runtime.strategies.chain import BY_CONTENT
from ctxsweep.runtime.strategies.embeddings import make_embeddings, paid_model, users_code

_QUERY_CHARACTERS = 300
_CHUNKS_PER_EXCHANGE = 10


class Retrieval(Capped):
    name = "retrieval"
    summary = "Indexes old exchanges, and brings back the few that bear on the current step."

    top_k: int = Field(3, ge=1, le=50, description="How many old exchanges to retrieve.")
    recall_share: float = Field(
        0.4, ge=0.05, le=0.9, description="The share of the room for retrieved exchanges."
    )
    embeddings: str = Field(
        "",
        description="Embeddings to search with, instead of keywords: `local`, "
        "`PROVIDER:MODEL`, `file.py:name` or `module:name`.",
        json_schema_extra=TRUSTED_ONLY,
    )

    def resolved(self) -> Self:
        """Fail now if the embeddings cannot be had, and make the path of their file absolute."""
        if not self.embeddings:
            return self
        make_embeddings(self.embeddings)
        loaded = users_code(self.embeddings)
        return self.model_copy(update={"embeddings": loaded.reference}) if loaded else self

    @property
    def embedding_model(self) -> str | None:
        return paid_model(self.embeddings)

    def identity(self) -> dict[str, Any]:
        loaded = users_code(self.embeddings)
        return super().identity() | ({"source": loaded.digest} if loaded else {})

    def apply(self, history: History, state: State, context: Context) -> tuple[View, State]:
        if not history or history.tokens() <= self.max_tokens:
            return history[:], state
        cutter, _ = self.cutter_for_a_cut(history, context)
        pins, start = cutter.pins, cutter.cut(cutter.room * (1 - self.recall_share))
        room = cutter.budget - cutter.size(start)
        if room <= 0:
            return cutter.fit(cutter.view(start)), state
        older = {i: cutter.pinned(i) for i in pins if i < start}
        try:
            found = self._search(history, start, context)
        except Exception as error:
            context.fall_back(error, "The embeddings failed, so keywords were searched")
            context.cache.pop("archive", None)
            found = self.model_copy(update={"embeddings": ""})._search(history, start, Context())
        blocks = [
            block
            for block in found
            if block.start not in older and _may_return(history, block, pins)
            if all(cutter.history[i] is history[i] for i in block)  # Not those of `drop_tools`.
        ]
        blocks = blocks[: self.top_k]
        for rank, block in enumerate(blocks):
            recalled = _within(history, block, found[block], room // (len(blocks) - rank))
            room -= sum(map(history.counter.measure, recalled))
            older.update(zip(block, recalled, strict=False))
        return [*(older[i] for i in sorted(older)), *cutter.history[start:]], state

    def _search(self, history: History, start: int, context: Context) -> dict[range, list[Chunk]]:
        archive: Archive | None = context.cache.get("archive")
        # The cut can move back when a long request stops being pinned.
        if archive is None or archive.stop > start:
            archive = context.cache["archive"] = self._new_archive(context)
        embedded = archive.extend(history, start)
        step = dict.fromkeys([*history.block_at(len(history) - 1), *history.human_indices[-1:]])
        query = "\n".join(full_text_of(history[i])[:_QUERY_CHARACTERS] for i in step)
        if not query.strip():
            return {}
        if self.embeddings:
            texts = [*embedded, query]
            context.spending.embedding_tokens += sum(map(history.counter.count_text, texts))
        return archive.search(history, query, self.top_k * _CHUNKS_PER_EXCHANGE)

    def _new_archive(self, context: Context) -> Archive:
        if not self.embeddings:
            return Archive(KeywordIndex())
        vectors = context.cache.setdefault(BY_CONTENT, {})
        return Archive(VectorIndex(make_embeddings(self.embeddings), vectors))


def _may_return(history: History, block: range, pins: list[int]) -> bool:
    """Without the request in between, an earlier round's reply would open the thinking loop."""
    opener = history.thinking_index
    return opener is None or history.request_index in pins or block.start >= opener


def _within(history: History, block: range, chunks: list[Chunk], room: int) -> View:
    """The whole block if it fits; else as many of its best chunks as do; else nothing."""
    if history.tokens(block.start, block.stop) <= room:
        return history[block.start : block.stop]
    for count in range(min(len(chunks), _CHUNKS_PER_EXCHANGE), 0, -1):
        messages = excerpt(history, block, chunks[:count])
        if sum(map(history.counter.measure, messages)) <= room:
            return messages
    return []
