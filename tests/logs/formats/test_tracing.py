"""One conversation, as each tracing tool exports it."""

import io
import json
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ctxsweep.logs.usage import call_of
from tests.logs.logs import lines, read, refusal, reply
from tests.logs.one_chat import ARGUMENTS, CHAT, assert_is_the_chat, assert_reads_alike

SCHEMA = {"name": "read", "description": "Read.", "parameters": {"type": "object"}}
START = 1_750_000_000


def each_call(record):
    """Newest first, as the tools list them."""
    return [record(at, CHAT[:at], CHAT[at]) for at in (4, 2)]


def langsmith(at, request, answer):
    return {
        "id": f"r{at}",
        "run_type": "llm",
        "start_time": datetime.fromtimestamp(START + at, UTC).isoformat(),
        "inputs": {"messages": request, "tools": [SCHEMA]},
        "outputs": {"choices": [{"message": answer}]},
        "extra": {"metadata": {"ls_model_name": "gpt-4o"}},
        "prompt_tokens": 2000,
        "completion_tokens": 30,
        "prompt_token_details": {"cache_read": 1024},
    }


def langfuse(at, request, answer):
    return {
        "id": f"o{at}",
        "trace_id": f"t{at}",
        "type": "GENERATION",
        "start_time": (START + at) * 1000,
        "input": json.dumps([*request, {"role": "tool", "content": {"function": SCHEMA}}]),
        "output": json.dumps(answer),
        "provided_model_name": "gpt-4o",
        "usage_details": {
            "input": 976,
            "input_cache_read": 1024,
            "output": 20,
            "output_reasoning": 10,
            "total": 2030,
        },
        "total_cost": 0,
    }


def span(at, attributes, **fields):
    start = (START + at) * 10**9
    return {
        "span_id": f"s{at}",
        "trace_id": "t",
        "start_time": start,
        "attributes": attributes,
        **fields,
    }


GENAI = {
    "gen_ai.operation.name": "chat",
    "gen_ai.request.model": "gpt-4o",
    "gen_ai.tool.definitions": json.dumps([SCHEMA]),
    "gen_ai.usage.input_tokens": 2000,
    "gen_ai.usage.output_tokens": 30,
    "gen_ai.usage.cache_read.input_tokens": 1024,
}


def in_parts(message):
    part = {"type": "text", "content": message["content"]}
    if message.get("tool_calls"):
        part = {"type": "tool_call", "id": "c1", "name": "read", "arguments": ARGUMENTS}
    elif message["role"] == "tool":
        part = {"type": "tool_call_response", "id": "c1", "response": "ok"}
    return {"role": message["role"], "parts": [part]}


def genai(at, request, answer):
    said = {
        "gen_ai.system_instructions": json.dumps(in_parts(request[0])["parts"]),
        "gen_ai.input.messages": json.dumps(list(map(in_parts, request[1:]))),
        "gen_ai.output.messages": json.dumps([in_parts(answer)]),
    }
    return span(at, GENAI | said)


def flat(value, prefix):
    if not isinstance(value, dict | list):
        return {prefix: value}
    pairs = value.items() if isinstance(value, dict) else enumerate(value)
    return {k: v for key, inner in pairs for k, v in flat(inner, f"{prefix}.{key}").items()}


def indexed(at, request, answer):
    return span(at, GENAI | flat(request, "gen_ai.prompt") | flat([answer], "gen_ai.completion"))


def events(at, request, answer):
    listed = [
        {"name": f"gen_ai.{m['role']}.message", "body": {**m, "id": m.get("tool_call_id")}}
        for m in request
    ]
    return span(at, GENAI, events=[*listed, {"name": "gen_ai.choice", "body": {"message": answer}}])


def openinference(at, request, answer):
    def wrapped(message):
        calls = [{"tool_call": call} for call in message.get("tool_calls", [])]
        return {"message": {**message, "tool_calls": calls}}

    llm = {
        "model_name": "gpt-4o",
        "input_messages": list(map(wrapped, request)),
        "output_messages": [wrapped(answer)],
        "tools": [{"tool": {"json_schema": json.dumps(SCHEMA)}}],
        "token_count": {"prompt": 2000, "completion": 30, "prompt_details": {"cache_read": 1024}},
    }
    return span(at, {"openinference.span.kind": "LLM", **flat(llm, "llm")})


def typed(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": pairs(value)}}
    if isinstance(value, list):
        return {"arrayValue": {"values": list(map(typed, value))}}
    return {"intValue": str(value)} if isinstance(value, int) else {"stringValue": value or ""}


def pairs(attributes):
    return [{"key": key, "value": typed(value)} for key, value in attributes.items()]


def otlp(spans):
    spans = [
        {
            "spanId": s["span_id"],
            "traceId": "t",
            "startTimeUnixNano": str(s["start_time"]),
            "attributes": pairs(s["attributes"]),
        }
        for s in spans
    ]
    return {"resourceSpans": [{"resource": {}, "scopeSpans": [{"spans": spans}]}]}


def otlp_logs(spans):
    records = [
        {
            "spanId": s["span_id"],
            "traceId": "t",
            "timeUnixNano": str(s["start_time"]),
            "eventName": e["name"],
            "body": typed(e["body"]),
        }
        for s in spans
        for e in s["events"]
    ]
    return {"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]}


def jaeger(at, request, answer):
    tags = [{"key": k, "value": v} for k, v in genai(at, request, answer)["attributes"].items()]
    return {"spanID": f"s{at}", "traceID": "t", "startTime": (START + at) * 10**6, "tags": tags}


def mlflow(at, request, answer):
    attributes = {
        "mlflow.spanType": "CHAT_MODEL",
        "mlflow.spanInputs": {"model": "gpt-4o", "messages": request, "tools": [SCHEMA]},
        "mlflow.spanOutputs": {"choices": [{"message": answer}]},
        "mlflow.chat.tokenUsage": {
            "input_tokens": 2000,
            "output_tokens": 30,
            "cache_read_input_tokens": 1024,
        },
    }
    return span(at, {key: json.dumps(value) for key, value in attributes.items()})


EXPORTS = {
    "langsmith": each_call(langsmith),
    "langsmith page": [{"runs": each_call(langsmith), "cursors": {}}],
    "langsmith tree": [{"run_type": "chain", "id": "root", "child_runs": each_call(langsmith)}],
    "langsmith v2": [
        {
            **run,
            "run_type": "LLM",
            "parent_run_ids": ["root"],
            "prompt_token_details": {"raw": {"cache_read": 1024}},
        }
        for run in each_call(langsmith)
    ],
    "langfuse": each_call(langfuse),
    "langfuse page": [{"data": each_call(langfuse), "meta": {"page": 1}}],
    "langfuse trace": [{"id": "t", "timestamp": START, "observations": each_call(langfuse)}],
    "genai": each_call(genai),
    "genai by index": each_call(indexed),
    "genai events": each_call(events),
    "genai in otlp": [otlp(each_call(genai))],
    "genai in otlp logs": [otlp(each_call(events)), otlp_logs(each_call(events))],
    "genai in jaeger": [{"data": [{"traceID": "t", "spans": each_call(jaeger)}]}],
    "openinference": [otlp(each_call(openinference))],
    "two libraries": each_call(genai)
    + [
        {**s, "span_id": f"x{n}", "trace_id": "u", "name": "LLM"}
        for n, s in enumerate(each_call(openinference))
    ],
    "mlflow": [{"info": {}, "data": {"spans": each_call(mlflow)}}],
}


def assert_has_the_calls(reading):
    (trace,) = reading.traces
    assert_is_the_chat(trace)
    assert [tool["function"] for tool in trace.tools] == [SCHEMA]
    usage = {"prompt_tokens": 2000, "completion_tokens": 30, "cached_tokens": 1024}
    for at in (2, 4):
        call = replace(trace.calls[at], cache_write_tokens=None, request=None)
        assert call == call_of(usage, "gpt-4o", START + at)
    assert reading.warnings == []


@pytest.mark.parametrize("name", EXPORTS)
def test_a_tools_export_gives_the_conversation_and_its_calls(name):
    assert_has_the_calls(read(lines(*EXPORTS[name])))


def test_a_bulk_export_is_parquet_with_json_as_text():
    rows = [
        {k: json.dumps(v) if isinstance(v, dict) else v for k, v in run.items()}
        | {"start_time": datetime.fromisoformat(run["start_time"]), "total_cost": Decimal(0)}
        for run in each_call(langsmith)
    ]
    pq.write_table(pa.Table.from_pylist(rows), file := io.BytesIO())
    assert_has_the_calls(read(file.getvalue()))
    assert "the Parquet file cannot be read" in refusal(file.getvalue()[:-20])


def test_spans_without_their_messages_say_so():
    assert "logged without its messages" in refusal(lines(span(1, GENAI)))


def test_messages_that_an_exporter_cut_off_are_not_taken_for_text():
    cut = genai(2, CHAT[:2], CHAT[2])
    cut["attributes"]["gen_ai.input.messages"] = cut["attributes"]["gen_ai.input.messages"][:30]
    assert "its messages is cut off" in refusal(lines(cut))


def test_one_bad_run_does_not_cost_the_export():
    bad = {**langsmith(9, [{"role": "wizard"}], reply())}
    reading = read(lines(bad, *each_call(langsmith)))
    assert_is_the_chat(reading.traces[0])
    assert "line 1, message 1: a record was left out: the role `wizard`" in reading.warnings[0]


@pytest.mark.parametrize("name", EXPORTS)
def test_each_format_reads_the_same_however_it_was_saved(name):
    assert_reads_alike(EXPORTS[name])
