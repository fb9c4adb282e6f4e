import json
import re

import pytest

from ctxsweep.runs.live.on_trace import score
from tests.histories import ROOT
from tests.runs.live.provider import MODEL, calling, refusal


@pytest.fixture
def replay(ctxsweep, provider):
    flags = [f"--model={MODEL}", f"--base-url={provider.url}", "--no-check", "--json"]
    return lambda *more: ctxsweep("replay", *flags, *more)


@pytest.fixture
def log(tmp_path):
    """An agent that is told a code once and uses it on each later turn, under awkward ids."""
    messages = [{"role": "user", "content": "Watch the order."}]
    for number in range(6):
        call_id = f"call_{number}|{'x' * 50}"
        arguments = json.dumps({"code": "ORD-4471"} if number else {})
        messages.append({"role": "assistant"} | calling("shop.status", arguments, call_id))
        result = "still waiting " * 60 if number else "The code is ORD-4471."
        messages.append({"role": "tool", "tool_call_id": call_id, "content": result})
    (tmp_path / "log.json").write_text(json.dumps(messages))
    return tmp_path / "log.json"


def from_results(body):
    results = " ".join(m["content"] for m in body["messages"] if m["role"] == "tool")
    code = re.search(r"ORD-\d+", results)
    return calling("shop_status", json.dumps({"code": code[0]} if code else {}))


def test_each_strategy_is_scored_beside_the_baseline(replay, provider, log):
    provider.behave = from_results
    printed = replay(log, "--strategy=window:size=4").json
    baseline, window = printed["rows"]
    assert printed["evidence"] == "live"
    assert (baseline["quality"], window["quality"], window["same_tool"]) == (1, 0.5, 1)
    assert window["retention"] is not None
    assert baseline["spent_usd"] + window["spent_usd"] == pytest.approx(provider.bill)
    (tool,) = provider.requests[0]["tools"]
    assert tool["function"]["parameters"]["properties"] == {"code": {"type": "string"}}


def test_every_strategy_is_asked_on_the_same_sampled_turns(replay, provider, log):
    rows = replay(log, "--strategy=window:size=100", "--turns=3").json["rows"]
    assert [row["sampled_turns"] for row in rows] == [3, 3]
    assert len(provider.requests) == 3


def test_a_turn_that_overflows_is_a_miss_and_is_named(replay, provider, log):
    too_long = refusal(400, "maximum context length is 900")
    provider.behave = lambda body: too_long if len(body["messages"]) > 9 else from_results(body)
    (row,) = replay(log, "--strategy=baseline").json["rows"]
    assert (row["endings"], row["quality"]) == ({"context_overflow": 1}, pytest.approx(5 / 6))


@pytest.mark.parametrize("case", ["thinking-blocks", "repeated-call-ids", "parallel-calls"])
def test_another_providers_log_is_accepted_by_a_strict_server(replay, provider, case):
    provider.behave = lambda body: {"content": "Hm."}
    path = ROOT / "tests" / "cases" / f"{case}.json"
    (row,) = replay(path, "--strategy=baseline", "--turns=2").json["rows"]
    assert row["endings"] == {"done": 1}
    sent = [message["content"] for body in provider.requests for message in body["messages"]]
    assert sent and not any(isinstance(content, list) for content in sent)


def test_a_log_with_no_calls_is_refused(replay, tmp_path):
    chat = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    (tmp_path / "chat.json").write_text(json.dumps(chat))
    assert "no tool call" in replay(tmp_path / "chat.json").err


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("run", {"lines": "5", "command": "cat  a.py", "cwd": None}, (True, True, True)),
        ("run", {"command": "head a.py"}, (False, True, True)),
        ("run", {"command": "cat b.py", "lines": 5}, (False, False, True)),
        ("open", {"command": "cat a.py", "lines": 5}, (False, False, False)),
    ],
)
def test_a_call_matches_whole_by_its_values_or_by_its_tool(name, arguments, expected):
    recorded = [{"name": "run", "args": {"command": "cat a.py", "lines": 5}}]
    assert score([{"name": name, "args": arguments}], recorded) == expected
