"""JSON and JSON Lines from users' files, with the place of whatever is wrong."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ctxsweep.errors import InputError

MAX_DEPTH = 100
TOO_DEEP = f"nests past the limit of {MAX_DEPTH} levels"

# Files that were joined end to end keep their byte-order marks, and a crash can leave NULs.
_VALUE_START = re.compile(r"[^\s\ufeff\x00\x1a\x1e]")
_DECODER = json.JSONDecoder(strict=False)


class LastLineCutOff(InputError):
    """All the lines before it were sound."""

    line = 0


def json_values(text: str, name: str) -> Iterator[tuple[int, Any]]:
    """The text's one value, or its many, each with the line that it starts on."""
    line, counted, end = 1, 0, 0
    while found := _VALUE_START.search(text, end):
        start = found.start()
        line += text.count("\n", counted, start)
        counted = start
        try:
            value, after = _DECODER.raw_decode(text, start)
            if too_deep(value):
                raise RecursionError
        except RecursionError:
            raise InputError(f"{name}, line {line}: the JSON {TOO_DEEP}") from None
        except json.JSONDecodeError as error:
            raise _syntax_error(error, name, line, text[start:].rstrip(), bool(end)) from None
        except ValueError:
            raise InputError(f"{name}, line {line}: a number has too many digits") from None
        end = after
        yield line, value
    if not end:
        raise InputError(f"{name}: the file is empty")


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


def _syntax_error(
    error: json.JSONDecodeError, name: str, line: int, rest: str, in_lines: bool
) -> InputError:
    ran_out = error.msg.startswith("Unterminated") or error.pos >= len(error.doc.rstrip())
    is_last_record = in_lines and rest.startswith(("{", "[")) and "\n" not in rest
    # A cut inside `true` or a number is reported as a bad value, not as the end of the text.
    if is_last_record and (ran_out or not rest.endswith(("}", "]"))):
        cut = LastLineCutOff(f"{name}, line {line}: the last line is cut off")
        cut.line = line
        return cut
    cause = error.msg.removesuffix(" at").removesuffix(" starting").lower()
    # A line that breaks off is only noticed on the next one.
    exact = not in_lines or error.lineno == line
    place = f"line {error.lineno}, column {error.colno}" if exact else f"line {line}"
    cause = "it is cut off" if ran_out else cause
    return InputError(f"{name}, {place}: this is not valid JSON: {cause}")
