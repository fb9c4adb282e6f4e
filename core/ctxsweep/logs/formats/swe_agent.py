"""SWE-agent's `history`: OpenAI chat with fields of its own. mini-swe-agent's is read too."""

from dataclasses import replace

from ctxsweep.logs.cursor import Cursor, Record
from ctxsweep.logs.draft import LogEntry
from ctxsweep.logs.formats import chat
from ctxsweep.logs.usage import call_of
from ctxsweep.pricing.fields import dig


def is_message(record: Record) -> bool:
    marked = "tool_call_ids" in record or "message_type" in record or "agent" in record
    return "role" in record and (marked or isinstance(record.get("extra"), dict))


def entries_of(record: Record, cursor: Cursor) -> list[LogEntry]:
    if record.get("role") == "exit":
        return []
    ids = cursor.items(record.get("tool_call_ids"), "`tool_call_ids`")
    entries = chat.entries_of({**record, "tool_call_id": ids[0]} if ids else record, cursor)
    reply = entries[0]
    # One observation can answer several calls.
    entries += [replace(reply, blocks=[], answers=str(call_id)) for call_id in ids[1:]]
    if response := dig(record, "extra", "response"):
        time = dig(response, "created") or dig(record, "extra", "timestamp")
        cost = dig(record, "extra", "cost")
        reply.call = call_of(dig(response, "usage"), dig(response, "model"), time, cost)
    # A demonstration was written beforehand, so its replies are no turns.
    return [entry.carry() for entry in entries] if record.get("is_demo") else entries
