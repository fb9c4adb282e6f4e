"""The messages of a very long thread that no candidate comes from, and that are not read again.

They are listed in the state, and the index is built anew whenever the list changes. So a process
that has just started reads little, and writes the same note as one that has seen every turn.
"""

from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.history.messages import role_of
from ctxsweep.runtime.strategies.base import State
from ctxsweep.runtime.strategies.builtin.ledger.index import Candidates

_LONG_THREAD = 200_000
"""Tokens. A shorter one is read whole."""
_LEAST_GROWTH, _LEAST_SHARE = 50_000, 0.25
"""A new list waits for so many tokens, and for this share of what the index has read."""


def listing_in(state: State, history: History) -> State:
    """The state's list, unless messages have been added or removed among those that it covers."""
    listing: State = state.get("spent", {})
    if listing and history.index_of(listing["last"]) == history.system_count + listing["count"] - 1:
        return listing
    return {}


def spent_in(listing: State, history: History) -> set[int]:
    bits = reversed(f"{int(listing.get('bits', '0'), 16):b}")
    return {index for index, bit in enumerate(bits, history.system_count) if bit == "1"}


def renewed(listing: State, index: Candidates, history: History, start: int) -> State:
    """The list for the next cut: a bit for each message from the system prompt up to `start`."""
    first = history.system_count
    growth = history.tokens(first + listing.get("count", 0), start)
    is_due = growth >= max(_LEAST_GROWTH, index.tokens_read * _LEAST_SHARE)
    if history.tokens() <= _LONG_THREAD or not is_due:
        return listing
    needed = index.drawn_on(history)
    # The user's messages are always read, since any of them may withdraw something.
    bits = [
        "1" if i not in needed and role_of(message) in ("assistant", "tool") else "0"
        for i, message in enumerate(history[first:start], first)
    ]
    packed = int("".join(reversed(bits)), 2)
    return {"bits": f"{packed:x}", "count": len(bits), "last": history[start - 1].id}
