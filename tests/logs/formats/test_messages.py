"""The formats that are a list of messages."""

import pytest
from langchain_core.load import dumpd
from langchain_core.messages import (
    AIMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
    messages_to_dict,
)

from ctxsweep.logs.trace import Call, Request
from tests.logs.logs import CHAT, lines, only, read, reply, result, roles, texts, user

THINKING = {"type": "thinking", "thinking": "Hm.", "signature": "s"}
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
FUNCTION = {"name": "read", "description": "Reads.", "parameters": {"type": "object"}}
SCHEMA = {"type": "function", "function": FUNCTION}


def test_legacy_function_calls_are_paired():
    asks = {"role": "assistant", "function_call": {"name": "read", "arguments": '{"n": 1}'}}
    answers = {"role": "function", "name": "read", "content": "ok"}
    reading = read({"messages": [user("Go"), *[asks, answers] * 2], "functions": [FUNCTION]})
    assert roles(reading.traces[0]) == "user assistant tool assistant tool"
    assert (reading.traces[0].tools, reading.warnings) == ([SCHEMA], [])


@pytest.mark.parametrize("rows", [[{"type": "hotel", "id": "h_1"}], {"id": "h_1"}, [1, "h_1"]])
def test_a_result_that_is_data_stays_readable(rows):
    assert "h_1" in texts(only([user("Go"), reply("", "a"), result("a", rows)]))[2]


def test_a_log_of_requests_is_one_conversation_with_each_calls_usage():
    def request(stop, prompt):
        usage = {"prompt_tokens": prompt, "prompt_tokens_details": {"cached_tokens": 4}}
        response = {"choices": [{"message": CHAT[stop]}], "usage": usage, "model": "gpt-4o"}
        return {"request": {"messages": CHAT[:stop]}, "response": {**response, "created": stop}}

    trace = only(lines(request(2, 10), request(4, 20)))
    assert trace.messages == only(CHAT).messages
    assert trace.calls == {
        2: Call(2, "gpt-4o", 10, 4, request=Request(asks_for_cache=False)),
        4: Call(4, "gpt-4o", 20, 4, request=Request(asks_for_cache=False)),
    }


def test_the_model_is_the_one_that_made_most_calls():
    log = [user("Go"), *({**reply(), "model": model} for model in "abba" + "b")]
    assert only({"model": "a", "messages": log}).model == "b"


def test_anthropic_blocks():
    image = {"type": "image", "source": {"media_type": "image/png", "data": "AAAA"}}
    uses = [{"type": "tool_use", "id": i, "name": "read", "input": {"n": i}} for i in "ab"]
    results = [
        {"type": "tool_result", "tool_use_id": "a", "content": [image]},
        {"type": "tool_result", "tool_use_id": "b", "content": "No.", "is_error": True},
    ]
    usage = {"input_tokens": 3, "cache_read_input_tokens": 50, "cache_creation_input_tokens": 7}
    messages = [
        user("Go"),
        {"role": "assistant", "content": [THINKING, *uses], "usage": usage},
        user([*results, {"type": "text", "text": "Hurry."}]),
    ]
    tool = {"name": "read", "description": "Reads.", "input_schema": {"type": "object"}}
    trace = only({"system": "Be exact.", "messages": messages, "tools": [tool]})
    assert (trace.format, trace.tools) == ("anthropic", [SCHEMA])
    assert roles(trace) == "system user assistant tool tool user"
    assert [message.content for message in trace.messages[2:4]] == [[THINKING], [IMAGE]]
    assert [call["args"] for call in trace.messages[2].tool_calls] == [{"n": "a"}, {"n": "b"}]
    assert trace.messages[4].status == "error"
    assert trace.calls == {2: Call(None, None, 60, 50, 7)}


def test_a_compaction_block_starts_a_segment():
    compacted = reply([{"type": "compaction", "content": "So far"}, {"type": "text", "text": "On"}])
    first, second = read([*CHAT, user("More"), compacted]).traces
    assert (len(first.messages), texts(second)) == (6, ["Be exact.", "So far", "On"])


def test_the_items_of_one_response_are_one_turn():
    items = [
        user([{"type": "input_image", "image_url": IMAGE["image_url"]["url"]}]),
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm."}]},
        {"type": "function_call", "id": "fc", "call_id": "a", "name": "read", "arguments": "{}"},
        {"type": "custom_tool_call", "call_id": "b", "name": "patch", "input": "*** a.py"},
        {"type": "function_call_output", "call_id": "a", "output": "1"},
        {"type": "custom_tool_call_output", "call_id": "b", "output": "2"},
    ]
    output = [reply([{"type": "output_text", "text": "Done."}])]
    usage = {"input_tokens": 30, "input_tokens_details": {"cached_tokens": 20}}
    log = {
        "instructions": "Be exact.",
        "input": items,
        "response": {"output": output, "usage": usage},
    }
    trace = only(log)
    assert roles(trace) == "system user assistant tool tool assistant"
    assert trace.messages[1].content == [IMAGE]
    assert trace.messages[2].content == [{"type": "reasoning", "reasoning": "Hm."}]
    assert trace.messages[2].tool_calls[1]["args"] == {"input": "*** a.py"}
    assert trace.calls == {5: Call(None, None, 30, 20, request=Request(asks_for_cache=False))}


@pytest.mark.parametrize(
    "dump",
    [
        dumpd,
        messages_to_dict,
        lambda messages: {"messages": [message.model_dump() for message in messages]},
        lambda messages: [{**record, "lc": 2} for record in dumpd(messages)],
    ],
)
def test_langchain_dumps(dump):
    usage = {"input_tokens": 30, "output_tokens": 2, "total_tokens": 32}
    asks = AIMessage(
        [THINKING, {"type": "tool_use", "id": "a", "name": "read", "input": {"n": 1}}],
        tool_calls=[{"id": "a", "name": "read", "args": {"n": 1}}],
        invalid_tool_calls=[{"id": "b", "name": "read", "args": "{n", "error": None}],
        usage_metadata={**usage, "input_token_details": {"cache_read": 20, "cache_creation": 5}},
        response_metadata={"model_name": "claude"},
    )
    results = [
        ToolMessage("1", tool_call_id="a"),
        ToolMessage("", tool_call_id="b", status="error"),
    ]
    trace = only(dump([SystemMessage("Be exact."), HumanMessage("Go"), asks, *results]))
    assert (trace.format, roles(trace)) == ("langchain", "system user assistant tool tool")
    assert trace.messages[2].content == [THINKING]
    assert [call["args"] for call in trace.messages[2].tool_calls] == [
        {"n": 1},
        {"arguments": "{n"},
    ]
    assert trace.messages[4].status == "error"
    assert trace.calls == {2: Call(None, "claude", 30, 20, 5, 2)}


def test_swe_agent_results_and_demonstrations():
    demo = [{**message, "agent": "main", "is_demo": True} for message in (user("E.g."), reply())]
    observation = {"role": "tool", "content": "ok", "tool_call_ids": ["a", "b"]}
    trace = only({"history": [*demo, user("Go"), reply("", "a", "b"), observation]})
    assert (trace.format, trace.carried) == ("swe-agent", 2)
    assert roles(trace) == "user assistant user assistant tool tool"
