"""The history as a strategy sees it once the results of `drop_tools` have been cleared."""

from collections.abc import Callable, Collection
from itertools import accumulate

from langchain_core.messages import BaseMessage

from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.history.messages import calls_of, is_pinned, role_of
from ctxsweep.runtime.strategies.essentials import call_answered_by


class ClearedHistory(History):
    """A copy of a history, in which some tools' results before `until` are stubs."""

    def __init__(
        self, original: History, tools: Collection[str], stub: Callable[[int], BaseMessage]
    ) -> None:
        super().__init__(counter=original.counter)
        self.until = 0
        self._original, self._tools, self._stub = original, tools, stub

    def follow(self, until: int) -> None:
        """Take in the original's new messages, and clear up to `until`, which never moves back."""
        self.extend(self._original[len(self) :])
        if until == self.until:
            return
        for index in range(self.until, until):
            call = call_answered_by(self, index)
            if call and call["name"] in self._tools and not is_pinned(self[index]):
                self._messages[index] = self._stub(index)
        sizes = map(self.counter, self._messages[self.until :])
        self._tokens_before[self.until :] = accumulate(sizes, initial=self.tokens(0, self.until))
        self.until = until


def first_unseen(history: History) -> int:
    """The start of the first block whose results the model has not seen yet."""
    for start in reversed(history.block_starts):
        if role_of(history[start]) == "assistant":
            return start if calls_of(history[start]) else min(start + 1, history.block_starts[-1])
    return 0
