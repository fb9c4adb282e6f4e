import pytest
from langchain_core.messages import AIMessage, HumanMessage

from ctxsweep.runtime.history.messages import is_note
from tests.histories import conversation, exchange, view_of

MESSAGES = conversation(
    *(exchange("a"), [AIMessage("One."), HumanMessage("More.")]),
    *(exchange("b"), exchange("c"), [AIMessage("Two."), HumanMessage("Last.")]),
    *(exchange("d"), exchange("e")),
)


@pytest.mark.parametrize(
    ("settings", "kept"),
    [
        ("size=4", [0, 1, 4, 11, 12, 13, 14, 15]),
        ("size=3", [0, 1, 4, 11, 14, 15]),
        ("size=1", [0, 1, 4, 11, 14, 15]),
        ("size=2,pin_task=false", [0, 14, 15]),
        ("size=3,unit=exchanges", [0, 1, 4, *range(8, 16)]),
        ("size=2,unit=rounds", [0, 1, *range(4, 16)]),
        ("size=3,unit=rounds", range(16)),
    ],
)
def test_it_keeps_the_last_few_of_its_unit_and_never_splits_an_exchange(settings, kept):
    view = view_of(f"window:{settings}", MESSAGES)
    assert [message for message in view if not is_note(message)] == [
        MESSAGES[index] for index in kept
    ]
