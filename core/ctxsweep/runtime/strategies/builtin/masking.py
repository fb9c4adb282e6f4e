from pydantic import Field

from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.history.messages import role_of
from ctxsweep.runtime.strategies.base import Capped, Context, KeepShare, State, View
from ctxsweep.runtime.strategies.clearing import first_unseen
from ctxsweep.runtime.strategies.fitting import Cutter, find, mark
from ctxsweep.runtime.strategies.recall import stub
from ctxsweep.runtime.strategies.shortening import shorten_reply

_LONGEST_ARGUMENT = 0.2
"""As a share of the budget. One old argument must not push every earlier call out of view."""


class Masking(Capped):
    """Stubs for old results. Messages go before `start`, and are stubbed up to `whole`."""

    name = "masking"
    summary = "Keeps every call, and replaces old results with a short stub, in batches."

    keep_share: KeepShare = 0.4
    stub: str = Field(
        "[old result cleared]", min_length=1, description="The text that replaces an old result."
    )

    def apply(self, history: History, state: State, context: Context) -> tuple[View, State]:
        stubbed, cutter = self._stubbed(history, context), self.cutter(history, state, context)
        start = find(history, state.get("start"))
        whole = max(start, find(history, state.get("whole")))

        def size(start: int) -> int:
            """The tokens of the view beside the pins."""
            edge = max(start, whole)
            stubs = stubbed.tokens(start, edge)
            stubs -= sum(stubbed.tokens(i, i + 1) for i in cutter.pins if start <= i < edge)
            return stubs + cutter.recent(edge)

        shown = start
        if size(start) > cutter.room:
            cutter, held = self.cutter_for_a_cut(history, context)
            room, unseen = cutter.room, first_unseen(history)
            # Stubs take their part of the room first, or every turn would start a new batch.
            free = room - (size(start) - size(whole))
            whole = min(cutter.cut(free * self.keep_share, whole), unseen)
            if size(start) > room:
                whole = unseen
            if size(start) > room:
                # One huge result may hide the stubs for a turn, but does not cost them for good.
                if size(start) - size(whole) > room / 2:
                    start = cutter.cut(size(whole) + room / 2 * self.keep_share, start, size)
                shown = cutter.cut(room, start, size)
            state = held | {"start": mark(history, start), "whole": mark(history, whole)}
        return cutter.fit(_view(cutter, stubbed, shown, max(shown, whole))), state

    def apply_before_another(
        self, history: History, state: State, context: Context
    ) -> tuple[View, State]:
        """Only mask, within half of the room, and leave the stubs to the next of a chain."""
        cutter, whole = self.cutter(history, state, context), find(history, state.get("whole"))
        if history.tokens() > self.max_tokens and cutter.history.tokens(whole) > cutter.room / 2:
            cutter, held = self.cutter_for_a_cut(history, context)
            whole = min(cutter.cut(cutter.room / 2 * self.keep_share, whole), first_unseen(history))
            state = held | {"whole": mark(history, whole)}
        return _view(cutter, self._stubbed(history, context), 0, whole), state

    def _stubbed(self, history: History, context: Context) -> History:
        """The history with a stub for every result that is longer than one, and no huge call."""
        stubbed: History = context.cache.setdefault("stubbed", History(counter=history.counter))
        longest = int(self.asked_tokens * _LONGEST_ARGUMENT * 4)
        for message in history[len(stubbed) :]:
            if role_of(message) == "tool":
                masked = stub(message, self.stub, handle=self.recall)
                message = min(message, masked, key=history.counter)
            elif role_of(message) == "assistant" and history.counter(message) > longest // 4:
                message = shorten_reply(message, longest)
            stubbed.extend([message])
        return stubbed


def _view(cutter: Cutter, stubbed: History, start: int, whole: int) -> View:
    masked = stubbed[start:whole]
    for index in cutter.pins:
        if start <= index < whole:
            masked[index - start] = cutter.pinned(index)
    return [cutter.pinned(i) for i in cutter.pins if i < start] + masked + cutter.history[whole:]
