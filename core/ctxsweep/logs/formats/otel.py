"""OpenTelemetry's spans: OTLP JSON, the SDKs' and backends' own lists, and MLflow's traces."""

from collections.abc import Iterator
from typing import Any

from ctxsweep.logs.content import loaded, string
from ctxsweep.logs.cursor import Cursor, Record
from ctxsweep.logs.draft import Draft, Span
from ctxsweep.logs.formats.otel_conventions import SpanEvent, traced_of
from ctxsweep.logs.usage import call_of
from ctxsweep.pricing.fields import dig, first, snake_cased

_BATCHES = ("resourceSpans", "resource_spans", "batches", "resourceLogs", "resource_logs")
_SPAN_IDS = ("spanId", "span_id", "spanID", "context.span_id")


def is_record(record: Record) -> bool:
    batched = any(isinstance(record.get(key), list) for key in _BATCHES) and any(
        dig(batch, "resource") is not None or _scopes(batch) for batch in first(record, *_BATCHES)
    )
    return batched or _is_span(record)


def _is_span(record: Record) -> bool:
    is_zipkins = "traceId" in record and "id" in record and isinstance(record.get("tags"), dict)
    has_id = any(key in record for key in _SPAN_IDS) or dig(record, "context", "span_id")
    return is_zipkins or (bool(has_id) and "role" not in record and "messages" not in record)


def is_mlflow_trace(record: Record) -> bool:
    return "info" in record and isinstance(dig(record, "data", "spans"), list)


def read(record: Record, cursor: Cursor) -> list[Draft]:
    if _is_span(record):
        return [_draft(record, "", cursor)]
    scopes = [snake_cased(scope) for batch in first(record, *_BATCHES) for scope in _scopes(batch)]
    spans = [span for scope in scopes for span in scope.get("spans", [])]
    spans += _spans_of_logs([log for scope in scopes for log in scope.get("log_records", [])])
    return [_draft(span, "", cursor) for span in cursor.each(spans, "span")]


def read_mlflow_trace(record: Record, cursor: Cursor) -> list[Draft]:
    metadata = dig(record, "info", "trace_metadata") or dig(record, "info", "request_metadata")
    thread = string(dig(metadata, "mlflow.trace.session"))
    return [_draft(span, thread, cursor) for span in cursor.each(record["data"]["spans"], "span")]


def _scopes(batch: Any) -> list[Any]:
    keys = ("scope_spans", "instrumentation_library_spans", "scope_logs")
    return first(snake_cased(batch), *keys) or []


def _spans_of_logs(logs: list[Any]) -> list[Record]:
    """Spans built from log records, which some libraries use to send a call's messages."""
    spans: dict[str, Record] = {}
    for log in map(snake_cased, logs):
        if span_id := string(log.get("span_id")):
            start = log.get("time_unix_nano") or log.get("observed_time_unix_nano")
            new: Record = {
                "span_id": span_id,
                "trace_id": log.get("trace_id"),
                "start_time": start,
                "events": [],
            }
            spans.setdefault(span_id, new)["events"].append(log)
    return list(spans.values())


def _draft(record: Record, thread: str, cursor: Cursor) -> Draft:
    span = snake_cased(record)
    columns = {
        k.removeprefix("attributes."): v for k, v in record.items() if k.startswith("attributes.")
    }
    attributes = _attributes(first(span, "attributes", "span_attributes", "tags")) | columns
    events = list(_events(first(span, "events", "span_events", "logs")))
    references = span.get("references") or [{}]
    parent = first(span, "parent_span_id", "parent_id") or dig(references[0], "spanID")
    started = first(span, "start_time_unix_nano", "start_time", "timestamp")
    ids = Span(
        id=string(
            dig(span, "context", "span_id") or first(span, "span_id", "context.span_id", "id")
        ),
        parent=string(parent) if string(parent).strip("0") else "",
        trace=string(
            dig(span, "context", "trace_id") or first(span, "trace_id", "context.trace_id")
        ),
        call=call_of(time=started),
        name=string(span.get("name")),
    )
    status = (
        dig(span, "status", "code") or dig(span, "status", "status_code") or span.get("status_code")
    )
    failed = status == 2 or "error" in string(status).lower() or bool(attributes.get("error.type"))
    return traced_of(ids, attributes, events, thread, failed).draft(cursor)


def _events(listed: Any) -> Iterator[SpanEvent]:
    for event in map(snake_cased, listed if isinstance(listed, list) else []):
        attributes = _attributes(first(event, "attributes", "fields"))
        name = first(event, "name", "event_name") or first(attributes, "event.name", "event")
        yield SpanEvent(string(name), attributes, loaded(_value(event.get("body"))))


def _attributes(listed: Any) -> Record:
    listed = loaded(listed)
    if isinstance(listed, list):
        return {string(dig(pair, "key")): _value(dig(pair, "value")) for pair in listed}
    return listed if isinstance(listed, dict) else {}


def _value(value: Any) -> Any:
    """A value without the wrapper in which OTLP names its type."""
    if not isinstance(value, dict) or len(value) != 1:
        return value
    kind, inner = next(iter(snake_cased(value).items()), ("", None))
    if kind == "array_value":
        return [_value(item) for item in dig(inner, "values") or []]
    if kind == "kvlist_value":
        return _attributes(dig(inner, "values"))
    if kind == "int_value":
        return int(inner or 0)
    return inner if kind.endswith("_value") else value
