import pytest
from langchain_core.messages import AIMessage

from ctxsweep.runs.live.replies import answer_text, check_calls
from ctxsweep.runtime.records import RunEnded

TOOLS = [{"function": {"name": "leer"}}]


@pytest.mark.parametrize(
    "text",
    [
        '<tool_call>\n{"name": "leer", "arguments": {}}\n</tool_call>',
        '[TOOL_CALLS]leer{"doc_id": "d"}',
        '<function=leer>{"doc_id": "d"}</function>',
        'Next:\n```python\nleer(doc_id="d")\n```',
        '<invoke name="leer">',
    ],
)
def test_a_call_written_as_text_is_recognised(text):
    with pytest.raises(RunEnded) as ended:
        check_calls(AIMessage(text), TOOLS)
    assert ended.value.ending == "call_as_text"


@pytest.mark.parametrize(
    "text",
    ["I used leer (twice).", '{"name": "Victoria"}', '<think>{"name": "leer"}</think>Done.'],
)
def test_an_answer_that_only_resembles_one_is_left_alone(text):
    assert check_calls(AIMessage(text), TOOLS) is None


def test_reasoning_is_no_part_of_the_answer():
    assert answer_text(AIMessage("<think>1234 or 5678?</think> 5678")) == "5678"
    assert answer_text(AIMessage("<think>1234 or")) == ""
