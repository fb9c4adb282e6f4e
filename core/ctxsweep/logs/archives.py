"""Zip and tar archives of logs. They are read in memory, so no member's name becomes a path."""

import io
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from ctxsweep.logs import files
from ctxsweep.logs.cursor import Cursor
from ctxsweep.logs.formats import inspect
from ctxsweep.logs.json_text import refuse_too_many_values
from ctxsweep.runtime.errors import printable

_TAR_MARK = slice(257, 262)
_OFFICE_FILES = ("[Content_Types].xml", "mimetype")
_DAMAGED = (
    *(zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError),
    *(NotImplementedError, UnicodeDecodeError),
)


def is_archive(start: bytes) -> bool:
    return start[_TAR_MARK] == b"ustar" or start.startswith(files.ZIP)


def members_of(source: Path | bytes, start: bytes, cursor: Cursor) -> dict[str, bytes] | None:
    """The files in an archive by name, without hidden ones. None if it is not an archive of logs.

    `start` is the beginning of the data, after any gzip or Zstandard layer is taken off. The size
    limits of one file apply to all the members together.
    """
    if not is_archive(start):
        return None
    data = b"".join(files.unpacked(source, cursor.file, cursor.limit))
    members: dict[str, bytes] = {}
    room = cursor.limit
    try:
        if data.startswith(files.ZIP) and _is_inspect_log(data):
            return None
        for name, stream in _in_zip(data, cursor) if data.startswith(files.ZIP) else _in_tar(data):
            if any(map(files.is_hidden, PurePosixPath(name).parts)):
                continue
            content = stream.read(room + 1)
            if content.startswith((files.GZIP, files.ZSTANDARD)) and len(content) <= room:
                content = b"".join(files.unpacked(content, f"{cursor.file}/{name}", cursor.limit))
            if (room := room - len(content)) < 0:
                raise files.too_large(cursor.file, cursor.limit, " once unpacked")
            members[printable(name.removeprefix("./"))] = content
    except _DAMAGED as error:
        raise cursor.error(f"the archive is damaged or cut off ({error})") from None
    refuse_too_many_values(members.values(), files.size_of(source), cursor.file)
    return dict(sorted(members.items()))


def _is_inspect_log(data: bytes) -> bool:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return inspect.is_archive(archive.namelist())


def _in_zip(data: bytes, cursor: Cursor) -> Iterator[tuple[str, IO[bytes]]]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if any(name in _OFFICE_FILES for name in archive.namelist()):
            raise cursor.error(
                "this is an office document and not a log. "
                "If it is a spreadsheet of Langfuse observations, save it as CSV"
            )
        for member in archive.infolist():
            if member.flag_bits & 1:
                raise cursor.error("the archive is encrypted. Unpack it first")
            # The others are unpacked in steps of any size, which no limit could stop.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise cursor.error("the archive uses an unusual compression. Unpack it first")
            if not member.is_dir():
                with archive.open(member) as stream:
                    yield member.filename.replace("\\", "/"), stream


def _in_tar(data: bytes) -> Iterator[tuple[str, IO[bytes]]]:
    with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
        for member in archive:
            if member.isfile() and (stream := archive.extractfile(member)):
                yield member.name, stream
