"""A conversation so far, indexed as it grows so that a turn costs the same at any length."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import overload

from langchain_core.messages import BaseMessage

from ctxsweep.runtime.history.messages import has_thinking, is_pinned, role_of, text_of
from ctxsweep.runtime.history.tokens import TokenCounter


class History(Sequence[BaseMessage]):
    """A read-only sequence of messages, each with an id of its own.

    A *block* is what a cut must not split: an exchange, or any other single message.
    """

    def __init__(
        self, messages: Iterable[BaseMessage] = (), counter: TokenCounter | None = None
    ) -> None:
        self.counter = counter or TokenCounter()
        self.block_starts: list[int] = []
        self.human_indices: list[int] = []
        self.system_count = 0
        """How many system messages the history opens with."""
        self.thinks = False
        """Whether any message has a thinking block."""
        self._pinned: dict[int | str, int] = {}
        self._messages: list[BaseMessage] = []
        self._tokens_before = [0]
        self._indices: dict[str | None, int] = {}
        self._round_opener: int | None = None
        self.always_thinks = True
        """Whether every AI message of the latest round has a thinking block."""
        self.extend(messages)

    def extend(self, messages: Iterable[BaseMessage]) -> None:
        """For the adapters. A strategy never changes its history."""
        for message in messages:
            index, role = len(self._messages), role_of(message)
            self._messages.append(message)
            self._tokens_before.append(self._tokens_before[-1] + self.counter(message))
            self._indices[message.id] = index
            if role != "tool" or index == 0:
                self.block_starts.append(index)
            if role == "user":
                self.human_indices.append(index)
                self._round_opener, self.always_thinks = None, True
            elif role == "assistant":
                if self._round_opener is None:
                    self._round_opener = index
                thinks = has_thinking(message)
                self.always_thinks &= thinks
                self.thinks |= thinks
            elif role == "system" and index == self.system_count:
                self.system_count += 1
            elif role == "system":
                # A reminder that is repeated would fill the view in the end.
                self._pinned[text_of(message) or index] = index
            if is_pinned(message):
                self._pinned[index] = index

    @overload
    def __getitem__(self, index: int) -> BaseMessage: ...
    @overload
    def __getitem__(self, index: slice) -> list[BaseMessage]: ...
    def __getitem__(self, index: int | slice) -> BaseMessage | list[BaseMessage]:
        return self._messages[index]

    def __len__(self) -> int:
        return len(self._messages)

    def __iter__(self) -> Iterator[BaseMessage]:
        return iter(self._messages)

    def tokens(self, start: int = 0, stop: int | None = None) -> int:
        """The tokens of `history[start:stop]`, in constant time."""
        return self._tokens_before[-1 if stop is None else stop] - self._tokens_before[start]

    def index_of(self, message_id: str | None) -> int | None:
        return None if message_id is None else self._indices.get(message_id)

    def block_at(self, index: int) -> range:
        """The indices of the block that holds the message at `index`."""
        after = bisect_right(self.block_starts, index)
        stop = self.block_starts[after] if after < len(self.block_starts) else len(self)
        return range(self.block_starts[after - 1], stop)

    @property
    def pinned_blocks(self) -> set[range]:
        """Those that hold a message which the app has pinned, or a later system message."""
        return set(map(self.block_at, self._pinned.values()))

    @property
    def task_index(self) -> int | None:
        return self.human_indices[0] if self.human_indices else None

    @property
    def request_index(self) -> int | None:
        return self.human_indices[-1] if self.human_indices else None

    @property
    def thinking_index(self) -> int | None:
        """The AI message whose thinking opened the tool loop that is still running, if any."""
        opener = self._round_opener
        if opener is None or role_of(self[-1]) != "tool" or not has_thinking(self[opener]):
            return None
        return opener

    def lent(self) -> list[BaseMessage]:
        """The history's own list, which grows with it. Never change it."""
        return self._messages

    def is_all_of(self, messages: list[BaseMessage]) -> bool:
        """Whether they are this whole history. It makes no copy."""
        return messages is self._messages or messages == self._messages

    def followed_by(self, messages: list[BaseMessage]) -> "History":
        """This history, grown into `messages`; a new one if they do not start with it."""
        if messages[: len(self)] != self._messages:
            return History(messages, self.counter)
        self.extend(messages[len(self) :])
        return self
