import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.history.messages import with_text
from ctxsweep.runtime.history.validity import check_view
from tests.histories import conversation, exchange

MESSAGES = conversation(exchange("a"), exchange("b"))


def findings_of(indices, cap=None):
    return check_view([MESSAGES[index] for index in indices], History(MESSAGES), cap)


@pytest.mark.parametrize(
    ("indices", "finding", "reason"),
    [
        ([0, 1, 3, 4, 5], "invalid", "result for a follows no such call"),
        ([0, 1, 2, 4, 5], "invalid", "call a has no result"),
        ([0, 1, 4, 5, 4, 5], "invalid", "b is used twice"),
        ([1, 4, 5], "empty", "system prompt"),
        ([0, 1, 2, 3], "empty", "newest message"),
    ],
)
def test_a_faulty_view_is_flagged_with_its_reason(indices, finding, reason):
    findings = findings_of(indices)
    assert findings.flagged
    assert reason in getattr(findings, finding)


def test_the_cap_itself_is_within_budget():
    size = History(MESSAGES).tokens()
    assert not findings_of(range(6), size).flagged
    assert findings_of(range(6), size - 1).over_budget


def test_a_dropped_or_reworded_request_is_only_a_warning():
    reworded = [MESSAGES[0], with_text(MESSAGES[1], "Write."), *MESSAGES[4:]]
    for findings in (findings_of([0, 4, 5]), check_view(reworded, History(MESSAGES))):
        assert findings.request_lost
        assert not findings.flagged


def test_messages_rebuilt_without_their_ids_still_count():
    view = [MESSAGES[0], HumanMessage(MESSAGES[1].content), MESSAGES[4]]
    assert str(check_view([*view, ToolMessage("cut", tool_call_id="b")], History(MESSAGES))) == ""


def test_an_open_tool_loop_must_keep_the_thinking_that_opened_it():
    thinking = [{"type": "thinking", "thinking": "First a.", "signature": "s"}]
    messages = conversation(exchange("a", text=thinking), exchange("b"))
    assert "thinking" in check_view(messages[:2] + messages[4:], History(messages)).invalid
    closed = conversation(messages[2:], [AIMessage("Done."), HumanMessage("Thanks.")])
    assert not check_view(closed[:2] + closed[4:], History(closed)).flagged
