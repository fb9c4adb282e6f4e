"""The steps that strategies share: pin, cut at a block, and shorten what is left.

A marked cut stays where it is between turns, so that the provider's cached prefix holds.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from copy import copy

from langchain_core.messages import BaseMessage

from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.strategies.recall import stub
from ctxsweep.runtime.strategies.shortening import shorten_to_fit, shortest

_NEIGHBOURS = 8
_WORKING_SHARE, _MOST_WORKING_ROOM = 0.25, 8000


def pinned_for_good(history: History, *, task: bool = True, system: bool = True) -> list[int]:
    """The pins that do not end with the round."""
    indices = set(range(history.system_count if system else 0))
    return sorted(indices.union(history.human_indices[: int(task)], *history.pinned_blocks))


def pinned(history: History, *, task: bool = True, system: bool = True) -> list[int]:
    """The indices that stay whatever is cut, in order."""
    indices = set(pinned_for_good(history, task=task, system=system))
    if task:
        indices.update(history.human_indices[-1:])
    # With manual thinking, Claude refuses a tool loop that does not open with a thinking block.
    if history.thinking_index is not None and not history.always_thinks:
        indices.update(history.block_at(history.thinking_index))
    return sorted(indices)


def size_from(history: History, pins: Sequence[int], start: int) -> int:
    """The tokens of the pins and of everything from `start` on."""
    return history.tokens(start) + sum(history.tokens(i, i + 1) for i in pins if i < start)


def working_room(cap: int) -> int:
    """The tokens that the newest exchanges get for their text, however large the pins are."""
    return min(int(cap * _WORKING_SHARE), _MOST_WORKING_ROOM)


class Stubs:
    """The stand-ins for one history's results. Each is made once, so that it is counted once."""

    def __init__(self, history: History, *, handles: bool = False) -> None:
        self._history, self._handles = history, handles
        self._made: dict[int, BaseMessage] = {}

    def __call__(self, index: int) -> BaseMessage:
        """A stub, or the result itself if that is no longer."""
        if index not in self._made:
            result = self._history[index]
            short = stub(result, "[cut]", handle=self._handles)
            self._made[index] = min(result, short, key=self._history.counter)
        return self._made[index]


class Cutter:
    """Where one turn's history can be cut. A cut is the index from which messages stay."""

    def __init__(
        self, history: History, pins: list[int], cap: int = 0, stub_of: Stubs | None = None
    ) -> None:
        self.history, self.pins = history, pins
        self.stubs: dict[int, BaseMessage] = {}
        """The pins that stay only because their call does, and what stands in for them."""
        self._stub_of = stub_of or Stubs(history)
        self._pinned_tokens = self.size(len(history))
        self.budget = self._with_working_room(cap) if cap and history else cap
        """The size to fit this turn's view to: the cap, unless that would blind the agent."""
        self.room = max(self.budget - self._pinned_tokens, 0)
        """What the budget leaves beside the pins."""

    def _with_working_room(self, cap: int) -> int:
        newest = self.history.block_starts[-1]
        if self.size(newest) <= cap:
            return cap
        least = sum(self.history.counter.measure(shortest(m)) for m in self.view(newest))
        return max(cap, least + working_room(cap))

    def holding(self, indices: Iterable[int]) -> "Cutter":
        """A cutter that pins these messages too, with their calls, and stubs for other results."""
        if not (added := set(indices)):
            return self
        blocks = set(map(self.history.block_at, added))
        whole = added.union(set(self.pins) - self.stubs.keys(), (block.start for block in blocks))
        cutter = copy(self)
        cutter.pins = sorted(whole.union(self.stubs, *blocks))
        cutter.stubs = {i: self._stub_of(i) for i in cutter.pins if i not in whole}
        cutter._pinned_tokens = cutter.size(len(self.history))
        cutter.room = max(self.budget - cutter._pinned_tokens, 0)
        return cutter

    def select(self, candidates: Iterable[int], tokens: float) -> tuple[list[int], int]:
        """Those of the candidates, best first, that can be held within `tokens`; and their size."""
        counter, used = self.history.counter, 0
        sizes = {i: counter(self.pinned(i)) for i in self.pins}
        chosen = []
        for index in candidates:
            block = self.history.block_at(index)
            added = {i: counter(self._stub_of(i)) for i in block[1:] if i not in sizes}
            added |= {i: counter(self.history[i]) for i in (block.start, index)}
            extra = sum(size - sizes.get(i, 0) for i, size in added.items())
            if used + extra <= tokens:
                used += extra
                sizes |= added
                chosen.append(index)
        return chosen, used

    def pinned(self, index: int) -> BaseMessage:
        """A pin, as it stays once the cut has passed it."""
        return self.stubs[index] if index in self.stubs else self.history[index]

    def size(self, start: int, notes: Sequence[BaseMessage] = ()) -> int:
        pins = [self.pinned(i) for i in self.pins if i < start]
        return self.history.tokens(start) + self.history.counter.total([*pins, *notes])

    def recent(self, start: int) -> int:
        """The tokens that a cut keeps beside the pins."""
        return self.size(start) - self._pinned_tokens

    def cut(self, tokens: float, start: int = 0, size: Callable[[int], int] | None = None) -> int:
        """The first cut from `start` on that keeps at most `tokens`; else at the newest block."""
        starts, size = self.history.block_starts or [0], size or self.recent
        first = bisect_left(starts, True, key=lambda candidate: size(candidate) <= tokens)
        return max(start, starts[min(first, len(starts) - 1)])

    def view(self, start: int, notes: Sequence[BaseMessage] = ()) -> list[BaseMessage]:
        """The pins before `start` and the rest, with `notes` after the system prompt and task.

        The notes come before a pinned request, so that the cached prefix outlives a new request.
        """
        history, task = self.history, self.history.task_index
        opening = max(history.system_count, 0 if task is None else task + 1)
        head = [self.pinned(i) for i in self.pins if i < min(start, opening)]
        middle = [self.pinned(i) for i in self.pins if opening <= i < start]
        return [*head, *notes, *middle, *history[start:]]

    def fit(self, view: list[BaseMessage], reserve: int = 0) -> list[BaseMessage]:
        return shorten_to_fit(view, self.budget - reserve, self.history.counter)


def ids_of(history: History, indices: Iterable[int]) -> list[str | None]:
    return [history[index].id for index in sorted(indices)]


def indices_of(history: History, ids: Iterable[str | None]) -> list[int]:
    """The indices of those messages that the history still has."""
    return [index for index in map(history.index_of, ids) if index is not None]


def mark(history: History, start: int) -> dict[str, list[str | None]]:
    """Name a cut by the blocks on both sides, so that it outlives the deletion of a few."""
    starts = history.block_starts
    at = bisect_left(starts, start)
    return {
        "kept": [history[i].id for i in starts[at : at + _NEIGHBOURS]],
        "cut": [history[i].id for i in reversed(starts[max(at - _NEIGHBOURS, 0) : at])],
    }


def find(history: History, marked: dict[str, list[str | None]] | None) -> int:
    """Where the cut is now: 0 if there is none, or if the messages around it are all gone."""
    for side in ("kept", "cut") if marked else ():
        for message_id in (marked or {})[side]:
            if (index := history.index_of(message_id)) is not None:
                block = history.block_at(index)
                return block.start if side == "kept" else min(block.stop, history.block_starts[-1])
    return 0
