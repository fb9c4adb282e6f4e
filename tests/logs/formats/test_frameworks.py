"""One conversation, as each framework writes it."""

import json

import pytest

from tests.logs.logs import lines, only, read, reply, roles, user
from tests.logs.one_chat import ARGUMENTS, CHAT, assert_is_the_chat, assert_reads_alike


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


@pytest.mark.parametrize("log", [log for _, log in FRAMEWORKS])
def test_each_format_reads_the_same_however_it_was_saved(log):
    assert_reads_alike([log])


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
