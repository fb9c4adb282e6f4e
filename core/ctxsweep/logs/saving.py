"""Writes a log from what a LangGraph program has in hand, for users with no tracing tool."""

import gzip
import json
import os
from asyncio import InvalidStateError
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from langchain_core.messages import BaseMessage, convert_to_messages
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from ctxsweep.logs.content import as_json
from ctxsweep.logs.cursor import Cursor, Record
from ctxsweep.logs.files import write_whole
from ctxsweep.logs.formats import langchain
from ctxsweep.logs.formats.checkpoints import Checkpoints, ThreadKey
from ctxsweep.logs.formats.thread_history import State, Step
from ctxsweep.pricing.fields import dig
from ctxsweep.runtime.errors import InputError


def save_logs(source: Any, path: str | os.PathLike[str]) -> Path:
    """Write a log that `ctxsweep replay` reads, and return its path. `.gz` packs it.

    `source` is a list of messages, a graph's state or `StateSnapshot`, or a checkpointer or a graph
    that has one. All of a checkpointer's threads are written, with the messages that they deleted.
    """
    saver = getattr(source, "checkpointer", source)
    if isinstance(saver, BaseCheckpointSaver):
        records = list(_LiveCheckpoints(saver).records())
    else:
        records = [{"messages": _messages_of(source)}]
    if not records:
        raise InputError("save_logs: this checkpointer holds no thread with messages")
    data = "".join(json.dumps(record, default=as_json) + "\n" for record in records).encode()
    target = Path(path).expanduser()
    write_whole(target, gzip.compress(data, mtime=0) if target.suffix.lower() == ".gz" else data)
    return target


def _messages_of(source: Any) -> list[Any]:
    state = source.values if hasattr(source, "next") else getattr(source, "value", source)
    messages = (
        state.get("messages") if isinstance(state, Mapping) else getattr(state, "messages", state)
    )
    if isinstance(messages, str | bytes) or not isinstance(messages, Sequence) or not messages:
        raise InputError(
            "save_logs takes a list of messages, a state with `messages`, or a checkpointer. "
            f"This {type(source).__name__} holds no messages"
        )
    return [_plain(message) for message in messages]


def _plain(message: Any) -> Any:
    if isinstance(message, Mapping):
        return dict(message)
    if isinstance(message, BaseMessage) or hasattr(message, "model_dump"):
        return message.model_dump()
    try:
        return convert_to_messages([message])[0].model_dump()
    except (NotImplementedError, ValueError):
        raise InputError(f"save_logs: a {type(message).__name__} is no message") from None


class _LiveCheckpoints(Checkpoints):
    """The checkpoints of a running checkpointer, read through its own methods."""

    def __init__(self, saver: BaseCheckpointSaver[Any]) -> None:
        super().__init__(Cursor("save_logs", ""))
        self.saver = saver
        self.serialiser = JsonPlusSerializer()
        self.chains: dict[ThreadKey, dict[str, str | None]] = defaultdict(dict)
        try:
            for saved in saver.list(None):
                own, parent = saved.config["configurable"], saved.parent_config
                parents = self.chains[own["thread_id"], own.get("checkpoint_ns", "")]
                parents[own["checkpoint_id"]] = dig(parent, "configurable", "checkpoint_id")
        except (NotImplementedError, InvalidStateError) as error:
            raise InputError(
                "save_logs needs the checkpointer's `list`. For an async checkpointer, call "
                "`await asyncio.to_thread(save_logs, saver, path)` while it is open"
            ) from error

    def threads(self) -> list[ThreadKey]:
        return list(self.chains)

    def parents(self, thread: ThreadKey) -> dict[str, str | None]:
        return dict(self.chains[thread])

    def checkpoint(self, thread: ThreadKey, checkpoint_id: str, channel: str | None) -> Record:
        checkpoint = self._saved(thread, checkpoint_id).checkpoint
        values = checkpoint["channel_values"]
        wanted = channel or ("messages" if "messages" in values else None)
        plain = {name: self._plain(v) for name, v in values.items() if wanted in (None, name)}
        return {**checkpoint, "channel_values": plain}

    def writes(self, thread: ThreadKey, checkpoint_id: str, channel: str) -> list[Any]:
        pending = self._saved(thread, checkpoint_id).pending_writes or []
        return [self._plain(write[2]) for write in pending if write[1] == channel]

    def _saved(self, thread: ThreadKey, checkpoint_id: str) -> CheckpointTuple:
        keys = {"thread_id": thread[0], "checkpoint_ns": thread[1], "checkpoint_id": checkpoint_id}
        if (saved := self.saver.get_tuple({"configurable": keys})) is None:
            raise self.cursor.error(f"the thread {thread[0]} was deleted while it was read")
        return saved

    def _plain(self, value: Any) -> Any:
        try:
            return self.decode(*self.serialiser.dumps_typed(value))
        except TypeError:  # No list of messages, whatever it is.
            return None

    def records(self) -> Iterator[Record]:
        """The states to write: each thread's last, and those just before a deletion."""
        for thread in sorted(self.threads(), key=str):
            times: dict[str, Any] = {}
            last: State = {}
            time = None
            for step in chain(self.steps(thread), [Step({})]):
                state, now = step.messages, step.time
                if not last.keys() <= state.keys():
                    messages = [_dated(message, times[key]) for key, message in last.items()]
                    yield {
                        "thread_id": str(thread[0]),
                        "created_at": time,
                        "values": {"messages": messages},
                    }
                new = state.keys() - times.keys()
                times |= dict.fromkeys(new, now if len(new) == 1 else None)
                last, time = state, now


def _dated(message: Record, time: Any) -> Record:
    if not time or langchain.message_kind(message) != "ai":
        return message
    return {
        **message,
        "response_metadata": {"created_at": time, **message.get("response_metadata", {})},
    }
