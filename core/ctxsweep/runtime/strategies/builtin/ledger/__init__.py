"""Cuts rarely and deeply, and keeps one note of the lines most likely to be needed again."""

from typing import Self

from pydantic import Field, model_validator

from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.strategies.base import Capped, Context, KeepShare, State, View
from ctxsweep.runtime.strategies.builtin.ledger.index import Candidates
from ctxsweep.runtime.strategies.builtin.ledger.note import write_note
from ctxsweep.runtime.strategies.builtin.ledger.spent import listing_in, renewed, spent_in
from ctxsweep.runtime.strategies.fitting import Cutter, find, mark
from ctxsweep.runtime.strategies.shortening import shorten_to_fit

_MOST_KEPT = 0.9


class Ledger(Capped):
    """Between two cuts the view only grows at its end, so that the provider's cache holds."""

    name = "ledger"
    summary = "Cuts rarely and deeply, and quotes in one note the lines likely to be needed again."

    keep_share: KeepShare = 0.1
    note_share: float = Field(
        0.48, ge=0, le=_MOST_KEPT, description="How much of the room the note may take."
    )

    @model_validator(mode="after")
    def _leaves_room_to_grow(self) -> Self:
        if round(self.keep_share + self.note_share, 6) > _MOST_KEPT:
            raise ValueError(f"keep_share and note_share add up to more than {_MOST_KEPT}")
        return self

    @property
    def keeps_text(self) -> bool:
        return True

    def apply(self, history: History, state: State, context: Context) -> tuple[View, State]:
        if history.tokens() <= self.max_tokens:
            return history[:], state
        cutter, start = self.cutter(history), find(history, state.get("start"))
        # An earlier request stays until the next cut: to take it out would break the cache.
        held = [i for i in map(history.index_of, state.get("pins", ())) if i is not None]
        as_before, notes = Cutter(history, sorted({*held, *cutter.pins})), _notes(state, context)
        if as_before.size(start, notes) <= cutter.budget:
            return as_before.view(start, notes), state
        return self._cut(cutter, state, context)

    def _cut(self, cutter: Cutter, before: State, context: Context) -> tuple[View, State]:
        history, counter = cutter.history, cutter.history.counter
        start = cutter.cut(cutter.room * self.keep_share)
        kept, allowed = cutter.view(start), int(cutter.room * self.note_share)
        if counter.total(kept) > cutter.budget:
            # The newest results cannot stay whole anyway, so the note may quote what they lose.
            kept = shorten_to_fit(kept, cutter.budget - allowed // 2, counter)
        listing = listing_in(before, history)
        index = self._index(history, listing, context)
        allowed = min(allowed, cutter.budget - counter.total(kept))
        state = {
            "start": mark(history, start),
            "pins": [history[i].id for i in cutter.pins],
            "note": write_note(index, kept, allowed, counter),
            "id": f"ledger-at-{history[-1].id}",
        }
        if listing := renewed(listing, index, history, start):
            state["spent"] = listing
        return cutter.fit(cutter.view(start, _notes(state, context))), state

    def _index(self, history: History, listing: State, context: Context) -> Candidates:
        index: Candidates
        built_for, index = context.cache.get("ledger index", (None, None))
        if built_for != listing:
            index = Candidates(self.asked_tokens, spent_in(listing, history))
            context.cache["ledger index"] = listing, index
        index.catch_up(history)
        return index


def _notes(state: State, context: Context) -> View:
    return context.notes(state["note"], state["id"]) if state.get("note") else []
