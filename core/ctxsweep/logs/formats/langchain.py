"""LangChain messages, from `dumpd`, `messages_to_dict` or `model_dump`. No class is loaded."""

from ctxsweep.logs.content import word
from ctxsweep.logs.cursor import Cursor, Record
from ctxsweep.logs.draft import LogEntry
from ctxsweep.logs.formats import chat
from ctxsweep.pricing.fields import dig, first
from ctxsweep.pricing.usage import langchain_usage
from ctxsweep.runtime.errors import brief

_KINDS = ("system", "human", "ai", "tool", "function", "chat", "remove")


def is_message(record: Record) -> bool:
    if "lc" in record:
        return message_kind(record) in _KINDS
    return (
        message_kind(record) in _KINDS and "content" in fields_of(record) and "role" not in record
    )


def fields_of(record: Record) -> Record:
    inner = first(record, "kwargs", "data")
    return inner if isinstance(inner, dict) else record


def message_kind(record: Record) -> str:
    path = record.get("id")
    name = path[-1] if "lc" in record and isinstance(path, list) and path else record.get("type")
    return word(name).removesuffix("chunk").removesuffix("message")


def entries_of(record: Record, cursor: Cursor) -> list[LogEntry]:
    if not is_message(record):  # A graph's state may also hold plain dicts.
        return chat.entries_of(record, cursor)
    kind, fields = message_kind(record), fields_of(record)
    if kind == "remove":
        cursor.warn("a RemoveMessage was left out: the history keeps deleted messages")
        return []
    if kind not in _KINDS:
        raise cursor.error(f"`{brief(kind)}` is no kind of LangChain message")
    extra = cursor.record(fields.get("additional_kwargs"), "`additional_kwargs`")
    metadata = cursor.record(fields.get("response_metadata"), "`response_metadata`")
    calls = [
        *cursor.items(fields.get("tool_calls"), "`tool_calls`"),
        *cursor.items(fields.get("invalid_tool_calls"), "`invalid_tool_calls`"),
    ]
    usage = langchain_usage(fields.get("usage_metadata"), metadata)
    cost = first(metadata, "cost") or dig(metadata, "token_usage", "cost")
    message = {
        **fields,
        "role": fields.get("role") if kind == "chat" else kind,
        "content": fields.get("content"),
        "tool_calls": calls or extra.get("tool_calls"),
        "function_call": extra.get("function_call"),
        "reasoning_content": extra.get("reasoning_content"),
        "refusal": extra.get("refusal"),
        "usage": usage,
        "cost": cost,
        "model": first(metadata, "model_name", "model", "model_id"),
        "timestamp": first(metadata, "created_at", "created"),
    }
    return chat.entries_of(message, cursor)
