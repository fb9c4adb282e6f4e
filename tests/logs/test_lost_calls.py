"""What `--strict` refuses: any model call or tool call that is missing from the traces."""

import pytest

from tests.logs.logs import CHAT, lines, read, reply, result, user
from tests.logs.test_rebuild import conversation, run, runs

CALLS = runs("a", conversation("a", 1), thread="t")
LOST = run("x", [user("Other?")], reply("Other."), 9)


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        (lines(*CALLS, LOST | {"inputs": {}}), "without its messages"),
        (lines(*CALLS, LOST | {"inputs": '{"messages": [{"ro'}), "a record was left out"),
        (lines(*CALLS, LOST | {"outputs": None, "prompt_tokens": 0}), "no logged reply"),
        (lines(*CALLS, LOST | {"error": "Cancelled"}), "after it was billed"),
        (lines(*CALLS, LOST)[:-20], "the last line is cut off"),
        (lines({"messages": CHAT}, {"prompt": "Hi", "completion": "Hey"}), "seems to be a model"),
        (lines([user("Hi"), reply("", "c1", "c2"), result("c1"), reply()]), "c2 has no result"),
        (lines([user("Hi"), reply() | {"tool_uses": [{"x": 1}]}]), "was not read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_lost_call_fails_strict(log, cause):
    reading = read(log)
    assert cause in reading.strict_failure()
    assert set(reading.lost_calls) <= set(reading.warnings)


@pytest.mark.parametrize(
    "log",
    [
        lines(*CALLS, run("x", [user("a0?")], None, 0.5, "t", error="RateLimitError")),
        lines({"type": "metadata", "run": 1}, *CALLS),
        lines({"type": "metadata", "run": 1}, *CHAT, {"event": "end"}),
        lines([{"type": "metadata", "run": 1}, *CALLS]),
        lines([user("Hi"), result("stray"), reply()]),
    ],
    ids=[
        "a failed try",
        "a header above calls",
        "a header above messages",
        "in a list",
        "a stray result",
    ],
)
def test_a_warning_that_loses_no_call_passes_strict(log):
    reading = read(log)
    assert reading.warnings
    assert reading.strict_failure() is None
