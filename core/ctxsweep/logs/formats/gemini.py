"""Gemini's contents, and the sessions of Google's Agent Development Kit, which hold them."""

from typing import Any

from ctxsweep.logs.content import media_block, string
from ctxsweep.logs.cursor import Cursor, Placed, Record
from ctxsweep.logs.draft import Draft, LogEntry
from ctxsweep.logs.formats import chat
from ctxsweep.pricing.fields import dig, first, snake_cased

_ASIDE = {"thought", "thought_signature", "video_metadata", "media_resolution", "part_metadata"}


def is_content(record: Record) -> bool:
    parts = record.get("parts")
    return (
        isinstance(parts, list)
        and ("role" in record or record.keys() == {"parts"})
        and all(isinstance(part, str) or dig(part, "type") is None for part in parts)
    )


def entries_of(record: Record, cursor: Cursor) -> list[LogEntry]:
    if "parts" not in record:
        return chat.entries_of(record, cursor)
    blocks = [_block(part) for part in cursor.items(record["parts"], "`parts`")]
    return chat.entries_of(
        {**record, "role": record.get("role") or "user", "content": blocks}, cursor
    )


def _block(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    part = snake_cased(value)
    if call := part.get("function_call"):
        return {**call, "type": "tool_call"}
    if result := part.get("function_response"):
        return {
            **result,
            "type": "tool_result",
            "call_id": result.get("id"),
            "content": string(result.get("response")),
        }
    if media := snake_cased(first(part, "inline_data", "file_data")):
        return media_block(media.get("mime_type"), media.get("data"), media.get("file_uri"))
    if "text" in part:
        return {"type": "reasoning" if part.get("thought") else "text", "text": part["text"]}
    # The provider ran these within the reply.
    if code := first(part, "executable_code", "code_execution_result"):
        return string(first(code, "code", "output"))
    if used := first(part, "tool_call", "tool_response"):
        return {**used, "type": "server_tool_use"}
    kinds = [key for key in part if key not in _ASIDE]
    return {**part, "type": kinds[0]} if kinds else None


def is_event(record: Record) -> bool:
    return "author" in record and ("invocation_id" in record or "invocationId" in record)


def is_session(document: Record) -> bool:
    events = document.get("events")
    return isinstance(events, list) and any(isinstance(e, dict) and is_event(e) for e in events)


def read_session(session: Record, cursor: Cursor) -> list[Draft]:
    drafts = read_events(cursor.number(session["events"], "event"), cursor)
    for draft in drafts:
        draft.thread = string(session.get("id"))
        draft.label = "-".join(filter(None, [draft.thread, draft.label]))
    return drafts


def read_events(events: Placed, cursor: Cursor) -> list[Draft]:
    """Read an ADK session's events. Agents that run side by side each get their own draft."""
    main = Draft("google-adk", place=cursor.place)
    drafts, branches = [main], {"": main}
    for value in cursor.visit(events):
        event = snake_cased(cursor.record(value, "an event"))
        actions = snake_cased(event.get("actions"))
        if summary := snake_cased(actions.get("compaction")).get("compacted_content"):
            opening = entries_of({**summary, "role": "user"}, cursor)
            branches = {"": branches[""].sequel(opening, cursor.place)}
            drafts.append(branches[""])
        if actions.get("rewind_before_invocation_id"):
            cursor.warn("the session was rewound here, but its history is replayed whole")
        if event.get("partial") or not dig(event, "content", "parts"):
            continue
        said = {
            "role": dig(event, "content", "role")
            or ("user" if event.get("author") == "user" else "model"),
            "usage": event.get("usage_metadata"),
            "model": event.get("model_version"),
            "timestamp": event.get("timestamp"),
            "id": event.get("id"),
        }
        entries = entries_of({**event["content"], **said}, cursor)
        branch = string(event.get("branch")) if "." in string(event.get("branch")) else ""
        if branch not in branches:
            opening = [entry.carry() for entry in branches[""].entries]
            branches[branch] = Draft("google-adk", opening, branch, place=cursor.place)
            drafts.append(branches[branch])
        for draft in branches.values() if event.get("author") == "user" else [branches[branch]]:
            draft.entries += entries
    return drafts
