"""The database of LangGraph's `PostgresSaver`, read in one read-only transaction."""

import re
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from ctxsweep.logs.cursor import Cursor, Record
from ctxsweep.logs.draft import Draft
from ctxsweep.logs.formats.checkpoints import Checkpoints, ThreadKey
from ctxsweep.pricing.fields import dig

if TYPE_CHECKING:
    from psycopg import Connection

_THREAD = "thread_id = %s AND checkpoint_ns = %s"
_SCHEME = re.compile(r"\s*postgres(ql)?(\+\w+)?://", re.IGNORECASE)
_SECRET_OPTION = re.compile(r"(ssl)?password|.*secret|scram_.*", re.IGNORECASE)


def read(url: str, cursor: Cursor) -> list[Draft]:
    if not _SCHEME.match(url) or _is_ambiguous(url):
        raise cursor.error(
            "name a database as postgresql://user:password@host:port/name, with any @ / ? or # "
            "in the password or the options percent-encoded"
        )
    try:
        import psycopg
    except ImportError:
        raise cursor.error("PostgreSQL needs: pip install 'ctxsweep[postgres]'") from None
    settings: dict[str, Any] = {"connect_timeout": 10}
    try:
        settings |= psycopg.conninfo.conninfo_to_dict(_SCHEME.sub("postgresql://", url.strip(), 1))
    except (psycopg.Error, ValueError):  # Its message may quote the password.
        raise cursor.error("this URL has a wrong option, port or percent sign") from None
    try:
        with psycopg.connect(**settings) as connection:
            connection.read_only = True
            connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
            return _PostgresCheckpoints(connection, cursor).drafts()
    except psycopg.errors.UndefinedTable:
        raise cursor.error(
            "this database has no tables of LangGraph checkpoints. If they are in another schema, "
            "add ?options=-csearch_path%3DSCHEMA"
        ) from None
    except psycopg.Error as error:
        cause = " ".join(str(error).partition("\n")[0].split())
        raise cursor.error(f"the database cannot be read: {cause}") from None


def without_password(url: str) -> str:
    """The URL without its secrets, to show or store. `PGPASSWORD` or `~/.pgpass` completes it."""
    if not _SCHEME.match(url) or _is_ambiguous(url):
        return "the database's URL"
    address, _, query = _SCHEME.sub("", url.strip(), 1).partition("?")
    login, at, place = address.rpartition("@")
    options = [
        o
        for o in query.split("&")
        if "=" in o and not _SECRET_OPTION.fullmatch(unquote(o.partition("=")[0]))
    ]
    shown = f"postgresql://{login.partition(':')[0]}{at}{place}"
    return f"{shown}?{'&'.join(options)}" if options else shown


def _is_ambiguous(url: str) -> bool:
    """Whether a part of the password could be taken for the host, and so be quoted in an error."""
    login = _SCHEME.sub("", url, 1).rpartition("@")[0]
    return any(mark in login for mark in "@/?#")


class _PostgresCheckpoints(Checkpoints):
    """The checkpoints in a `PostgresSaver`'s tables."""

    def __init__(self, connection: "Connection[Any]", cursor: Cursor) -> None:
        super().__init__(cursor)
        self.connection = connection
        self.latest: tuple[object, Any] = (None, None)
        """A value stays in the same row for as long as no step changes it."""

    def threads(self) -> list[ThreadKey]:
        query = "SELECT DISTINCT thread_id, checkpoint_ns FROM checkpoints"
        return self.connection.execute(query).fetchall()

    def parents(self, thread: ThreadKey) -> dict[str, str | None]:
        query = f"SELECT checkpoint_id, parent_checkpoint_id FROM checkpoints WHERE {_THREAD}"
        return dict(self.connection.execute(query, thread).fetchall())

    def checkpoint(self, thread: ThreadKey, checkpoint_id: str, channel: str | None) -> Record:
        query = f"SELECT checkpoint FROM checkpoints WHERE {_THREAD} AND checkpoint_id = %s"
        ((stored,),) = self.connection.execute(query, [*thread, checkpoint_id]).fetchall()
        checkpoint = self.cursor.record(stored, "a checkpoint")
        versions = dig(checkpoint, "channel_versions") or {}
        wanted = [channel] if channel else ["messages"] if "messages" in versions else versions
        values = {name: self._value(thread, name, versions.get(name)) for name in wanted}
        return checkpoint | {"channel_values": values}

    def _value(self, thread: ThreadKey, channel: str, version: object) -> Any:
        key = [*thread, channel, str(version)]
        if key != self.latest[0]:
            where = f"{_THREAD} AND channel = %s AND version = %s"
            query = f"SELECT type, blob FROM checkpoint_blobs WHERE {where}"
            row = self.connection.execute(query, key, binary=True).fetchone()
            self.latest = (key, self.decode(*row) if row else None)
        return self.latest[1]

    def writes(self, thread: ThreadKey, checkpoint_id: str, channel: str) -> list[Any]:
        where = f"{_THREAD} AND checkpoint_id = %s AND channel = %s"
        # Older databases have no `task_path`.
        order = 'to_jsonb(w) ->> \'task_path\' COLLATE "C", task_id COLLATE "C", idx'
        query = f"SELECT type, blob FROM checkpoint_writes w WHERE {where} ORDER BY {order}"
        rows = self.connection.execute(query, [*thread, checkpoint_id, channel], binary=True)
        return [self.decode(*row) for row in rows]
