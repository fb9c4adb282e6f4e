"""Removing Claude's stale thinking from a view.

A thinking block is signed with all that came before it, so a cut makes it stale.
"""

from dataclasses import dataclass

from langchain_core.messages import BaseMessage

from ctxsweep.runtime.history.growth import Digests
from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.history.messages import (
    REASONING_DETAILS,
    has_thinking,
    is_thinking,
    role_of,
    without_thinking,
)
from ctxsweep.runtime.strategies.base import View


@dataclass(frozen=True)
class LastView:
    """A record of the last view, kept in the state so that what was stripped stays stripped."""

    length: int = 0
    digest: str = ""
    stale: int = 0
    """How many of its first messages went without their thinking."""


class ThinkingStripper:
    """Follows the views of one conversation, and strips the thinking that has gone stale."""

    def __init__(self) -> None:
        self._digests = Digests()
        self._stripped: dict[int, tuple[BaseMessage, BaseMessage]] = {}

    def follow(self, view: View, last: LastView, preamble: str) -> tuple[LastView, bool]:
        """The record of this view, and whether it only adds to the last one.

        `preamble` stands for what a request holds before its messages.
        """
        self._digests.follow(view)
        grew = last.digest == f"{preamble}{self._digests.of_first(last.length)}"
        # Only the first new message was an answer to the last view. Others saw something else.
        is_fresh = grew and not any(map(has_thinking, view[last.length + 1 :]))
        digest = f"{preamble}{self._digests.of_first(len(view))}"
        return LastView(len(view), digest, last.stale if is_fresh else len(view)), grew

    def stripped(self, view: View, stale: int) -> View:
        known, self._stripped = self._stripped, {}
        for message in view[:stale]:
            pair = known.get(id(message)) or (message, without_thinking(message))
            self._stripped[id(message)] = pair
        return [*(self._stripped[id(message)][1] for message in view[:stale]), *view[stale:]]


def with_opening_thought(view: View, history: History) -> View:
    """The view with the thinking that opens the running tool loop, which manual thinking needs."""
    roles = list(map(role_of, view))
    loop = max((i for i, role in enumerate(roles) if role == "user"), default=0)
    if "assistant" not in roles[loop:]:
        return view
    at = roles.index("assistant", loop)
    opener, index = view[at], history.index_of(view[at].id)
    if index is None or has_thinking(opener) or not has_thinking(history[index]):
        return view
    original = history[index]
    if isinstance(opener.content, str) or REASONING_DETAILS in original.additional_kwargs:
        return [*view[:at], original, *view[at + 1 :]]
    content = [*filter(is_thinking, original.content), *opener.content]
    return [*view[:at], opener.model_copy(update={"content": content}), *view[at + 1 :]]
