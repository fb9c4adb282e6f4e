from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.messages.utils import count_tokens_approximately

from ctxsweep.runtime.history.tokens import TOKENS_PER_ATTACHMENT, TokenCounter
from tests.histories import random_history


def test_plain_messages_count_as_the_library_counts_them():
    for seed in range(30):
        messages = random_history(seed)
        assert TokenCounter().total(messages) == count_tokens_approximately(messages)


def test_attachments_are_not_counted_as_their_base64():
    data, counter = "A" * 400_000, TokenCounter()
    for block in ({"type": "input_image", "image_url": data}, {"type": "file", "base64": data}):
        assert counter(HumanMessage([block])) == counter(HumanMessage("")) + TOKENS_PER_ATTACHMENT


def test_calls_count_once_whatever_form_the_content_has():
    call = {"id": "c1", "name": "leer", "args": {"doc_id": "doc_1" * 40}}
    text = {"type": "text", "text": "Reading."}
    block = {"type": "tool_use", "id": "c1", "name": "leer", "input": call["args"]}
    forms = ("Reading.", [text], [text, block])
    assert len({TokenCounter()(AIMessage(form, tool_calls=[call])) for form in forms}) == 1
