import base64
import io
import weakref

import pytest
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.messages.utils import count_tokens_approximately
from pypdf import PdfWriter

from ctxsweep.runtime.history.counters import make_counter
from ctxsweep.runtime.history.tokens import TOKENS_PER_ATTACHMENT, TokenCounter
from tests.blocks import DOCUMENTS, IMAGES, SERVER_RESULTS, TEXT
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


def test_approximate_still_counts_a_document_as_an_attachment():
    counter = make_counter("approximate")
    assert counter(HumanMessage([DOCUMENTS["anthropic"]])) == counter(HumanMessage("")) + 85


@pytest.mark.parametrize("form", IMAGES)
def test_an_image_has_a_realistic_size_in_every_clients_form(form):
    assert 1000 < make_counter()(HumanMessage([IMAGES[form]])) < 1700


@pytest.mark.parametrize("form", DOCUMENTS)
def test_a_block_that_holds_text_counts_as_that_text(form):
    counter = make_counter()
    assert 0 <= counter(HumanMessage([DOCUMENTS[form]])) - counter(HumanMessage(TEXT)) < 40


@pytest.mark.parametrize("form", SERVER_RESULTS)
def test_a_servers_result_counts_as_its_text(form):
    counter = make_counter()
    assert 0 <= counter(AIMessage([SERVER_RESULTS[form]])) - counter(AIMessage(TEXT)) < 40


@pytest.mark.parametrize("pages", [1, 12])
def test_a_pdf_counts_by_its_pages(pages):
    writer, file = PdfWriter(), io.BytesIO()
    for _ in range(pages):
        writer.add_blank_page(600, 800)
    writer.write(file)
    data = base64.b64encode(file.getvalue()).decode()
    for block in (
        {"type": "file", "base64": data, "mime_type": "application/pdf"},
        {"type": "file", "file": {"file_data": f"data:application/pdf;base64,{data}"}},
        {"type": "document", "source": {"type": "base64", "data": data}},
        {"document": {"format": "pdf", "name": "a", "source": {"bytes": file.getvalue()}}},
    ):
        assert 1500 * pages < make_counter()(HumanMessage([block])) < 3000 * pages


@pytest.mark.parametrize("details", [{"output_token_details": {"reasoning": 5000}}, {}])
@pytest.mark.parametrize(
    "block",
    [
        {"type": "thinking", "thinking": "In short.", "signature": "c2ln" * 9000},
        {"type": "redacted_thinking", "data": "c2ln" * 9000},
        {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "c2ln" * 9000},
        {"type": "reasoning_content", "reasoning_content": {"text": "", "signature": "c2ln"}},
    ],
)
def test_hidden_thinking_counts_as_the_usage_says_while_it_is_sent_back(block, details):
    usage = {"input_tokens": 9, "output_tokens": 5010, "total_tokens": 5019, **details}
    text, counter = {"type": "text", "text": "Done."}, make_counter()
    assert counter(AIMessage([block, text], usage_metadata=usage)) == pytest.approx(5000, abs=20)
    assert counter(AIMessage([text], usage_metadata=usage)) < 20
    assert counter(AIMessage([block, text])) < 20


def test_a_counter_can_forget_messages():
    counter, kept, dropped = make_counter(), HumanMessage("kept"), HumanMessage("dropped")
    counter.total([kept, dropped])
    reference = weakref.ref(dropped)
    counter.keep_only([kept])
    del dropped
    assert reference() is None
