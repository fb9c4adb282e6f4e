"""Small logs for the formats' tests, read with a check of what every trace promises."""

import json

from ctxsweep.logs.read import read_upload
from ctxsweep.logs.trace import Trace
from ctxsweep.runtime.history.messages import calls_of, role_of, text_of
from ctxsweep.runtime.history.validity import broken_pairs


def user(text):
    return {"role": "user", "content": text}


def reply(text="Done.", *call_ids, arguments='{"path": "a.py"}'):
    function = {"name": "read", "arguments": arguments}
    calls = [{"id": call_id, "type": "function", "function": function} for call_id in call_ids]
    return {"role": "assistant", "content": text, "tool_calls": calls}


def result(call_id, text="ok"):
    return {"role": "tool", "tool_call_id": call_id, "content": text}


def chat(system, question):
    opening = [{"role": "system", "content": system}, user(question)]
    return [*opening, reply("", "c1"), result("c1"), reply()]


CHAT = chat("Be exact.", "Lee el año 港.")


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def assert_canonical(trace):
    messages = trace.messages
    assert [message.id for message in messages] == [f"m{i}" for i in range(len(messages))]
    assert broken_pairs(messages[:-1] if calls_of(messages[-1]) else messages) is None
    assert all(role_of(messages[index]) == "assistant" for index in trace.calls)
    assert all(index >= trace.carried for index in trace.calls)
    stored = Trace.from_content(trace.content)
    assert (stored.messages, stored.calls, stored.carried) == (messages, trace.calls, trace.carried)
    assert (stored.side_calls, stored.digest) == (trace.side_calls, trace.digest)


def checked(reading):
    assert reading.errors == []
    assert len({trace.name for trace in reading.traces}) == len(reading.traces)
    for trace in reading.traces:
        assert_canonical(trace)
    return reading


def read(log):
    """`log` is a file's bytes, or its one JSON value."""
    return checked(read_upload("log", log if isinstance(log, bytes) else lines(log)))


def only(log):
    (trace,) = read(log).traces
    return trace


def refusal(data, **options):
    reading = read_upload("log", data, **options)
    assert reading.traces == []
    (error,) = reading.errors
    return error


def texts(trace):
    return [text_of(message) for message in trace.messages]


def roles(trace):
    return " ".join(map(role_of, trace.messages))


def counts(reading):
    """Conversations, model calls and tool calls."""
    turns = [m for t in reading.traces for m in t.messages[t.carried :] if m.type == "ai"]
    return len(reading.traces), len(turns), sum(len(calls_of(turn)) for turn in turns)
