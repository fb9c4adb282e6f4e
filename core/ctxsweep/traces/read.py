"""Finds and reads users' logs. Bad input never raises: it is listed in the result."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from ctxsweep import files
from ctxsweep.errors import InputError, printable
from ctxsweep.traces.cursor import Cursor
from ctxsweep.traces.draft import Draft
from ctxsweep.traces.finish import finish
from ctxsweep.traces.formats.known import file_format, read_values
from ctxsweep.traces.trace import Reading

_LOG_SUFFIXES = (
    *(".json", ".jsonl", ".ndjson", ".traj", ".eval"),
    *(".gz", ".zst", ".db", ".sqlite", ".sqlite3"),
)


def read_paths(paths: Sequence[Path | str]) -> Reading:
    """Read files, and folders with all that is under them. A file is read once."""
    readings, seen = [], set()
    for given in paths:
        path = Path(os.path.expanduser(given))  # noqa: PTH111 (Path's raises for an unknown user)
        readings.append(notes := Reading())
        if not str(given).strip():
            notes.errors.append("there is no such file or folder")
            continue
        is_folder = os.path.isdir(path)  # noqa: PTH112 (Path's raises where it may not look)
        for file in _logs_in(path, notes) if is_folder else [path]:
            if (real := os.path.realpath(file)) not in seen:
                seen.add(real)
                name = file.relative_to(path).as_posix() if is_folder else file.name
                readings.append(_read(file, name, Cursor(str(file))))
    return Reading.joined(readings)


def read_upload(name: str, data: bytes, max_bytes: int | None = None) -> Reading:
    """Read one file's bytes. `max_bytes` lowers the size limit, packed and unpacked."""
    name = PureWindowsPath(name).name or "upload"
    limit = files.MAX_BYTES if max_bytes is None else min(max_bytes, files.MAX_BYTES)
    return Reading.joined([_read(data, name, Cursor(name, limit))])


def _read(source: Path | bytes, name: str, cursor: Cursor) -> Reading:
    try:
        traces = finish(_drafts(source, cursor), printable(name), cursor)
        return Reading(traces, cursor.warnings(), files=[name])
    except InputError as error:
        refusal = error
    except OSError as error:
        refusal = files.unreadable(cursor.where, error)
    except MemoryError:
        refusal = cursor.error("there is not enough memory to read it", "")
    except (TypeError, ValueError, LookupError, AttributeError, RecursionError) as error:
        # The formats check the shapes that logs are known to get wrong. This is for the rest.
        cause = f"a field has an unexpected shape ({type(error).__name__}: {error!s:.120})"
        refusal = cursor.error(cause)
    return Reading(errors=[printable(str(refusal))])


def _drafts(source: Path | bytes, cursor: Cursor) -> list[Draft]:
    if isinstance(source, Path):
        if form := file_format(_start_of(source)):
            return form.read(source, cursor)
        source = files.read_bytes(source, cursor.limit)
    elif len(source) > cursor.limit:
        raise files.too_large(cursor.file, cursor.limit)
    data = files.unpack(source, cursor.file, cursor.limit)
    form = file_format(data)
    return form.read(data, cursor) if form else read_values(cursor.parse(data), cursor)


def _logs_in(folder: Path, notes: Reading) -> list[Path]:
    logs, others = [], []
    for path, why in files.walk(folder, lambda error: notes.errors.append(printable(str(error)))):
        if why is None and _may_be_a_log(path):
            logs.append(path)
        elif why is not files.LeftOut.HIDDEN and not path.name.endswith(("-wal", "-shm")):
            others.append(path.relative_to(folder).as_posix())
    if not logs:
        notes.errors.append(printable(f"{folder}: there are no logs in this folder"))
    elif others:
        more = f" and {len(others) - 3} more" if len(others) > 3 else ""
        text = f"{folder}: skipped what is no log file: {', '.join(others[:3])}{more}"
        notes.warnings.append(printable(text))
    return logs


def _may_be_a_log(path: Path) -> bool:
    """By its suffix, or else by how it starts. Office files are zips, so a zip needs its suffix."""
    start = _start_of(path)
    visible = start.translate(None, b" \t\r\n\x00\xef\xbb\xbf\xff\xfe")
    return (
        path.suffix.lower() in _LOG_SUFFIXES
        or visible.startswith((b'{"', b"[{", b"[[{"))
        or start.startswith((files.GZIP, files.ZSTANDARD))
        or bool(file_format(start) and not start.startswith(b"PK"))
    )


def _start_of(path: Path) -> bytes:
    """Nothing of a pipe, which can be read only once."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as stream:
                return stream.read(256)
    return b""
