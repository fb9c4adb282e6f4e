"""What a provider that caches only at breakpoints would hold, had each prompt's end been one."""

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
    idle_seconds: float | None = None
    """Since it was last used, where that was before the previous call and the log has times."""


class CacheEntries:
    """A prompt is known by a running hash of its references, so each takes the room of a number."""

    def __init__(self) -> None:
        self._hashes = [0]
        """Of each prefix of the latest prompt."""
        self._last_used: dict[int, tuple[int, float | None]] = {}
        self._blocks: dict[int, int] = {}
        self._calls = 0

    def send(
        self, view: Sequence[BaseMessage], references: list[int], shared: int, time: float | None
    ) -> CacheEntry:
        """The view opens with `shared` messages of the previous one."""
        hashes, blocks = self._hashes, self._blocks
        hashes[shared:] = accumulate(references[shared:], _chained, initial=hashes[shared])
        size = next((n for n in range(len(view), 0, -1) if hashes[n] in self._last_used), 0)
        entry = CacheEntry()
        self._calls += 1
        if size:
            for reference, message in zip(references[size:], view[size:], strict=True):
                if reference not in blocks:
                    blocks[reference] = _blocks_of(message)
            call, then = self._last_used[hashes[size]]
            is_older = call < self._calls - 1
            idle = max(time - then, 0) if is_older and time and then else None
            entry = CacheEntry(size, sum(map(blocks.__getitem__, references[size:])), idle)
        self._last_used[hashes[size]] = self._last_used[hashes[-1]] = (self._calls, time)
        return entry

    def __copy__(self) -> "CacheEntries":
        other = CacheEntries()
        vars(other).update({name: copy(value) for name, value in vars(self).items()})
        return other


def _chained(before: int, reference: int) -> int:
    return hash((before, 2 * reference))  # Doubled, since -1 and -2 have the same hash.


def _blocks_of(message: BaseMessage) -> int:
    """Its content blocks in Anthropic's request, where a result is one whatever it holds."""
    content, calls = message.content, calls_of(message)
    if role_of(message) == "tool":
        return 1
    if isinstance(content, str):
        return bool(content) + len(calls)
    return len(calls) + sum(isinstance(b, str) or b.get("type") not in CALL_BLOCKS for b in content)
