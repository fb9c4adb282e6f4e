"""The entries in a provider's cache, if the end of every prompt were a cache breakpoint."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from itertools import accumulate

from langchain_core.messages import BaseMessage

from ctxsweep.runtime.history.messages import CALL_BLOCKS, calls_of, role_of


@dataclass(frozen=True)
class CacheEntry:
    """The longest earlier prompt that a prompt starts with."""

    messages: int = 0
    blocks_back: int = 0
    """How many of Claude's look-back positions follow it."""
    messages_back: int = 0
    """How many user messages and groups of tool results follow it, as OpenAI looks back."""
    idle_seconds: float | None = None
    """Since it was last used, where that was before the previous call and the log has times."""


class CacheEntries:
    """The prompts sent so far. Each is kept as one number: a hash of its messages' references."""

    def __init__(self) -> None:
        self._hashes = [0]
        """Of each prefix of the latest prompt."""
        self._last_used: dict[int, tuple[int, float | None]] = {}
        self._calls = 0

    def send(
        self, view: Sequence[BaseMessage], references: list[int], shared: int, time: float | None
    ) -> CacheEntry:
        """Find the view's entry, and add the view. It starts with `shared` messages of the last."""
        hashes = self._hashes
        hashes[shared:] = accumulate(references[shared:], _chained, initial=hashes[shared])
        size = next((n for n in range(len(view), 0, -1) if hashes[n] in self._last_used), 0)
        entry = CacheEntry()
        self._calls += 1
        if size:
            call, then = self._last_used[hashes[size]]
            is_older = call < self._calls - 1
            idle = max(time - then, 0) if is_older and time and then else None
            entry = CacheEntry(size, *_distances(view[size:]), idle)
        self._last_used[hashes[size]] = self._last_used[hashes[-1]] = (self._calls, time)
        return entry

    def __copy__(self) -> "CacheEntries":
        other = CacheEntries()
        vars(other).update({name: copy(value) for name, value in vars(self).items()})
        return other


def _chained(before: int, reference: int) -> int:
    return hash((before, 2 * reference))  # Doubled, since -1 and -2 have the same hash.


def _distances(messages: Sequence[BaseMessage]) -> tuple[int, int]:
    """How far the messages push an entry back: in Claude's positions, and in OpenAI's.

    For both, the results of parallel tool calls are one position.
    """
    blocks = ends = 0
    previous = None
    for message in messages:
        role = role_of(message)
        if role != "tool":
            blocks += _blocks_of(message)
            ends += role == "user"
        elif previous != "tool":
            blocks, ends = blocks + 1, ends + 1
        previous = role
    return blocks, ends


def _blocks_of(message: BaseMessage) -> int:
    """Its content blocks in Anthropic's request, with all its tool calls counted as one."""
    content, calls = message.content, 1 if calls_of(message) else 0
    if isinstance(content, str):
        return calls + 1 if content else calls
    return calls + sum(isinstance(b, str) or b.get("type") not in CALL_BLOCKS for b in content)
