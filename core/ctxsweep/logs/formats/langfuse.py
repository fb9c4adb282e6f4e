"""Langfuse's traces and observations, from its UI, its API, its clients or a blob export."""

from typing import Any

from ctxsweep.logs.content import loaded, string, word
from ctxsweep.logs.cursor import Cursor, Record
from ctxsweep.logs.draft import Draft, Span, SpanKind
from ctxsweep.logs.formats.conversation import thread_in
from ctxsweep.logs.formats.tracing import TracedRecord
from ctxsweep.logs.usage import call_of
from ctxsweep.pricing.fields import amount, count, dig, first, snake_cased
from ctxsweep.pricing.usage import TIERS_IN_DETAILS

_TYPES = (
    *("generation", "span", "event", "agent", "tool", "chain"),
    *("retriever", "evaluator", "embedding", "guardrail"),
)


def is_record(record: Record) -> bool:
    return _is_observation(record) or _is_trace(record) or _is_download(record)


def _is_observation(record: Record) -> bool:
    started = "startTime" in record or "start_time" in record
    return started and word(record.get("type")) in _TYPES and "id" in record


def _is_trace(record: Record) -> bool:
    marks = ("observations", "htmlPath", "html_path", "projectId", "project_id", "bookmarked")
    is_dated = "id" in record and "timestamp" in record and "messages" not in record
    return (
        is_dated
        and any(mark in record for mark in marks)
        and not {"input", "observations"}.isdisjoint(record)
    )


def _is_download(record: Record) -> bool:
    return isinstance(record.get("trace"), dict) and isinstance(record.get("observations"), list)


def read(record: Record, cursor: Cursor) -> list[Draft]:
    if _is_observation(record):
        return [_observation(snake_cased(record), {}, cursor)]
    trace = snake_cased(record["trace"] if _is_download(record) else record)
    span = Span(
        SpanKind.FINAL_STATE,
        trace=string(trace.get("id")),
        call=call_of(time=trace.get("timestamp")),
    )
    thread = thread_in(trace, loaded(trace.get("metadata")))
    drafts = [
        TracedRecord("langfuse", span, thread, trace.get("input"), trace.get("output")).draft(
            cursor
        )
    ]
    # A list of traces has only the ids of their observations.
    listed = cursor.items(record.get("observations") or trace.get("observations"), "`observations`")
    for observation in cursor.each([o for o in listed if not isinstance(o, str)], "observation"):
        drafts.append(_observation(snake_cased(observation), trace, cursor))
    return drafts


def _observation(record: Record, trace: Record, cursor: Cursor) -> Draft:
    parent = string(record.get("parent_observation_id"))
    metadata, parameters = loaded(record.get("metadata")), loaded(record.get("model_parameters"))
    call = call_of(time=record.get("start_time"))
    span_kind = SpanKind.OTHER if parent else SpanKind.FINAL_STATE
    if word(record.get("type")) == "generation":
        span_kind = SpanKind.CALL
        cost = amount(dig(loaded(record.get("cost_details")), "total")) or first(
            record, "calculated_total_cost", "total_cost"
        )
        model = first(record, "model", "provided_model_name")
        call = call_of(
            usage_of(loaded(record.get("usage_details")) or record.get("usage")) or record,
            model,
            record.get("start_time"),
            cost,
            dig(parameters, "service_tier"),
        )
    trace_id = string(record.get("trace_id") or trace.get("id"))
    return TracedRecord(
        "langfuse",
        Span(span_kind, string(record.get("id")), parent, trace_id, call),
        thread_in(trace, record, metadata),
        record.get("input"),
        record.get("output"),
        tools=dig(metadata, "tools") or dig(parameters, "tools"),
        failed=word(record.get("level")) == "error",
    ).draft(cursor)


def usage_of(details: Any) -> Any:
    """Langfuse's usage buckets in OpenAI's terms. Only its older clients' buckets overlap."""
    if not isinstance(details, dict) or "input" not in details:
        return details
    buckets = {key: count(value) or 0 for key, value in details.items() if "Cost" not in key}

    def most(*words: str) -> int | None:
        return max((n for key, n in buckets.items() if any(w in key for w in words)), default=None)

    reads = most("cache_read", "cached", "cacheRead")
    short, hour = most("_5m") or 0, most("_1h") or 0
    writes = most("cache_creation", "cache_write", "cacheWrite")
    writes = max(writes or 0, short + hour) or writes
    prompt, output, total = (buckets.get(key, 0) for key in ("input", "output", "total"))
    if total != prompt + output:
        # The priority tier's buckets repeat the others.
        output += sum(
            n for key, n in buckets.items() if key.startswith("output_") and "priority" not in key
        )
        prompt = total - output if total > output else prompt + (reads or 0) + (writes or 0)
    return {
        "prompt_tokens": prompt,
        "completion_tokens": output,
        "cache_read_tokens": reads,
        "cache_write_tokens": writes,
        "cache_write_1h_tokens": hour,
        "service_tier": next((t for t in TIERS_IN_DETAILS if f"input_{t}" in buckets), None),
    }
