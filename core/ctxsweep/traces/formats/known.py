"""The list of log formats, and the search through a log for the one that reads it."""

from typing import Any

from ctxsweep.errors import brief
from ctxsweep.traces.cursor import Cursor, Placed, Record, kind_of
from ctxsweep.traces.draft import Draft
from ctxsweep.traces.formats import (
    atif,
    chat,
    checkpoints,
    claude_code,
    codex,
    conversation,
    inspect,
    langchain,
    pi,
    responses,
    swe_agent,
)
from ctxsweep.traces.formats.kinds import (
    DocumentFormat,
    EventFormat,
    FileFormat,
    MessageFormat,
    formats_of,
)

# Within a kind, the first that recognises a log reads it.
FORMATS = (
    FileFormat("langgraph", b"SQLite format 3\x00", checkpoints.read),
    FileFormat("inspect", b"PK\x03\x04", inspect.read_archive),
    EventFormat("claude-code", claude_code.is_record, claude_code.read),
    EventFormat("codex", codex.is_record, codex.read),
    EventFormat("pi", pi.is_record, pi.read),
    DocumentFormat("atif", atif.is_trajectory, atif.read),
    DocumentFormat("inspect", inspect.is_log, inspect.read),
    MessageFormat("langchain", langchain.is_message, langchain.entries_of),
    MessageFormat("openai-responses", responses.is_item, responses.entries_of, joins=True),
    MessageFormat("swe-agent", swe_agent.is_message, swe_agent.entries_of),
    MessageFormat("anthropic", chat.is_anthropic, chat.entries_of),
    MessageFormat("openai-chat", lambda record: "role" in record, chat.entries_of),
)


def file_format(start: bytes) -> FileFormat | None:
    return next((form for form in formats_of(FileFormat) if start.startswith(form.magic)), None)


def read_values(values: Placed, cursor: Cursor) -> list[Draft]:
    """`values` are a file's lines, or the items of a list."""
    records = [value for _, value in values if isinstance(value, dict)]
    for form in formats_of(EventFormat):
        if any(map(form.recognises, records)):
            return form.read(values, cursor)
    if any(map(conversation.is_message, records)):
        return conversation.read_messages(values, cursor)
    drafts = [draft for value in cursor.visit(values) for draft in _read_value(value, cursor)]
    return conversation.join_requests(drafts)


def _read_value(value: Any, cursor: Cursor) -> list[Draft]:
    if isinstance(value, list):
        if not value:
            cursor.warn("an empty conversation was left out")
        unit = "message" if any(map(conversation.is_message, value)) else "item"
        return read_values(cursor.number(value, unit), cursor)
    if not isinstance(value, dict):
        raise cursor.error(f"this is {kind_of(value)}, not a message or a conversation")
    for form in formats_of(DocumentFormat):
        if form.recognises(value):
            return form.read(value, cursor)
    document = conversation.flattened(value)
    if key := conversation.messages_key(document):
        return conversation.read_document(document, key, cursor)
    if value.get("messages") == []:
        return _read_value([], cursor)
    return _read_wrapper(value, cursor)


def _read_wrapper(value: Record, cursor: Cursor) -> list[Draft]:
    """A graph's state under `values`, say, or conversations under their ids."""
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
        known = any(form.recognises(value) for form in formats_of(DocumentFormat))
        return known or any(map(_holds_messages, value.values()))
    return isinstance(value, list) and any(
        conversation.is_message(item) or _holds_messages(item) for item in value
    )
