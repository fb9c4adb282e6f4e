"""Users' files: limited reads, unpacking, decoding, whole writes, and walking a folder."""

import codecs
import gzip
import io
import json
import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import IO

from ctxsweep.runtime.errors import InputError

MAX_BYTES = 512 * 2**20
"""Of a log or an export, packed and unpacked."""
GZIP, ZSTANDARD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
ZIP = (b"PK\x03\x04", b"PK\x05\x06")
"""How a zip starts, with members or without."""


class LeftOut(StrEnum):
    """Why an item in a folder is not read."""

    HIDDEN = "hidden"
    SPECIAL = "a link or a special file"


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        if path.stat().st_size > limit:
            raise too_large(path, limit)
        with path.open("rb") as stream:
            return b"".join(pieces_within(stream, path, limit))
    except OSError as error:
        raise unreadable(path, error) from None


def pieces_within(
    stream: IO[bytes] | io.BufferedIOBase, name: Path | str, limit: int, when: str = ""
) -> Iterator[bytes]:
    """Read a stream in pieces, and refuse it as soon as it passes the limit."""
    size = 0
    while piece := stream.read(2**20):
        size += len(piece)
        if size > limit:
            raise too_large(name, limit, when)
        yield piece


def size_of(source: Path | bytes) -> int:
    return source.stat().st_size if isinstance(source, Path) else len(source)


def unpacked(source: Path | bytes, name: Path | str, limit: int) -> Iterator[bytes]:
    """Read a file in pieces, decompressing it if it is gzip or Zstandard."""
    import zstandard

    if size_of(source) > limit:
        raise too_large(name, limit)
    with source.open("rb") if isinstance(source, Path) else io.BytesIO(source) as stored:
        start = stored.read(len(ZSTANDARD))
        stored.seek(0)
        stream: IO[bytes] | io.BufferedIOBase = stored
        if start.startswith(GZIP):
            stream = gzip.GzipFile(fileobj=stored)
        elif start == ZSTANDARD:
            stream = zstandard.ZstdDecompressor().stream_reader(stored, read_across_frames=True)
        try:
            yield from pieces_within(stream, name, limit, " once unpacked")
        except (gzip.BadGzipFile, EOFError, zlib.error, zstandard.ZstdError) as error:
            kind = "Zstandard" if start == ZSTANDARD else "gzip"
            raise InputError(f"{name}: the {kind} data is damaged or cut off ({error})") from None


def too_large(name: Path | str, limit: int, when: str = "") -> InputError:
    size = f"{limit / 2**20:,.4g} MiB" if limit >= 2**20 else f"{limit:,} bytes"
    size = f"{limit // 10**6} MB" if limit % 10**6 == 0 else size
    return InputError(f"{name}: it is larger than the limit of {size}{when}")


def unreadable(name: Path | str, error: OSError) -> InputError:
    if isinstance(error, FileNotFoundError):
        return InputError(f"{name}: there is no such file or folder")
    return InputError(f"{name}: it cannot be read: {error.strerror or error}")


def decode(data: bytes, name: Path | str) -> str:
    return "".join(decoded([data], name))


def decoded(pieces: Iterable[bytes], name: Path | str) -> Iterator[str]:
    """Decode pieces of UTF-8, 16 or 32. A file that was cut off may end inside a character."""
    decoder, line = None, 1
    for piece in pieces:
        if decoder is None:
            encoding = json.detect_encoding(piece)
            decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), True)
        try:
            text = decoder.decode(piece)
        except UnicodeError as error:
            line += piece.count(b"\n", 0, getattr(error, "start", 0))
            cause = f"this is not {encoding.removesuffix('-sig').upper()} text. Save it as UTF-8"
            raise InputError(f"{name}, line {line}: {cause}") from None
        line += text.count("\n")
        yield text
    # The decoder holds a last carriage return back, in case a line feed follows.
    if decoder and decoder.getstate()[1] & 1:
        yield "\n"


def decode_prose(
    data: bytes, name: Path | str, notices: list[str], declared: str | None = None
) -> str:
    """Decode a document or a table, which may be in an older encoding or have `declared` one."""
    from bs4 import UnicodeDammit

    if not data:
        return ""
    likely = [json.detect_encoding(data), declared or "utf-8"]
    read = UnicodeDammit(data, user_encodings=[*likely, "windows-1252"])
    text = (read.unicode_markup or "").rstrip("\x00\x1a")
    if "\x00" in text or (text and read.contains_replacement_characters):
        raise InputError(f"{name}: this is not text in a known encoding. Save it as UTF-8")
    if (used := read.original_encoding) and used != declared and not used.startswith("utf"):
        notices.append(f"{name}: not UTF-8, so it was read as {used.title()}")
    return re.sub(r"\r{1,2}\n|\r", "\n", text)


def write_whole(path: Path, data: bytes) -> None:
    """Write a file atomically, so that a full disk does not destroy the earlier one."""
    try:
        if path.is_symlink() or (path.exists() and not path.is_file()):
            path.write_bytes(data)
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path, path.with_name(f".{path.name}.part")) as draft:
            draft.write_bytes(data)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}") from None


@contextmanager
def replacing(path: Path, draft: Path) -> Iterator[Path]:
    """Move what the block writes to `draft` over `path`, unless the block fails."""
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def walk(
    folder: Path, refused: Callable[[InputError], None]
) -> Iterator[tuple[Path, LeftOut | None]]:
    """List what is under a folder, in order, each with any reason for not reading it."""

    def failed(error: OSError) -> None:
        refused(unreadable(error.filename, error))

    for root, folders, files in os.walk(folder, onerror=failed):
        for name in sorted([*folders, *files]):
            path = Path(root, name)
            if is_hidden(name):
                yield path, LeftOut.HIDDEN
            elif os.path.isfile(path):  # noqa: PTH113 (Path's raises where it may not look)
                yield path, None
            elif name not in folders or path.is_symlink():
                yield path, LeftOut.SPECIAL
        folders[:] = sorted(name for name in folders if not is_hidden(name))


def is_hidden(name: str) -> bool:
    return (name.startswith((".", "~$")) and name != "..") or name == "__MACOSX"
