"""LangSmith's runs, from its client, its API or a bulk export."""

from ctxsweep.logs.content import loaded, string, word
from ctxsweep.logs.cursor import Cursor, Record
from ctxsweep.logs.draft import Draft, Span, SpanKind
from ctxsweep.logs.formats.conversation import thread_in
from ctxsweep.logs.formats.tracing import TracedRecord
from ctxsweep.logs.usage import call_of
from ctxsweep.pricing.fields import dig, first


def is_run(record: Record) -> bool:
    return isinstance(record.get("run_type"), str) and "messages" not in record


def read(run: Record, cursor: Cursor) -> list[Draft]:
    extra = loaded(run.get("extra"))
    metadata = dig(extra, "metadata") or loaded(first(run, "metadata", "custom_metadata"))
    parameters = dig(extra, "invocation_params")
    run_id = string(first(run, "id", "run_id"))
    # The second version of the API lists all its ancestors, from the root down.
    parent = string(run.get("parent_run_id") or (loaded(run.get("parent_run_ids")) or [""])[-1])
    is_call = word(run["run_type"]) in ("llm", "chat_model")
    is_root = not parent and run.get("is_root") is not False and word(run["run_type"]) == "chain"
    model = (
        dig(metadata, "ls_model_name") or dig(parameters, "model") or dig(parameters, "model_name")
    )
    # A run's own counts are the sum of those of the calls inside it.
    call = call_of(time=run.get("start_time"))
    if is_call:
        details = loaded(run.get("prompt_token_details"))
        counts = {**run, "prompt_token_details": dig(details, "raw") or details}
        usage = dig(metadata, "usage_metadata") or run.get("token_usage") or counts
        call = call_of(usage, model, run.get("start_time"), run.get("total_cost"))
    span_kind = SpanKind.CALL if is_call else SpanKind.FINAL_STATE if is_root else SpanKind.OTHER
    trace_id = string(run.get("trace_id")) or (run_id if is_root else "")
    traced = TracedRecord(
        "langsmith",
        Span(span_kind, run_id, parent, trace_id, call),
        # A run's `session_id` is its project. Only the one in its metadata is a thread.
        thread_in(metadata) or string(run.get("thread_id")),
        run.get("inputs"),
        run.get("outputs"),
        tools=dig(parameters, "tools") or dig(parameters, "functions"),
        failed=bool(run.get("error")),
        parameters=parameters,
    )
    drafts = [traced.draft(cursor)]
    for child in cursor.each(run.get("child_runs"), "child run"):
        drafts += read(child, cursor)
    return drafts
