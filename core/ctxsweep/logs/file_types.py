"""Tells from a file's name and first bytes whether it is a log, and which reader it needs."""

from contextlib import suppress
from pathlib import Path

from ctxsweep.logs import files
from ctxsweep.logs.cursor import Cursor
from ctxsweep.logs.draft import Draft
from ctxsweep.logs.formats import langfuse_csv
from ctxsweep.logs.formats.known import file_format, read_values

_LOG_SUFFIXES = (
    *(".json", ".jsonl", ".ndjson", ".traj", ".eval", ".parquet"),
    *(".zip", ".tar", ".tgz"),
    *(".gz", ".zst", ".db", ".sqlite", ".sqlite3"),
)
START_BYTES = 2**16
_JSON_PADDING = b" \t\r\n\x00\x1e\xef\xbb\xbf\xff\xfe"


def may_be_a_log(name: str, start: bytes) -> bool:
    """Whether a file's suffix or start suggests a log. Office files also start as zips do."""
    return (
        name.lower().endswith(_LOG_SUFFIXES)
        or start.translate(None, _JSON_PADDING).startswith((b'{"', b"[{", b"[[{"))
        or start.startswith((files.GZIP, files.ZSTANDARD))
        or bool(file_format(start) and not start.startswith(files.ZIP))
        or langfuse_csv.is_export(start)
    )


def first_bytes(path: Path) -> bytes:
    with suppress(OSError), path.open("rb") as stream:
        return stream.read(START_BYTES)
    return b""


def unpacked_start(source: Path | bytes, cursor: Cursor) -> bytes:
    # A database or a Parquet file is read in place, so it may be larger than the limit.
    if isinstance(source, Path) and file_format(start := first_bytes(source)):
        return start
    return next(files.unpacked(source, cursor.file, cursor.limit), b"")[:START_BYTES]


def read_file(source: Path | bytes, start: bytes, cursor: Cursor) -> list[Draft]:
    def whole() -> bytes:
        return b"".join(files.unpacked(source, cursor.file, cursor.limit))

    if form := file_format(start):
        in_place = isinstance(source, Path) and file_format(first_bytes(source))
        return form.read(source if in_place else whole(), cursor)
    if start.translate(None, _JSON_PADDING)[:1] in (b"", b"{", b"["):
        return read_values(cursor.parse(source), cursor, are_lines=True)
    if langfuse_csv.is_export(start):
        return langfuse_csv.read(whole(), cursor)
    raise cursor.error(
        "this is not a log: it does not start as JSON, JSON Lines, Parquet, SQLite "
        "or Langfuse's CSV export of observations does"
    )
