"""The list of log formats, and the search through a log for the one that reads it."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from ctxsweep.logs.cursor import Cursor, Placed, Record, kind_of
from ctxsweep.logs.draft import Draft
from ctxsweep.logs.formats import (
    atif,
    claude_code,
    codex,
    conversation,
    gemini,
    inspect,
    langfuse,
    langgraph_server,
    langsmith,
    otel,
    parquet,
    pi,
    sqlite_saver,
    tau2,
)
from ctxsweep.logs.formats.messages import MESSAGE_FORMATS, is_message
from ctxsweep.pricing.fields import dig
from ctxsweep.runtime.errors import brief

_Kind = TypeVar("_Kind")
_MOST_HEADERS = 5000
_RECORDS_COMPARED = 50
_CALL_FIELDS = {"prompt", "completion", "choices", "request", "response", "usage", "prompt_tokens"}


@dataclass(frozen=True)
class FileFormat:
    """A binary format, recognised by the file's first bytes."""

    name: str
    magic: bytes
    read: Callable[[Path | bytes, Cursor], list[Draft]]


@dataclass(frozen=True)
class EventFormat:
    """A format whose records are only partly messages, recognised by any one record."""

    name: str
    recognises: Callable[[Record], bool]
    read: Callable[[Placed, Cursor], list[Draft]]


@dataclass(frozen=True)
class DocumentFormat:
    """A format in which one object holds whole conversations."""

    name: str
    recognises: Callable[[Record], bool]
    read: Callable[[Record, Cursor], list[Draft]]


def _read_table(source: Path | bytes, cursor: Cursor) -> list[Draft]:
    return read_values(parquet.rows(source, cursor), cursor)


# Within a kind, the first that recognises a log reads it.
FORMATS = (
    FileFormat("langgraph", b"SQLite format 3\x00", sqlite_saver.read),
    FileFormat("inspect", b"PK\x03\x04", inspect.read_archive),
    FileFormat("langsmith", b"PAR1", _read_table),
    EventFormat("claude-code", claude_code.is_record, claude_code.read),
    EventFormat("codex", codex.is_record, codex.read),
    EventFormat("pi", pi.is_record, pi.read),
    EventFormat("google-adk", gemini.is_event, gemini.read_events),
    DocumentFormat("langsmith", langsmith.is_run, langsmith.read),
    DocumentFormat("langfuse", langfuse.is_record, langfuse.read),
    DocumentFormat("opentelemetry", otel.is_record, otel.read),
    DocumentFormat("mlflow", otel.is_mlflow_trace, otel.read_mlflow_trace),
    DocumentFormat("langgraph", langgraph_server.is_state, langgraph_server.read),
    DocumentFormat("atif", atif.is_trajectory, atif.read),
    DocumentFormat("inspect", inspect.is_log, inspect.read),
    DocumentFormat("google-adk", gemini.is_session, gemini.read_session),
    DocumentFormat("tau2-bench", tau2.is_results, tau2.read),
    *MESSAGE_FORMATS,
)
FORMAT_NAMES = ", ".join(sorted({form.name for form in FORMATS}))


def _formats_of(kind: type[_Kind]) -> list[_Kind]:
    return [form for form in FORMATS if isinstance(form, kind)]


def file_format(start: bytes) -> FileFormat | None:
    return next((form for form in _formats_of(FileFormat) if start.startswith(form.magic)), None)


def read_values(values: Placed, cursor: Cursor, are_lines: bool = False) -> list[Draft]:
    """Read a file's lines, or the items of a list. Lines may include headers and other events."""
    values, head = iter(values), []
    # The first records tell the format, so that a long file is never in memory whole.
    for placed in values:
        head.append(placed)
        if len(head) >= _MOST_HEADERS or (
            len(head) >= _RECORDS_COMPARED
            and _holds_messages([placed[1], dig(placed[1], "message")])
        ):
            break
    records = [value for _, value in head if isinstance(value, dict)]
    values = chain(head, values)
    for form in _formats_of(EventFormat):
        if any(map(form.recognises, records)):
            return form.read(values, cursor)
    if any(map(is_message, records)):
        values = _without_other_lines(values, _may_be_a_message, cursor) if are_lines else values
        return conversation.read_messages(values, cursor)
    if any(map(_may_hold_a_conversation, records)):
        values = _without_other_lines(values, _may_hold_a_conversation, cursor)
    return [draft for value in cursor.visit(values) for draft in _read_value(value, cursor)]


def _without_other_lines(
    lines: Placed, is_wanted: Callable[[Record], bool], cursor: Cursor
) -> Placed:
    for place, line in lines:
        if not isinstance(line, dict) or is_wanted(line):
            yield place, line
        elif _CALL_FIELDS.isdisjoint(line):
            cursor.warn("a record with no messages was passed over", place=place)
        else:
            text = "a record that seems to be a model call has no messages, and was left out"
            cursor.warn_of_lost_call(text, place=place)


def _may_be_a_message(line: Record) -> bool:
    return is_message(line) or not {"content", "parts", "tool_calls"}.isdisjoint(line)


def _may_hold_a_conversation(line: Record) -> bool:
    return (
        "messages" in line
        or _holds_messages(line)
        or bool(conversation.messages_key(conversation.flattened(line)))
    )


def _read_value(value: Any, cursor: Cursor) -> list[Draft]:
    if isinstance(value, list):
        if not value:
            cursor.warn("an empty conversation was left out")
        unit = "message" if any(map(is_message, value)) else "item"
        return read_values(cursor.number(value, unit), cursor)
    if not isinstance(value, dict):
        raise cursor.error(f"this is {kind_of(value)}, not a message or a conversation")
    for form in _formats_of(DocumentFormat):
        if form.recognises(value):
            return form.read(value, cursor)
    document = conversation.flattened(value)
    if key := conversation.messages_key(document):
        return conversation.read_document(document, key, cursor)
    if value.get("messages") == []:
        return _read_value([], cursor)
    return _read_wrapper(value, cursor)


def _read_wrapper(value: Record, cursor: Cursor) -> list[Draft]:
    """Read the conversations nested in an object, such as under `values` or under their ids."""
    inner = {key: part for key, part in value.items() if _holds_messages(part)}
    if not inner:
        keys = brief(", ".join(value)) or "none"
        raise cursor.error(f"no list of messages was found in this object (its keys: {keys})")
    drafts = []
    for key, part in inner.items():
        with cursor.at(f"`{brief(key)}`"):
            for draft in _read_value(part, cursor):
                draft.label = key if len(inner) > 1 else draft.label
                drafts.append(draft)
    return drafts


def _holds_messages(value: Any) -> bool:
    if isinstance(value, dict):
        known = any(form.recognises(value) for form in _formats_of(DocumentFormat))
        return known or any(map(_holds_messages, value.values()))
    return isinstance(value, list) and any(
        is_message(item) or _holds_messages(item) for item in value
    )
