"""A conversation so far, indexed as it grows so that a turn costs the same at any length."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, overload

from langchain_core.messages import BaseMessage

from ctxsweep.runtime.history.messages import has_thinking, is_pinned, role_of, text_of
from ctxsweep.runtime.history.server_blocks import (
    compaction_in,
    server_call_id,
    unpaired_server_tools,
)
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
        self.compaction_index: int | None = None
        """The newest message with a provider's compaction of the history before it."""
        self.server_calls: dict[str, Any] = {}
        """By id, the calls to server tools that are not answered in the reply that makes them."""
        self.late_server_results: set[str] = set()
        """The ids of the server calls that a later reply answers."""
        self._running_server_calls: dict[str, int] = {}
        self._pinned: dict[int | str, int] = {}
        self._messages: list[BaseMessage] = []
        self._tokens_before = [0]
        self._indices: dict[str | None, int] = {}
        self._round_opener: int | None = None
        self.always_thinks = True
        """Whether every AI message of the latest round has a thinking block."""
        self.extend(messages)

    def extend(self, messages: Iterable[BaseMessage]) -> None:
        """Add messages at the end. A strategy never does this to its own history."""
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
                self._running_server_calls.clear()
            elif role == "assistant":
                if self._round_opener is None:
                    self._round_opener = index
                thinks = has_thinking(message)
                self.always_thinks &= thinks
                self.thinks |= thinks
                if not isinstance(message.content, str):
                    self._index_server_blocks(message, index)
            elif role == "system" and index == self.system_count:
                self.system_count += 1
            elif role == "system":
                # A reminder that is repeated would fill the view in the end.
                self._pinned[text_of(message) or index] = index
            if is_pinned(message):
                self._pinned[index] = index

    def _index_server_blocks(self, reply: BaseMessage, index: int) -> None:
        if compaction_in(reply):
            self.compaction_index = index
        calls, results = unpaired_server_tools(reply)
        for block in reply.content:
            if (call_id := server_call_id(block)) in calls:
                self.server_calls[call_id] = block
                self._running_server_calls[call_id] = index
        self.late_server_results |= results
        for call_id in results:
            self._running_server_calls.pop(call_id, None)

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
        """The blocks that no view may lose.

        They hold a message that the app has pinned, a later system message, the newest
        compaction, or a call to a server tool that is still running.
        """
        indices = [*self._pinned.values(), *self._running_server_calls.values()]
        if self.compaction_index is not None:
            indices.append(self.compaction_index)
        return set(map(self.block_at, indices))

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
        """Whether `messages` is this whole history."""
        return messages is self._messages or messages == self._messages

    def followed_by(self, messages: list[BaseMessage]) -> "History":
        """This history, grown into `messages`; a new one if they do not start with it."""
        if messages[: len(self)] != self._messages:
            return History(messages, self.counter)
        self.extend(messages[len(self) :])
        return self
