import pytest
from langchain_core.messages import HumanMessage, SystemMessage

from ctxsweep.runs.measures.needs import Needs
from tests.forgetful import step
from tests.histories import conversation, numbered
from tests.replays import replayed

OLD = "if due:\n    pay(it)\n\nreturn it"
PASSAGE = "if due:\npay(it)\nreturn it"


def passages(messages):
    needs = Needs(messages).at(len(messages) - 2)
    return [need.text for need in needs if need.kind == "passage"]


def spread(gap):
    return f"if due:\npay(it)\n{'x' * gap}\nreturn it"


@pytest.mark.parametrize(
    ("results", "used", "is_one"),
    [
        pytest.param([OLD], OLD, True, id="as it is"),
        pytest.param(["  7→if  due:\r\n  8→\tpay(it)\r\n  9→return it"], OLD, True, id="numbered"),
        pytest.param([f"if due:\n{'x' * 200}\n{OLD}"], OLD, True, id="after a false start"),
        pytest.param([spread(84)], OLD, True, id="within twice its length and 20 a line"),
        pytest.param([spread(85)], OLD, False, id="too far apart"),
        pytest.param(["pay(it)\nif due:\nreturn it"], OLD, False, id="out of order"),
        pytest.param(["if due:\npay(it)", "return it"], OLD, False, id="in two messages"),
        pytest.param([OLD], "if due:\n\n    pay(it)\n", False, id="two lines"),
    ],
)
def test_a_passage_stands_in_one_earlier_message_whole_and_in_order(results, used, is_one):
    reads = [step(f"read{n}", result) for n, result in enumerate(results)]
    assert passages(conversation(*reads, step("edit", old=used))) == ([PASSAGE] if is_one else [])


@pytest.mark.parametrize(
    "opening", [[SystemMessage(OLD), HumanMessage("Go.")], [HumanMessage(OLD)]]
)
def test_what_the_system_prompt_or_the_task_has_is_no_passage(opening):
    assert passages(numbered([*opening, *step("read", OLD), *step("edit", old=OLD)])) == []


def test_loose_lines_in_view_do_not_spare_the_reread_of_the_latest_message_that_has_it():
    loose = "return it\npay(it)\nif due:"
    reads = [step("first", OLD), step("second", f"# a file\n{OLD}"), step("grep", loose)]
    messages = conversation(*reads, step("edit", old=OLD))
    whole, cut = (replayed(spec, messages) for spec in ("window:size=4", "window:size=2"))
    assert (whole.passages, whole.passages_kept, whole.rereads) == (1, 1, 0)
    assert (cut.passages, cut.passages_kept, cut.rereads) == (1, 0, 1)
    assert [(need.kind, need.text, need.source) for need in cut.missed] == [("passage", PASSAGE, 5)]
