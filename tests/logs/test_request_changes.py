"""What a trace keeps of each request: what changed since the last, and whether it was cached."""

import pytest

from ctxsweep.logs.read import read_paths
from ctxsweep.logs.trace import Difference, Request
from ctxsweep.runtime.history.tokens import TokenCounter
from tests.histories import CASES
from tests.logs.logs import checked, lines, only, reply, user
from tests.logs.test_rebuild import VIEWS, conversation, runs

MARK = {"cache_control": {"type": "ephemeral"}}


def requests(trace):
    return [call.request for call in trace.calls.values()]


def case(name):
    return checked(read_paths([CASES / f"bills/{name}.jsonl.gz"])).traces[0]


def test_an_agent_that_only_extends_its_history_changes_nothing():
    assert set(requests(case("plain"))) == {Request(asks_for_cache=True)}
    assert set(requests(case("never-cached"))) == {Request(asks_for_cache=False)}


def test_a_changed_system_prompt_is_shown_where_it_first_differs():
    opening, second, *rest = requests(case("clock-in-prompt"))
    assert opening.system_change is None
    assert second.system_change.before.startswith("The time is 09:00:00.")
    assert second.system_change.after.startswith("The time is 09:00:20.")
    assert all(r.system_change and not (r.tools_change or r.history_edited) for r in rest)


def test_tools_change_when_their_order_does_but_not_when_a_cache_mark_moves():
    a, b = ({"type": "function", "function": {"name": name}} for name in "ab")
    calls = runs("a", conversation("a", 2))
    for call, tools in zip(calls, [[a, b], [a, b | MARK], [b, a], [b, a]], strict=True):
        call["extra"]["invocation_params"] = {"tools": tools}
    changes = [request.tools_change for request in requests(only(lines(*calls)))]
    assert [isinstance(change, Difference) for change in changes] == [False, False, True, False]
    assert '"name": "a"' in changes[2].before[:55]
    assert '"name": "b"' in changes[2].after[:55]


@pytest.mark.parametrize(
    ("view", "edited"),
    [("whole", []), ("masked", [6, 10]), ("pinned task", [6, 8, 10, 12])],
)
def test_an_edited_history_is_marked_and_its_size_is_kept(view, edited):
    trace = only(lines(*runs("a", conversation("a"), VIEWS[view], "t")))
    assert [at for at, call in trace.calls.items() if call.request.history_edited] == edited
    assert [r.tokens is not None for r in requests(trace)[1:3]] == [False, bool(edited)]
    if view == "pinned task":
        sent = trace.messages[:2] + trace.messages[10:12]
        assert trace.calls[12].request.tokens == TokenCounter().total(sent)


@pytest.mark.parametrize(
    ("fields", "asks"),
    [
        ({}, False),
        (MARK, True),
        ({"system": [{"type": "text", "text": "Help.", **MARK}]}, True),
        ({"system": [{"text": "Help."}, {"cachePoint": {"type": "default"}}]}, True),
        ({"messages": [user([{"type": "text", "text": "Hi", **MARK}])]}, True),
        ({"tools": [{"name": "get", "input_schema": {"properties": MARK}}]}, False),
    ],
)
def test_cache_marks_are_found_wherever_a_request_holds_them(fields, asks):
    record = {"messages": [user("Hi")], **fields, "response": {"choices": [{"message": reply()}]}}
    assert requests(only(record)) == [Request(asks_for_cache=asks)]


def test_a_log_cannot_tell_what_it_does_not_hold():
    assert requests(only([user("Hi"), reply() | {"model": "m"}])) == [None]
    without_arguments = runs("a", conversation("a", 1))
    assert requests(only(lines(*without_arguments))) == [Request(asks_for_cache=None)] * 2
