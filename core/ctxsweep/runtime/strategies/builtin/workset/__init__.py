"""Cuts rarely and deeply. What is in use stays whole, and a note holds the best of the rest."""

from pydantic import Field

from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.history.messages import note
from ctxsweep.runtime.strategies.base import Capped, Context, State, View
from ctxsweep.runtime.strategies.builtin.workset.in_use import in_use
from ctxsweep.runtime.strategies.builtin.workset.survey import Origin, survey
from ctxsweep.runtime.strategies.builtin.workset.traits import Traits
from ctxsweep.runtime.strategies.builtin.workset.writing import OPENING, users_words, write_note
from ctxsweep.runtime.strategies.fitting import Cutter, find, mark
from ctxsweep.runtime.strategies.recall import stub

_RECENT_SHARE = 0.1
_USER_SHARE, _MOST_USER_SHARE, _CHAT_SHARE = 0.4, 0.6, 0.9
_SURVEYED_BUDGETS, _CARRIED_BUDGETS = 4, 2
"""A cut reads so many budgets back, and so many more of what the last cut drew on."""


class Workset(Capped):
    """Between two cuts the view only grows at its end, so that the provider's cache holds."""

    name = "workset"
    summary = "Keeps what is in use whole, the user's words, and the lines likely to be needed."

    keep_share: float = Field(
        0.36, ge=0, le=0.9, description="How much of the room stays filled after a cut, in all."
    )
    whole_share: float = Field(
        0.2,
        ge=0,
        le=0.5,
        description="How much of that, past the newest messages and the user's words, older "
        "results may take. One that is in constant use may take twice this.",
    )

    @property
    def keeps_text(self) -> bool:
        return True

    def apply(self, history: History, state: State, context: Context) -> tuple[View, State]:
        if history.tokens() <= self.max_tokens:
            return history[:], state
        cutter = self.cutter(history)
        if state:
            view = self._view(cutter, state, context)
            if history.counter.total(view) <= cutter.budget:
                return view, state
        state = self._cut(cutter, state, context)
        return cutter.fit(self._view(cutter, state, context)), state

    def _view(self, cutter: Cutter, state: State, context: Context) -> View:
        history, start = cutter.history, find(cutter.history, state["start"])
        # An earlier request stays until the next cut: to take it out would break the cache.
        whole = {*cutter.pins, *_indices(history, state["whole"])}
        held = sorted({i for index in whole for i in history.block_at(index)})
        stubs = context.cache.setdefault("stubs", {})
        gone = {history[i].id for i in held if i < start and i not in whole}
        for index in _indices(history, list(gone - stubs.keys())):
            stubs[history[index].id] = stub(history[index], "[cut]", handle=self.recall)
        notes = context.notes(state["note"], state["id"]) if state["note"] else []
        view = Cutter(history, held).view(start, notes)
        return [stubs[m.id] if m.id in gone else m for m in view] if gone else view

    def _cut(self, cutter: Cutter, before: State, context: Context) -> State:
        """The newest messages, the user's words, what is in use: each takes from what is left."""
        history, counter = cutter.history, cutter.history.counter
        total = cutter.room * self.keep_share
        start = cutter.cut(total * _RECENT_SHARE)
        recent = cutter.recent(start)
        left = total - min(recent, total * _RECENT_SHARE)
        # A new result is never shortened for the note's sake, unless it cannot stay whole anyway.
        left = min(left, cutter.room - recent) if recent <= cutter.room else left / 2
        left -= counter.measure(note(OPENING + "\n" * 3))
        shown = {*cutter.pins, *range(start, len(history))}
        sources = self._sources(cutter, before, context)

        chat = _CHAT_SHARE - _share_of_work(sources)
        limits = (left * max(share, chat) for share in (_USER_SHARE, _MOST_USER_SHARE))
        words = users_words(history, shown, *limits)
        left -= counter.count_text("\n".join(words.values()))

        whole = in_use(history, sources, shown, left * self.whole_share)
        state = {
            "start": mark(history, start),
            "whole": [history[i].id for i in sorted({*cutter.pins, *whole})],
            "id": f"workset-at-{history[-1].id}",
            "note": "",
        }
        left -= counter.total(self._view(cutter, state, context)) - cutter.size(start)
        text, drawn_on = write_note(
            history, sources, shown | whole, words, left, handles=self.recall
        )
        return state | {
            "note": text,
            "drawn_on": self._carried(history, [*sorted(whole), *drawn_on]),
        }

    def _sources(self, cutter: Cutter, state: State, context: Context) -> list[Origin]:
        history, known = cutter.history, context.cache.get("traits", {})
        indices = set(range(cutter.cut(self.max_tokens * _SURVEYED_BUDGETS), len(history)))
        for index in _indices(history, state.get("drawn_on", [])):
            indices.update([index, history.block_at(index).start])
        traits = {i: known.get(i) or Traits(history[i]) for i in sorted(indices)}
        context.cache.update(traits=traits, stubs={})
        return survey(history, traits, self.max_tokens)

    def _carried(self, history: History, best_first: list[int]) -> list[str | None]:
        """Those of the messages that the next cut might not read back to, as far as allowed."""
        carried, tokens = [], self.max_tokens * _CARRIED_BUDGETS
        near = self.max_tokens * (_SURVEYED_BUDGETS - 2)
        for index in best_first:
            size = history.counter(history[index])
            if history.tokens(index) > near and size <= tokens:
                carried.append(history[index].id)
                tokens -= size
        return carried


def _indices(history: History, ids: list[str | None]) -> list[int]:
    return [index for index in map(history.index_of, ids) if index is not None]


def _share_of_work(sources: list[Origin]) -> float:
    """How much of the text is calls and results. Where little is, the user's words get more."""
    work = sum(len(source.text.text) for source in sources if source.step)
    return work / max(sum(len(source.text.text) for source in sources), 1)
