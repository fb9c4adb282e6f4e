import pytest
from langchain_core.messages import AIMessage, ToolMessage

from ctxsweep.runtime.history.counters import make_counter
from ctxsweep.runtime.strategies.shortening import shorten_reply, shorten_to_fit
from tests.blocks import DOCUMENTS, IMAGES, SERVER_RESULTS, TEXT


def fitted(message):
    return shorten_to_fit([message], 2000, make_counter())[0]


@pytest.mark.parametrize("form", DOCUMENTS)
def test_every_block_that_holds_text_is_shortened(form):
    short = fitted(ToolMessage([DOCUMENTS[form]], tool_call_id="a"))
    assert 1900 < make_counter()(short) <= 2000
    assert str(short.content).count("we took in sail") > 100


def test_a_shortened_document_keeps_its_title_and_the_image_beside_it():
    short = fitted(ToolMessage([DOCUMENTS["anthropic"], IMAGES["bedrock"]], tool_call_id="a"))
    image, text = short.content
    assert image == IMAGES["bedrock"] and text["text"].startswith("Log\nThe wind")


@pytest.mark.parametrize("form", SERVER_RESULTS)
def test_a_servers_result_is_shortened_and_keeps_its_form(form):
    block = SERVER_RESULTS[form]
    short = fitted(AIMessage([block]))
    assert 1900 < make_counter()(short) <= 2000
    assert short.content[0].keys() == block.keys() and short.content[0]["type"] == block["type"]


def test_what_only_the_provider_can_read_or_restore_is_never_shortened():
    hit = {"type": "web_search_result", "encrypted_content": "c2ln" * 9000}
    compaction = {"type": "compaction", "content": TEXT}
    search = {"type": "web_search_tool_result", "content": [hit]}
    reply = AIMessage([compaction, {"type": "non_standard", "value": compaction}, search])
    assert fitted(reply) == reply


def test_the_text_cut_from_a_reply_is_not_taken_for_hidden_thinking():
    blocks = [
        {"type": "thinking", "thinking": "", "signature": "s"},
        {"type": "text", "text": TEXT},
    ]
    usage = {"input_tokens": 1, "output_tokens": 24_000, "total_tokens": 24_001}
    assert make_counter()(shorten_reply(AIMessage(blocks, usage_metadata=usage), 400)) < 200
