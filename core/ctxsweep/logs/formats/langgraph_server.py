"""A thread, its state or its history, as LangGraph's server and `get_state_history` give them."""

from ctxsweep.logs.cursor import Cursor, Record
from ctxsweep.logs.draft import Draft, Span, SpanKind
from ctxsweep.logs.formats import conversation
from ctxsweep.logs.formats.messages import are_messages
from ctxsweep.logs.usage import call_of
from ctxsweep.pricing.fields import dig, first


def is_state(document: Record) -> bool:
    marks = ("next", "checkpoint", "checkpoint_id", "thread_id")
    return "values" in document and any(mark in document for mark in marks)


def read(state: Record, cursor: Cursor) -> list[Draft]:
    values = state["values"]
    lists = [dig(values, "messages"), *values.values()] if isinstance(values, dict) else [values]
    config = dig(state, "config", "configurable")
    thread = conversation.thread_in(state, state.get("checkpoint"), config, state.get("metadata"))
    messages = next(filter(are_messages, lists), None)
    drafts = (
        conversation.read_messages(cursor.number(messages, "message"), cursor) if messages else []
    )
    for draft in drafts:
        draft.format, draft.thread = "langgraph", thread
        draft.span = Span(
            SpanKind.STATE, call=call_of(time=first(state, "updated_at", "created_at"))
        )
        conversation.share_entries(draft, cursor)
    for task in cursor.each(state.get("tasks"), "task"):
        if isinstance(inner := task.get("state"), dict) and is_state(inner):
            drafts += read(inner, cursor)
    return drafts
