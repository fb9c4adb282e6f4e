"""smolagents' spans, whose histories have the roles `tool-call` and `tool-response`."""

import json

import pytest

from ctxsweep.runtime.history.messages import calls_of
from tests.logs.logs import counts, read, roles, texts, user


def calling(*calls):
    listed = [
        {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}
        for call_id, name, arguments in calls
    ]
    return listed, {"role": "tool-call", "content": f"Calling tools:\n{listed}"}


def response(text):
    return {"role": "tool-response", "content": [{"type": "text", "text": text}]}


def span(number, history, answer):
    attributes = {
        "openinference.span.kind": "LLM",
        "input.value": json.dumps({"messages": history}),
        "output.value": json.dumps({"role": "assistant", **answer}),
        "llm.token_count.prompt": 100 * number,
    }
    context = {"trace_id": "t", "span_id": str(number)}
    return {"name": "generate", "context": context, "start_time": number, "attributes": attributes}


@pytest.mark.parametrize("as_enum", [False, True])
def test_a_tool_calling_agents_steps_are_one_conversation(as_enum):
    calls, said = calling(("c1", "look", {"shelf": 1}), ("c2", "look", {"shelf": None}))
    history = [user("Count."), said, response("Observation:\nFour.")]
    if as_enum:
        names = [m["role"].upper().replace("-", "_") for m in history]
        history = [m | {"role": f"MessageRole.{n}"} for m, n in zip(history, names, strict=True)]
    reading = read(
        [span(1, history[:1], {"tool_calls": calls}), span(2, history, {"content": "4"})]
    )
    assert (counts(reading), reading.warnings) == ((1, 2, 2), [])
    assert texts(reading.traces[0]) == ["Count.", "", "Observation:\nFour.", "", "4"]


def test_a_code_agents_step_is_one_turn_and_its_error_the_users_message():
    _, said = calling(("call_1", "python_interpreter", "print(look())"))
    thought = {"role": "assistant", "content": "Thought: I will look."}
    history = [user("Count."), thought, said, response("Observation:"), response("Error: no")]
    reading = read([span(1, history[:1], thought), span(2, history, {"content": "None."})])
    (trace,) = reading.traces
    assert (roles(trace), reading.warnings) == ("user assistant tool user assistant", [])
    assert calls_of(trace.messages[1])[0]["args"] == {"code": "print(look())"}
    assert [call.input_tokens for call in trace.calls.values()] == [100, 200]
