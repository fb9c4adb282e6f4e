"""Tells whether a list of messages has only grown, so that work on its start is not repeated."""

import hashlib
import json

from langchain_core.messages import BaseMessage

from ctxsweep.runtime.history.messages import REASONING, calls_of, role_of, same

_encode = json.JSONEncoder(default=str, skipkeys=True).encode


class Growth:
    """Follows a list of messages from call to call, and tells how much of it is unchanged."""

    def __init__(self) -> None:
        self.lineage = object()
        """The same object for as long as the lists only grow."""
        self._seen: list[BaseMessage] = []
        self._vouched: object = None

    def unchanged(self, messages: list[BaseMessage], lineage: object = None) -> int:
        """The length of the list last given, if this one starts with it; else 0.

        A caller that knows it has only grown passes the same `lineage` again, to skip the check.
        """
        is_vouched, self._vouched = lineage is not None and lineage is self._vouched, lineage
        if not (count := self._shared(messages, is_vouched)):
            self.lineage = object()
        return count

    def _shared(self, messages: list[BaseMessage], is_vouched: bool) -> int:
        seen, count = self._seen, len(self._seen)
        if 0 < count <= len(messages) and seen[-1] is messages[count - 1]:
            seen += messages[count:]
            # Lists compare by identity first, which takes a nanosecond a message.
            if is_vouched or seen == messages:
                return count
            count = 0
        self._seen = list(messages)
        # A checkpointer gives equal copies.
        return count if count <= len(messages) and all(map(same, seen, messages)) else 0


class Digests:
    """Hashes of each prefix of a list of messages, which are the same in every process."""

    def __init__(self) -> None:
        self._growth = Growth()
        self._messages: list[BaseMessage] = []
        self._digests, self._is_checked = [""], True

    def follow(self, messages: list[BaseMessage]) -> None:
        self._messages, self._is_checked = messages, False

    def of_first(self, count: int) -> str | None:
        if count > len(self._messages):
            return None
        if not self._is_checked:
            del self._digests[self._growth.unchanged(self._messages) + 1 :]
            self._is_checked = True
        for message in self._messages[len(self._digests) - 1 : count]:
            chained = f"{self._digests[-1]} {_hashed_text(message)}".encode(errors="surrogatepass")
            self._digests.append(hashlib.sha256(chained).hexdigest()[:24])
        return self._digests[count]


def _hashed_text(message: BaseMessage) -> str:
    """The message as text to hash. Plain text skips JSON, which is slow."""
    content, calls = message.content, calls_of(message)
    text, blocks = (content, None) if isinstance(content, str) else ("", content)
    reasoning, rest = message.additional_kwargs.get(REASONING), ""
    if blocks or calls or reasoning:
        rest = _encode([blocks, [(c["id"], c["name"], c["args"]) for c in calls], reasoning])
    return f"{role_of(message)} {message.__dict__.get('tool_call_id')!r} {rest}\n{text}"
