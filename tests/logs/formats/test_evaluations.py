"""ATIF trajectories and Inspect logs."""

import io
import struct
import zipfile
import zlib

import pytest
import zstandard

from ctxsweep.logs.trace import Call
from tests.logs.logs import lines, only, read, refusal, reply, roles, texts, user


def trajectory(*steps, **more):
    agent = {"model_name": "gpt"}
    return {"schema_version": "ATIF-v1.7", "agent": agent, "steps": list(steps), **more}


def step(source, message, *results, **more):
    return {"source": source, "message": message, "observation": {"results": list(results)}, **more}


def test_atif_observations_with_and_without_call_ids():
    calls = [{"tool_call_id": i, "function_name": "keys", "arguments": {}} for i in "abc"]
    results = [{"content": "screen"}, {"source_call_id": "c", "content": "C"}]
    metrics = {"prompt_tokens": 10, "cached_tokens": 4, "completion_tokens": 2, "cost_usd": 0.5}
    acts = step("agent", "Typing", *results, tool_calls=calls, metrics=metrics)
    trace = only(trajectory(step("user", "Go"), acts, step("agent", "ls", {"content": "a.py"})))
    assert roles(trace) == "user assistant tool tool tool assistant user"
    assert texts(trace) == ["Go", "Typing", "C", "screen", "", "ls", "a.py"]
    assert trace.calls[1] == Call(None, "gpt", 10, 4, None, 2, 0.5)


def test_atif_compactions_copied_context_and_subagents():
    opening = [step("system", "Be exact."), step("user", "Go"), step("agent", "One")]
    boundary = {"context_management": {"type": "compaction", "boundary": "replace"}}
    log = trajectory(
        *opening,
        step("system", "Compacted", {"content": "Summary"}, extra=boundary),
        step("agent", "One", is_copied_context=True),
        step("agent", "Two"),
        subagent_trajectories=[trajectory(*opening, trajectory_id="scout")],
    )
    _, second, subagent = read(log).traces
    assert (texts(second), second.carried) == (["Be exact.", "Summary", "One", "Two"], 3)
    assert subagent.name == "log#scout"


def model_event(message, input_tokens=10, **more):
    usage = {"output_tokens": 2, "total_tokens": 12, "input_tokens_cache_read": 4}
    output = {"model": "gpt", "choices": [{"message": message}]}
    output["usage"] = {**usage, "input_tokens": input_tokens}
    return {"event": "model", "output": output, **more}


ASKS = {"role": "assistant", "id": "1", "tool_calls": [{"id": "a", "function": "read"}]}
DONE = {**reply(), "id": "2"}
FAILS = {"role": "tool", "tool_call_id": "a", "content": "", "error": {"message": "No file"}}
SAMPLE = {
    "id": "q",
    "messages": [user("attachment://h"), ASKS, FAILS, DONE],
    # The first counts cached tokens inside the input, as older versions did.
    "events": [model_event(ASKS, tools=[{"name": "read"}]), model_event(DONE, input_tokens=6)],
    "attachments": {"h": "Go"},
}


def test_inspect_samples():
    trace = only({"eval": {}, "samples": [SAMPLE]})
    assert texts(trace) == ["Go", "", "No file", "Done."]
    assert (trace.messages[2].status, trace.tools[0]["function"]["name"]) == ("error", "read")
    assert trace.calls == dict.fromkeys((1, 3), Call(None, "gpt", 10, 4, None, 2))


def test_inspect_compactions_and_scorers():
    events = [
        model_event(ASKS),
        {"event": "compaction"},
        model_event(DONE, input_refs=[[1, 2]]),
        model_event(reply("Grade: C")),
    ]
    sample = {
        **SAMPLE,
        "events": events,
        "events_data": {"messages": [user("Go"), user("Summary")]},
    }
    reading = read({"eval": {}, "samples": [sample]})
    assert texts(reading.traces[1]) == ["Summary", "Done."]
    assert "outside the conversation" in reading.warnings[0]


def archive(name, data, method):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as target:
        if method == "deflate":
            target.writestr(name, data)
        else:
            target.writestr(name, zstandard.compress(data), zipfile.ZIP_STORED)
    packed = bytearray(buffer.getvalue())
    if method == "zstandard":
        directory = packed.rindex(b"PK\x01\x02")
        for offset, form, value in (
            (10, "<H", 93),
            (16, "<I", zlib.crc32(data)),
            (24, "<I", len(data)),
        ):
            struct.pack_into(form, packed, directory + offset, value)
    return bytes(packed)


@pytest.mark.parametrize("method", ["deflate", "zstandard"])
def test_eval_archives(method):
    data = archive("samples/q_epoch_1.json", lines(SAMPLE) + b" " * 5000, method)
    assert only(data).digest == only({"eval": {}, "samples": [SAMPLE]}).digest
    assert "once unpacked" in refusal(data, max_bytes=2000)
    assert "the archive is damaged" in refusal(data[:-30])
    assert "without its samples" in refusal(archive("header.json", b"[]", method))
