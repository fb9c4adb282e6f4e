"""The file of LangGraph's `SqliteSaver`. It is not changed, and nothing in it runs."""

import shutil
import sqlite3
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from ctxsweep.logs.cursor import Cursor, Record
from ctxsweep.logs.draft import Draft
from ctxsweep.logs.formats.checkpoints import Checkpoints, ThreadKey

_THREAD = "thread_id = ? AND checkpoint_ns = ?"
_JOURNAL_MODE = slice(18, 20)
_ROLLBACK, _WRITE_AHEAD = b"\x01\x01", b"\x02\x02"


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
            return _SqliteCheckpoints(connection, cursor).drafts()
    except sqlite3.Error as error:
        raise cursor.error(f"the SQLite file cannot be read: {error}") from None


def _address(path: Path, stack: ExitStack) -> str:
    """A read-only URI for the file, which leaves no new `-wal` or `-shm` file beside it."""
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
    """A table's columns. Empty for a view or generated columns, which would run the file's SQL."""
    query = "SELECT type, rootpage > 0 FROM sqlite_master WHERE name = ? COLLATE NOCASE"
    if connection.execute(query, [table]).fetchall() != [("table", 1)]:
        return set()
    rows = connection.execute("SELECT name, hidden FROM pragma_table_xinfo(?)", [table]).fetchall()
    return set() if any(hidden for _, hidden in rows) else {name for name, _ in rows}


class _SqliteCheckpoints(Checkpoints):
    """The checkpoints in a `SqliteSaver`'s tables."""

    def __init__(self, connection: sqlite3.Connection, cursor: Cursor) -> None:
        super().__init__(cursor)
        self.connection = connection

    def threads(self) -> list[ThreadKey]:
        if not {"thread_id", "checkpoint_ns", "checkpoint"} <= _columns(
            self.connection, "checkpoints"
        ):
            raise self.cursor.error("this SQLite file has no table of LangGraph checkpoints")
        query = "SELECT DISTINCT thread_id, checkpoint_ns FROM checkpoints"
        return self.connection.execute(query).fetchall()

    def parents(self, thread: ThreadKey) -> dict[str, str | None]:
        query = f"SELECT checkpoint_id, parent_checkpoint_id FROM checkpoints WHERE {_THREAD}"
        return dict(self.connection.execute(query, thread))

    def checkpoint(self, thread: ThreadKey, checkpoint_id: str, channel: str | None) -> Record:
        query = f"SELECT type, checkpoint FROM checkpoints WHERE {_THREAD} AND checkpoint_id = ?"
        row = self.connection.execute(query, [*thread, checkpoint_id]).fetchone()
        return self.cursor.record(self.decode(*row), "a checkpoint")

    def writes(self, thread: ThreadKey, checkpoint_id: str, channel: str) -> list[Any]:
        known = _columns(self.connection, "writes")
        order = ", ".join(name for name in ("task_path", "task_id", "idx") if name in known)
        if not order:
            return []
        where = f"{_THREAD} AND checkpoint_id = ? AND channel = ?"
        query = f"SELECT type, value FROM writes WHERE {where} ORDER BY {order}"
        rows = self.connection.execute(query, [*thread, checkpoint_id, channel])
        return [self.decode(*row) for row in rows]
