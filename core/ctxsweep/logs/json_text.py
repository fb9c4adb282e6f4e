"""JSON and JSON Lines from users' files, with the place of whatever is wrong."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ctxsweep.logs.files import decoded, size_of, unpacked
from ctxsweep.runtime.errors import InputError

MAX_DEPTH = 100
TOO_DEEP = f"nests past the limit of {MAX_DEPTH} levels"

# Files that were joined end to end keep their byte-order marks, and a crash can leave NULs.
_VALUE_START = re.compile(r"[^\s\ufeff\x00\x1a\x1e]")
_DECODER = json.JSONDecoder(strict=False)
_ALWAYS_READ = 500_000
"""So many objects and lists, however small the file. Eight other values count as one."""


class LastLineCutOff(InputError):
    """The last line of a JSON Lines file is incomplete, and all the others were valid."""

    line = 0


def json_values(source: Path | bytes, name: str, limit: int) -> Iterator[tuple[int, Any]]:
    """Parse JSON or JSON Lines, giving each value with its line. JSON Lines is streamed."""
    refuse_too_many_values(unpacked(source, name, limit), size_of(source), name)
    pieces = decoded(unpacked(source, name, limit), name)
    text, rest, line, at, any_read = "", "", 1, 0, False
    while True:
        found = _VALUE_START.search(text, at)
        start = found.start() if found else len(text)
        line += text.count("\n", at, start)
        if not found:
            (text, rest), at = _whole_lines(rest, pieces), 0
            if text:
                continue
            if any_read:
                return
            raise InputError(f"{name}: the file is empty")
        try:
            value, at = _DECODER.raw_decode(text, start)
            if too_deep(value):
                raise RecursionError
        except RecursionError:
            raise InputError(f"{name}, line {line}: the JSON {TOO_DEEP}") from None
        except json.JSONDecodeError as error:
            # The value may go on over more lines, and then it is read with all that follows.
            more = [rest, *pieces] if _ran_out(error) else [rest, next(pieces, "")]
            if not any(more) or not _ran_out(error):
                after = text[start:] + "".join(more)
                raise _syntax_error(error, name, line, start, after, any_read) from None
            text, rest, at = "".join([text, *more]), "", start
            del more
            continue
        except ValueError:
            raise InputError(f"{name}, line {line}: a number has too many digits") from None
        any_read = True
        yield line, value
        line += text.count("\n", start, at)


def _whole_lines(start: str, pieces: Iterator[str]) -> tuple[str, str]:
    """The text up to the next piece's last line end, and the rest of that piece."""
    parts = [start]
    for piece in pieces:
        head, end, rest = piece.rpartition("\n")
        if end:
            return "".join([*parts, head, end]), rest
        parts.append(piece)
    return "".join(parts), ""


def refuse_too_many_values(pieces: Iterable[bytes], stored: int, name: str) -> None:
    """Refuse JSON that would fill the memory, given its unpacked pieces and its stored size.

    An empty object takes 3 bytes in a file, almost none once packed, and 70 in memory.
    """
    size = containers = commas = 0
    for piece in pieces:
        size += len(piece)
        containers += piece.count(b"{") + piece.count(b"[")
        commas += piece.count(b",")
        if containers + commas / 8 > _ALWAYS_READ + 2 * stored:
            cause = f"it unpacks to far more JSON values than a log of {stored:,} bytes holds"
            raise InputError(f"{name}: {cause}. If it is one, unpack it first")
    if containers > max(_ALWAYS_READ, size / 12):
        raise InputError(f"{name}: it is {containers:,} tiny objects and lists, and no log")


def too_deep(value: Any) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_DEPTH):
        if not level:
            break
        level = [
            inner
            for outer in level
            for inner in (outer.values() if isinstance(outer, dict) else outer)
            if isinstance(inner, dict | list)
        ]
    return bool(level)


def _ran_out(error: json.JSONDecodeError) -> bool:
    return error.msg.startswith("Unterminated") or not _VALUE_START.search(error.doc, error.pos)


def _syntax_error(
    error: json.JSONDecodeError, name: str, line: int, start: int, after: str, in_lines: bool
) -> InputError:
    """The error for invalid JSON. `after` is the text from the value's `start` on."""
    after = after.rstrip()
    is_last_record = in_lines and after.startswith(("{", "[")) and "\n" not in after
    # A cut inside `true` or a number is reported as a bad value, not as the end of the text.
    if is_last_record and (_ran_out(error) or not after.endswith(("}", "]"))):
        cut = LastLineCutOff(f"{name}, line {line}: the last line is cut off")
        cut.line = line
        return cut
    cause = error.msg.removesuffix(" at").removesuffix(" starting").lower()
    cause = "it is cut off" if _ran_out(error) else cause
    further = error.doc.count("\n", start, error.pos)
    # A line that breaks off is only noticed on the next one.
    exact = not (in_lines and further)
    place = f"line {line + further}, column {error.colno}" if exact else f"line {line}"
    return InputError(f"{name}, {place}: this is not valid JSON: {cause}")
