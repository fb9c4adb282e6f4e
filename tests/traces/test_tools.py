"""One conversation, as each tracing tool and each framework writes it."""

import gzip
import io
import json
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard

from ctxsweep.traces.usage import call_of
from tests.traces.logs import lines, only, read, refusal, reply, result, roles, texts, user

ARGUMENTS = {"path": "a.py"}
CHAT = [
    {"role": "system", "content": "Help."},
    user("Año?"),
    reply("", "c1"),
    result("c1"),
    reply(),
]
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


def assert_is_the_chat(trace):
    assert roles(trace) == "system user assistant tool assistant"
    assert texts(trace)[:2] + texts(trace)[4:] == ["Help.", "Año?", "Done."]
    assert "ok" in texts(trace)[3]
    assert [(c["name"], c["args"]) for c in trace.messages[2].tool_calls] == [("read", ARGUMENTS)]


def assert_has_the_calls(reading):
    (trace,) = reading.traces
    assert_is_the_chat(trace)
    assert [tool["function"] for tool in trace.tools] == [SCHEMA]
    usage = {"prompt_tokens": 2000, "completion_tokens": 30, "cached_tokens": 1024}
    for at in (2, 4):
        call = replace(trace.calls[at], cache_write_tokens=None)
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


def gemini(call="functionCall", response="functionResponse"):
    return [
        {"role": "user", "parts": [{"text": "Año?"}]},
        {"role": "model", "parts": [{"text": None, call: {"name": "read", "args": ARGUMENTS}}]},
        {"role": "user", "parts": [{response: {"name": "read", "response": {"result": "ok"}}}]},
        {"role": "model", "parts": [{"text": "Hm.", "thought": True}, {"text": "Done."}]},
    ]


def pydantic(kind, part_kind, **part):
    instructions = "Help." if kind == "request" else None
    return {"kind": kind, "instructions": instructions, "parts": [{"part_kind": part_kind, **part}]}


def helped(*messages):
    return {"system": "Help.", "messages": [user("Año?"), *messages]}


USE = {"toolCallId": "c1", "toolName": "read"}
DONE = {"type": "text", "text": "Done."}
FRAMEWORKS = [
    ("gemini", {"systemInstruction": {"parts": [{"text": "Help."}]}, "contents": gemini()}),
    (
        "gemini",
        {
            "config": {"system_instruction": "Help."},
            "contents": gemini("function_call", "function_response")[:3],
            "response": {"candidates": [{"content": gemini()[3]}]},
        },
    ),
    (
        "bedrock",
        {
            "system": [{"text": "Help."}, {"cachePoint": {"type": "default"}}],
            "messages": [
                {
                    "role": "user",
                    "content": [{"text": "Año?"}, {"cachePoint": {"type": "default"}}],
                },
                {
                    "role": "assistant",
                    "content": [
                        {"toolUse": {"toolUseId": "c1", "name": "read", "input": ARGUMENTS}}
                    ],
                },
                {
                    "role": "user",
                    "content": [
                        {"toolResult": {"toolUseId": "c1", "content": [{"json": {"is": "ok"}}]}}
                    ],
                },
            ],
            "response": {
                "output": {"message": {"role": "assistant", "content": [{"text": "Done."}]}}
            },
        },
    ),
    (
        "vercel-ai",
        helped(
            {"role": "assistant", "content": [{"type": "tool-call", **USE, "args": ARGUMENTS}]},
            {"role": "tool", "content": [{"type": "tool-result", **USE, "result": "ok"}]},
            reply(),
        ),
    ),
    (
        "vercel-ai",
        helped(
            {
                "role": "assistant",
                "parts": [
                    {"type": "step-start"},
                    {
                        "type": "tool-read",
                        "toolCallId": "c1",
                        "state": "output-available",
                        "input": ARGUMENTS,
                        "output": "ok",
                    },
                    {"type": "step-start"},
                    DONE,
                    {"type": "data-weather", "data": 1},
                ],
            }
        ),
    ),
    (
        "vercel-ai",
        helped(
            {
                **reply(),
                "toolInvocations": [{**USE, "state": "result", "args": ARGUMENTS, "result": "ok"}],
            }
        ),
    ),
    (
        "pydantic-ai",
        [
            pydantic("request", "user-prompt", content="Año?"),
            pydantic(
                "response",
                "tool-call",
                tool_name="read",
                args=json.dumps(ARGUMENTS),
                tool_call_id="c1",
            ),
            pydantic(
                "request", "retry-prompt", tool_name="read", content="not ok", tool_call_id="c1"
            ),
            pydantic("response", "text", content="Done."),
        ],
    ),
    (
        "cline",
        helped(
            reply("Looking.\n<read>\n<path>a.py</path>\n</read>"),
            user(
                [
                    {"type": "text", "text": "[read for 'a.py'] Result:"},
                    {"type": "text", "text": "ok"},
                ]
            ),
            reply(),
        ),
    ),
    (
        "tau2-bench",
        {
            "info": {"environment_info": {"policy": "Help."}},
            "simulations": [
                {
                    "messages": [
                        {**reply("", "u1"), "role": "user"},
                        {"role": "tool", "id": "u1", "content": "unseen", "requestor": "user"},
                        *CHAT[1:3],
                        {"role": "tool", "id": "c1", "content": "ok", "requestor": "assistant"},
                        reply(),
                    ]
                }
            ],
        },
    ),
]


@pytest.mark.parametrize(("name", "log"), FRAMEWORKS)
def test_a_frameworks_messages_give_the_conversation(name, log):
    reading = read(log)
    assert_is_the_chat(reading.traces[0])
    assert (reading.traces[0].format, reading.warnings) == (name, [])


def test_an_adk_session_has_usage_and_no_partial_events():
    usage = {"promptTokenCount": 50, "candidatesTokenCount": 9, "thoughtsTokenCount": 3}
    said = [
        {"author": "a", "invocationId": "i", "content": c, "usageMetadata": usage} for c in gemini()
    ]
    said.insert(3, {**said[3], "partial": True})
    trace = only({"id": "s", "events": said})
    assert roles(trace) == "user assistant tool assistant"
    assert [(call.input_tokens, call.output_tokens) for call in trace.calls.values()] == [
        (50, 12)
    ] * 2
    assert only(lines(*said)).digest == trace.digest


@pytest.mark.parametrize("records", [*EXPORTS.values(), *([log] for _, log in FRAMEWORKS)])
def test_each_format_reads_the_same_however_it_was_saved(records):
    text = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    pretty = "\n\n".join(json.dumps(record, indent=2) for record in records)
    saved = [
        text.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        pretty.replace("\n", "\r").encode("utf-16"),
        gzip.compress(text.encode()),
        zstandard.compress(json.dumps(records).encode()),
    ]
    assert {only(data).digest for data in saved} == {only(text.encode()).digest}


@pytest.mark.parametrize(
    ("message", "name"),
    [
        (
            {"role": "assistant", "content": [DONE, {"type": "function-invocation"}]},
            "function-invocation",
        ),
        ({"role": "assistant", "content": [{"callTool": {"name": "read"}}]}, "callTool"),
        ({"role": "assistant", "content": "Hm.", "tool_uses": [{"name": "read"}]}, "tool_uses"),
        ({"role": "user", "content": "Hm.", "toolResults": [{"id": "c1"}]}, "toolResults"),
        ({"role": "user", "content": [{"type": "tool_use", "name": "read"}]}, "tool_use"),
        ({"role": "assistant", "content": "Hm.", "items": [{"name": "read", "args": {}}]}, "items"),
        ({"role": "assistant", "content": [{"name": "read", "arguments": "{}"}]}, "content"),
        ({"role": "model", "parts": [{"text": "Hm."}, {"functionUse": {"id": 1}}]}, "function_use"),
    ],
)
def test_a_call_or_a_result_that_is_not_understood_is_named(message, name):
    (warning,) = read([user("Hi"), reply("Hello."), message, reply()]).warnings
    assert warning.startswith("log, message 3: ") and f"`{name}`" in warning


def test_a_reply_that_is_not_understood_is_named():
    log = {"messages": [user("Hi"), reply(), user("Bye")], "outputs": {"said": ["Bye."]}}
    assert "`outputs` seems to hold the reply" in read(log).warnings[0]


@pytest.mark.parametrize(
    "usage",
    [
        {
            "input_tokens": 100,
            "cache_read_input_tokens": 600,
            "cache_creation_input_tokens": 300,
            "cache_creation": {"ephemeral_1h_input_tokens": 200},
        },
        {
            "input_tokens": 1000,
            "input_token_details": {
                "cache_read": 600,
                "cache_creation": 0,
                "ephemeral_5m_input_tokens": 100,
                "ephemeral_1h_input_tokens": 200,
            },
        },
        {
            "inputTokens": 100,
            "cacheReadInputTokens": 600,
            "cacheWriteInputTokens": 300,
            "cacheDetails": [{"ttl": "1h", "inputTokens": 200}],
        },
        {
            "input_tokens": 1000,
            "cache_read_tokens": 600,
            "cache_write_tokens": 300,
            "cache_write_1h_tokens": 200,
        },
    ],
)
def test_each_providers_usage_has_its_one_hour_writes(usage):
    call = call_of(usage)
    assert (call.input_tokens, call.cache_read_tokens) == (1000, 600)
    assert (call.cache_write_tokens, call.cache_write_1h_tokens) == (300, 200)
