"""Short connections to the results file, one at a time across threads and processes.

A DuckDB writer locks every other process out, so nobody keeps the file open between queries.
"""

import errno
import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import duckdb

from ctxsweep.logs.files import replacing
from ctxsweep.logs.trace import is_address
from ctxsweep.runtime.errors import InputError, StoreError
from ctxsweep.sweeps.store import schema
from ctxsweep.sweeps.store.locks import waiting_for

Connection = duckdb.DuckDBPyConnection

# Each write rewrites the last row group of a table, so small groups keep writes quick.
_WRITING = "TYPE duckdb, ROW_GROUP_SIZE 2048"
_READING = "TYPE duckdb, READ_ONLY"
_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "python_enable_replacements": False,
    # The queries are small. Sharing one out among threads takes processor time from the workers.
    "threads": 1,
}
_one_at_a_time = threading.Lock()
_last_seen: dict[Path, tuple[tuple[int, ...], int]] = {}
"""Each file as this process left it. While nobody else has written, its version is known."""


@cache
def _engine() -> Connection:
    """The shared DuckDB engine. Attaching a file is ten times quicker than starting an engine."""
    return duckdb.connect(config=_SETTINGS)


@cache
def _empty_tables() -> Connection:
    """What is read in place of a results file that does not exist yet."""
    connection = duckdb.connect(config=_SETTINGS)
    schema.migrate(connection, 0)
    return connection


class Store:
    """The results file, which is made by the first write. Connections to it do not nest."""

    def __init__(self, path: Path | str | None = None) -> None:
        named = path or os.environ.get("CTXSWEEP_DB") or "results.duckdb"
        if is_address(named):
            raise InputError(
                "--db and CTXSWEEP_DB name the DuckDB file that results are stored in, not a URL. "
                "To read logs from a database, run: ctxsweep replay URL"
            )
        self.path = Path(named).expanduser().resolve()
        self.sidecar = self.path.with_name(f"{self.path.name}.d")
        """A folder for locks and for what else goes with the file."""
        self._must_erase = self.sidecar / "must-erase"

    def folder(self, name: str) -> Path:
        with self.explaining_faults():
            (self.sidecar / name).mkdir(parents=True, exist_ok=True)
        return self.sidecar / name

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        if not self.path.exists():
            with _empty_tables().cursor() as empty:
                yield empty
            return
        with self._locked(), _attached(self.path, _READING) as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A connection for one transaction."""
        with self._locked(), _attached(self.path, _WRITING) as connection:
            connection.begin()
            yield connection
            connection.commit()

    @contextmanager
    def erasing(self) -> Iterator[Connection]:
        """One transaction, after which nothing that was deleted is left in the file's bytes.

        If a crash or a full disk prevents that, the next process to open the file does it.
        """
        with self._locked():
            with _attached(self.path, _WRITING) as connection:
                connection.begin()
                yield connection
                self._must_erase.touch()
                connection.commit()
            try:
                self._rewrite()
            except FILE_FAULTS as error:
                raise StoreError(
                    "the sweep is deleted, but its text is not yet erased from the disk. The next "
                    f"command will try again. The cause: {explain(self.path, error)}"
                ) from error

    def stamp(self) -> tuple[int, ...]:
        """A value that changes with every write, so that readers can tell when a cache is stale."""
        with suppress(OSError):
            status = self.path.stat()
            return (status.st_ino, status.st_mtime_ns, status.st_size)
        return ()

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with self.explaining_faults():
            self.sidecar.mkdir(parents=True, exist_ok=True)
            with waiting_for(self.sidecar / "lock"), _one_at_a_time:
                if not self.path.exists():
                    self._create()
                elif _last_seen.pop(self.path, None) != (self.stamp(), len(schema.MIGRATIONS)):
                    self._upgrade()
                    if self._must_erase.exists():
                        with suppress(*FILE_FAULTS):  # The results stay readable meanwhile.
                            self._rewrite()
                yield
                _last_seen[self.path] = (self.stamp(), len(schema.MIGRATIONS))

    @contextmanager
    def explaining_faults(self) -> Iterator[None]:
        """Turn a fault of the disk or the file into a `StoreError` that says what to do."""
        try:
            yield
        except FILE_FAULTS as error:
            raise explain(self.path, error) from error

    def _create(self) -> None:
        # The log of a file that was deleted must not be replayed into its successor.
        with suppress(FileNotFoundError):
            self.path.with_name(f"{self.path.name}.wal").replace(self.sidecar / "orphaned.wal")
        with self._new_file() as connection:
            schema.migrate(connection, 0)

    def _rewrite(self) -> None:
        """Copy the rows to a new file. DuckDB leaves deleted ones in the blocks that it frees."""
        with self._new_file() as connection:
            # The checkpoint takes in any log that a crash left, which the new file must not meet.
            connection.execute(f"ATTACH {_quoted(self.path)} AS old ({_WRITING}); CHECKPOINT old")
            connection.execute("COPY FROM DATABASE old TO results; DETACH old")
        (self.sidecar / "orphaned.wal").unlink(missing_ok=True)
        self._must_erase.unlink()

    @contextmanager
    def _new_file(self) -> Iterator[Connection]:
        """An empty database that takes the file's place once it is whole, so a crash is safe."""
        draft = self.sidecar / "new.duckdb"
        for leftover in self.sidecar.glob("new.duckdb*"):
            if leftover.is_file():
                leftover.unlink()
        options = f"{_WRITING}, STORAGE_VERSION 'v1.0.0'"
        with replacing(self.path, draft), _attached(draft, options) as connection:
            if self.path.exists():
                shutil.copymode(self.path, draft)
            yield connection
            # Detaching would do this too, but only here is a failure sure to be reported.
            connection.execute("CHECKPOINT results")

    def _upgrade(self) -> None:
        """Migrate the file, after checking that this release may change it."""
        with _attached(self.path, _READING) as connection:
            version = schema.version_of(connection)
        if version is None:
            raise cannot_use(self.path, "it is another program's database. Name another with --db")
        if version > len(schema.MIGRATIONS):
            raise cannot_use(
                self.path,
                f"a newer release wrote it (schema {version}; this one knows "
                f"{len(schema.MIGRATIONS)}). Upgrade ctxsweep; the file is untouched",
            )
        if version < len(schema.MIGRATIONS):
            with _attached(self.path, _WRITING) as connection:
                schema.migrate(connection, version)


@contextmanager
def _attached(path: Path, options: str) -> Iterator[Connection]:
    engine = _engine()
    try:
        engine.execute(f"ATTACH {_quoted(path)} AS results ({options}); USE results")
        yield engine
        engine.execute("USE memory; DETACH results")
    except BaseException:
        # Closing rolls back and lets go of the file, whatever state the fault left it in.
        _engine.cache_clear()
        with suppress(duckdb.Error):
            engine.close()
        raise


def _quoted(path: Path) -> str:
    escaped = str(path).replace("'", "''")
    return f"'{escaped}'"


_ELSEWHERE = "name another file with --db or CTXSWEEP_DB"
_ADVICE = (
    (
        ("no space left", "quota exceeded", "file too large", "not enough space"),
        "the disk is full. Free some space and resume the sweep; what was stored is safe",
    ),
    (
        ("could not set lock", "conflicting lock", "another process", "file handle conflict"),
        "another program has it open. Close that program (a DuckDB shell, a notebook) and retry",
    ),
    (
        ("permission denied", "read-only file system", "operation not permitted"),
        f"it or its folder is read-only. Make it writable, or {_ELSEWHERE}",
    ),
    (
        ("newer version", "version number"),
        "a newer DuckDB wrote it. Upgrade ctxsweep and duckdb; the file is untouched",
    ),
    (
        ("not a valid duckdb", "corrupt", "checksum", "could not read", "deserialize"),
        f"it is damaged, or no DuckDB file. Restore a backup, or {_ELSEWHERE}; it is untouched",
    ),
)
FILE_FAULTS = (
    OSError,
    duckdb.IOException,
    duckdb.FatalException,
    duckdb.SerializationException,
    duckdb.TransactionException,
    duckdb.PermissionException,
)


def cannot_use(path: Path, why: str) -> StoreError:
    return StoreError(f"cannot use {path}: {why}")


def explain(path: Path, error: BaseException) -> StoreError:
    text = str(error).replace(str(path), "").lower()
    if isinstance(error, OSError) and error.errno in (errno.ENOTDIR, errno.EISDIR, errno.EEXIST):
        return cannot_use(
            path, f"a file stands where a folder should, or the reverse; {_ELSEWHERE}"
        )
    for signs, advice in _ADVICE:
        if any(sign in text for sign in signs):
            return cannot_use(path, advice)
    return cannot_use(path, f"{str(error).splitlines()[0]}; check the file, or {_ELSEWHERE}")
