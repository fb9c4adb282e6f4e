"""Langfuse's CSV export of observations, as Langfuse wrote it or as a spreadsheet saved it."""

import csv
import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress

from ctxsweep.logs import files
from ctxsweep.logs.content import loaded
from ctxsweep.logs.cursor import Cursor, Record
from ctxsweep.logs.draft import Draft
from ctxsweep.logs.formats import langfuse
from ctxsweep.logs.usage import seconds
from ctxsweep.pricing.fields import amount

_COLUMNS = {
    name.lower(): name
    for name in (
        *("id", "type", "startTime", "traceId", "parentObservationId", "sessionId", "level"),
        *("input", "output", "metadata", "model", "providedModelName", "modelParameters"),
        *("usageDetails", "costDetails", "totalCost", "calculatedTotalCost"),
    )
}
_REQUIRED = {"id", "type", "startTime"}
_DELIMITERS = ",;\t|"
_MOST_LINES_ABOVE_THE_HEADER = 20
_LONGEST_SPREADSHEET_CELL = 32_767
_ROUNDED_NUMBER = re.compile(r"\d([.,]\d+)?E\+\d+")
_YEAR_2001 = 1e9


def is_export(start: bytes) -> bool:
    return _find_header(start.decode(json.detect_encoding(start), errors="ignore")) is not None


def read(data: bytes, cursor: Cursor) -> list[Draft]:
    notices: list[str] = []
    text = files.decode_prose(data, "the file", notices)
    for notice in notices:
        cursor.warn("{}", notice.removeprefix("the file: "))
    drafts = []
    for record in cursor.visit(_records(text, cursor)):
        if not langfuse.is_record(record):
            cursor.warn_of_lost_call("a row that is not an observation was left out")
            continue
        _check_for_spreadsheet_damage(record, cursor)
        drafts += langfuse.read(record, cursor)
    return drafts


def _find_header(text: str) -> tuple[int, str] | None:
    """The number of lines above the header, and the delimiter."""
    lines = text[:100_000].splitlines()[:_MOST_LINES_ABOVE_THE_HEADER]
    for number, line in enumerate(lines):
        for delimiter in _DELIMITERS:
            if not line.lstrip().startswith(("{", "[")) and _is_header(line.split(delimiter)):
                return number, delimiter
    return None


def _column(cell: str) -> str | None:
    return _COLUMNS.get(re.sub(r"[\s_\"\ufeff]", "", cell).lower()) if len(cell) < 50 else None


def _is_header(cells: list[str]) -> bool:
    return _REQUIRED.issubset(map(_column, cells))


def _records(text: str, cursor: Cursor) -> Iterator[tuple[str, Record]]:
    above, delimiter = _find_header(text) or (0, ",")
    lines = io.StringIO(text)
    for _ in range(above):
        lines.readline()
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    # One cell holds a whole request, which is far longer than the module allows by default.
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    columns = list(map(_column, next(reader)))
    line = above + reader.line_num + 1
    for cells in reader:
        if any(map(str.strip, cells[len(columns) :])):
            cause = f"it has {len(cells)} values for {len(columns)} columns, so they cannot be read"
            raise cursor.error(cause, f"line {line}")
        # Exports that were joined end to end repeat the header.
        if any(map(str.strip, cells)) and not _is_header(cells):
            pairs = zip(columns, cells, strict=False)
            yield f"line {line}", {name: _value(cell) for name, cell in pairs if name}
        line = above + reader.line_num + 1


def _value(cell: str) -> str | None:
    """Langfuse writes each value as JSON, so some text is quoted a second time."""
    text = cell.strip()
    if text.startswith('"'):
        with suppress(ValueError):
            text = json.loads(text, strict=False)
    return None if text in ("", "null") else text


def _check_for_spreadsheet_damage(record: Record, cursor: Cursor) -> None:
    for name in ("input", "output"):
        if len(record.get(name) or "") == _LONGEST_SPREADSHEET_CELL:
            cursor.warn("a spreadsheet cut `{}` off. Use the file as Langfuse exported it", name)
    if record["startTime"] and (seconds(record["startTime"]) or 0) < _YEAR_2001:
        text = "the time `{}` is not in ISO 8601 form and may be ambiguous, so it was ignored"
        cursor.warn(text, record["startTime"])
        record["startTime"] = None
    for name in filter(record.get, ("totalCost", "calculatedTotalCost")):
        # No call costs thousands of dollars, so a comma is a decimal comma.
        if (cost := amount(record[name].replace(",", ".").strip("$ "))) is None:
            cursor.warn("the cost `{}` is not a number, and was ignored", record[name])
        record[name] = cost
    for name in filter(record.get, ("usageDetails", "costDetails")):
        if not isinstance(loaded(record[name]), dict):
            cursor.warn("`{}` is not a JSON object, and was ignored", name)
    # An id that is all digits was rounded, and may now equal another row's.
    if _ROUNDED_NUMBER.fullmatch(record["id"] or ""):
        record["id"] = cursor.place
