"""The file of LangGraph's `SqliteSaver`. It is not changed, and nothing in it runs."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import ormsgpack

from ctxsweep.errors import brief
from ctxsweep.json_text import MAX_DEPTH, TOO_DEEP
from ctxsweep.traces.content import dig
from ctxsweep.traces.cursor import Cursor, Record
from ctxsweep.traces.draft import Draft
from ctxsweep.traces.formats import conversation, langchain
from ctxsweep.traces.formats.thread_history import State, segments_of, updated

_THREAD = "thread_id = ? AND checkpoint_ns = ?"
_Thread = tuple[str, str]
_JOURNAL_MODE = slice(18, 20)
_ROLLBACK, _WRITE_AHEAD = b"\x01\x01", b"\x02\x02"
# Extension types 0 to 5 hold (module, class, fields, ...). 7 holds a DeltaChannel's snapshot.
_OBJECTS, _SNAPSHOT = range(6), 7


def read(source: Path | bytes, cursor: Cursor) -> list[Draft]:
    try:
        with ExitStack() as stack:
            address = _address(source.resolve(), stack) if isinstance(source, Path) else ":memory:"
            connection = stack.enter_context(closing(sqlite3.connect(address, uri=True)))
            if isinstance(source, bytes):
                connection.deserialize(_image(source, cursor))
            connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, cursor.limit)
            # One snapshot for all the queries, while an agent goes on writing.
            for statement in ("PRAGMA trusted_schema = OFF", "PRAGMA query_only = ON", "BEGIN"):
                connection.execute(statement)
            return _read_threads(connection, cursor)
    except sqlite3.Error as error:
        raise cursor.error(f"the SQLite file cannot be read: {error}") from None


def _address(path: Path, stack: ExitStack) -> str:
    """Even a read-only connection would leave `-wal` and `-shm` files where there were none."""
    log, index = Path(f"{path}-wal"), Path(f"{path}-shm")
    if log.exists() and not index.exists():
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        shutil.copyfile(log, Path(folder, log.name))
        path = shutil.copyfile(path, Path(folder, path.name))
    return f"{path.as_uri()}?mode=ro" + ("" if log.exists() else "&immutable=1")


def _image(data: bytes, cursor: Cursor) -> bytearray:
    image = bytearray(data)
    if image[_JOURNAL_MODE] == _WRITE_AHEAD:
        cursor.warn("if a `-wal` file lay beside this one, its latest turns are missing here")
        image[_JOURNAL_MODE] = _ROLLBACK
    return image


def _columns(connection: sqlite3.Connection, table: str) -> set[str]:
    """Empty for a view, a virtual table or generated columns, which would run the file's SQL."""
    query = "SELECT type, rootpage > 0 FROM sqlite_master WHERE name = ? COLLATE NOCASE"
    if connection.execute(query, [table]).fetchall() != [("table", 1)]:
        return set()
    rows = connection.execute("SELECT name, hidden FROM pragma_table_xinfo(?)", [table]).fetchall()
    return set() if any(hidden for _, hidden in rows) else {name for name, _ in rows}


def _read_threads(connection: sqlite3.Connection, cursor: Cursor) -> list[Draft]:
    if not {"thread_id", "checkpoint_ns", "checkpoint"} <= _columns(connection, "checkpoints"):
        raise cursor.error("this SQLite file has no table of LangGraph checkpoints")
    query = "SELECT DISTINCT thread_id, checkpoint_ns FROM checkpoints ORDER BY 1, 2"
    threads = connection.execute(query).fetchall()
    drafts: list[Draft] = []
    # A subgraph shares messages with its parent, which comes first.
    seen: dict[str, set[str]] = {}
    for thread in cursor.visit([(f"thread {brief(_label(t))}", t) for t in threads]):
        states = _Checkpoints(connection, thread, cursor).states()
        drafts += segments_of(states, _label(thread), seen.setdefault(thread[0], set()), cursor)
    return drafts


def _label(thread: _Thread) -> str:
    nodes = [part.partition(":")[0] for part in str(thread[1]).split("|") if part]
    return "-".join([str(thread[0]), *nodes])


class _Checkpoints:
    def __init__(self, connection: sqlite3.Connection, thread: _Thread, cursor: Cursor) -> None:
        self.connection, self.thread, self.cursor = connection, thread, cursor
        self.decode = _Values(cursor)

    def states(self) -> Iterator[tuple[State, Any]]:
        """The messages at each checkpoint that leads to the latest, and its time."""
        chain = self._chain()
        channel = _messages_channel(self._load(chain[-1]))
        if channel is None:
            self.cursor.warn("its state has no list of messages, so it was left out")
            return
        state: State = {}
        for parent, checkpoint_id in zip([None, *chain], chain, strict=False):
            checkpoint = self._load(checkpoint_id)
            stored = dig(checkpoint, "channel_values", channel)
            if stored is not None:
                state = updated({}, stored)
            elif parent is not None:
                for write in self._writes(parent, channel):
                    state = updated(state, write)
            yield state, checkpoint.get("ts")

    def _chain(self) -> list[str]:
        query = f"SELECT checkpoint_id, parent_checkpoint_id FROM checkpoints WHERE {_THREAD}"
        parents = dict(self.connection.execute(query, self.thread))
        chain, latest = [], max(parents)
        while latest in parents:
            chain.append(latest)
            latest = parents.pop(latest)
        if parents:
            text = "checkpoints that do not lead to the latest one were left out: {}"
            self.cursor.warn(text, len(parents))
        return chain[::-1]

    def _load(self, checkpoint_id: str) -> Record:
        query = f"SELECT type, checkpoint FROM checkpoints WHERE {_THREAD} AND checkpoint_id = ?"
        row = self.connection.execute(query, [*self.thread, checkpoint_id]).fetchone()
        return self.cursor.record(self.decode(*row), "a checkpoint")

    def _writes(self, checkpoint_id: str, channel: str) -> list[Any]:
        known = _columns(self.connection, "writes")
        order = ", ".join(name for name in ("task_path", "task_id", "idx") if name in known)
        if not order:
            return []
        where = f"{_THREAD} AND checkpoint_id = ? AND channel = ?"
        query = f"SELECT type, value FROM writes WHERE {where} ORDER BY {order}"
        rows = self.connection.execute(query, [*self.thread, checkpoint_id, channel])
        return [self.decode(*row) for row in rows]


def _messages_channel(checkpoint: Record) -> str | None:
    values = checkpoint.get("channel_values") or {}
    names = [str(name) for name in [*values, *(checkpoint.get("channel_versions") or {})]]
    if "messages" in names:
        return "messages"
    for name, value in values.items():
        if isinstance(value, list) and any(map(conversation.is_message, value)):
            return str(name)
    return next((name for name in names if name.endswith("messages") and ":" not in name), None)


class _Values:
    """Serialised values as plain data. No class that they name is imported or called."""

    def __init__(self, cursor: Cursor) -> None:
        self._cursor = cursor
        self._depth = 0
        # Every checkpoint repeats the messages of the one before.
        self._messages: dict[bytes, Record] = {}

    def __call__(self, kind: str, blob: bytes | str) -> Any:
        data = blob.encode() if isinstance(blob, str) else blob
        if kind == "null":
            return None
        if kind == "json":
            return self._cursor.parse(data)[0][1]
        if kind != "msgpack":
            raise self._cursor.error(
                f"a value is stored as `{brief(kind)}`. Only msgpack and JSON are read: "
                "a pickle could run code, and an encrypted value needs its key"
            )
        try:
            return self._unpack(data)
        except ValueError:
            raise self._cursor.error(f"the msgpack is damaged, or {TOO_DEEP}") from None

    def _unpack(self, data: bytes) -> Any:
        if self._depth >= MAX_DEPTH:
            raise ValueError
        self._depth += 1
        try:
            options = ormsgpack.OPT_NON_STR_KEYS
            return ormsgpack.unpackb(data, ext_hook=self._extension, option=options)
        finally:
            self._depth -= 1

    def _extension(self, code: int, data: bytes) -> Any:
        if code not in _OBJECTS:
            return self._unpack(data) if code == _SNAPSHOT else None
        if known := self._messages.get(data):
            return known
        fields = self._unpack(data)[2]
        if isinstance(fields, dict) and langchain.is_message(fields):
            self._messages[data] = fields
        return fields
