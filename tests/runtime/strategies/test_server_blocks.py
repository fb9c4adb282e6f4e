"""Server tools and compactions, through the real clients, for every strategy of ours."""

import pytest
from langchain_anthropic import ChatAnthropic
from langchain_core.messages import AIMessage, HumanMessage
from langchain_openai import ChatOpenAI

from ctxsweep.runtime.history.messages import is_note
from ctxsweep.runtime.strategies.registry import builtin_strategies
from tests.histories import conversation, exchange, numbered, view_of
from tests.runtime.shipping.providers import Refused, check_server_tools
from tests.runtime.strategies.test_last_step import views_of

SPECS = [*builtin_strategies(), "window:delete=true", "masking+summary"]
CLAUDE = ChatAnthropic(model="claude-sonnet-5-5", api_key="none")
SHELF = "The jar lot_{0} stands on shelf_{0} by the door.\n"


def step(n, *blocks, version="v0"):
    """An exchange whose reply opens with these blocks of Claude's."""
    reply, result = exchange(f"c{n}", SHELF.format(n) * 12)
    metadata = {"model_provider": "anthropic", "output_version": version}
    reply = AIMessage(list(blocks), tool_calls=reply.tool_calls)
    if version == "v1":
        reply.response_metadata = {"model_provider": "anthropic"}
        reply.content = reply.content_blocks
    return [reply.model_copy(update={"response_metadata": metadata}), result]


def call(n):
    block = {"id": f"s{n}", "name": "web_search", "input": {"query": "jars"}}
    mcp = {"type": "mcp_tool_use", "server_name": "stores"}
    return block | (mcp if n % 2 else {"type": "server_tool_use"})


def result(n):
    kind = "mcp_tool_result" if n % 2 else "web_search_tool_result"
    return {"type": kind, "tool_use_id": f"s{n}", "content": [{"type": "text", "text": f"no. {n}"}]}


def sent(view):
    return CLAUDE._get_request_payload(view)["messages"]


@pytest.mark.parametrize("version", ["v0", "v1"])
@pytest.mark.parametrize("spec", SPECS)
def test_no_cut_parts_a_server_tools_call_from_its_result(spec, version):
    steps = [step(n, result(n - 1), call(n), version=version) for n in range(1, 14)]
    steps[4][0].additional_kwargs["ctxsweep_pin"] = True
    messages = conversation(step(0, call(0), version=version), *steps, [AIMessage("Done.")])
    for index, view in views_of(spec, messages)[2:]:
        check_server_tools(sent(view))
        newest = (index - 4) // 2
        assert spec == "trimming-recipe" or f"no. {newest - 1}" in str(sent(view))


def test_the_check_refuses_either_half_alone():
    for steps in ([step(1, result(0))], [step(0, call(0)), step(1)]):
        with pytest.raises(Refused, match="server"):
            check_server_tools(sent(conversation(*steps)))


def test_running_code_keeps_its_call_in_view_and_finished_code_is_not_referred_to():
    def from_code(n):
        caller = {"type": "code_execution_20260120", "tool_id": "s0"}
        block = {"type": "tool_use", "id": f"c{n}", "name": "leer", "input": {}, "caller": caller}
        return step(n, block)

    running = [step(0, call(0)), *map(from_code, range(1, 6))]
    view = sent(view_of("window:size=2", conversation(*running)))
    assert "server_tool_use" in str(view) and "caller" in str(view)
    view = sent(view_of("window:size=4", conversation(*running, step(6, result(0)))))
    assert "server_tool_use" in str(view[-2]) and "caller" not in str(view)


def compacted(first, newest, version="v0"):
    blocks = {2: [first], 5: [newest], 8: [{"type": "compaction", "content": None}]}
    steps = [step(n, *blocks.get(n, []), version=version) for n in range(16)]
    return conversation(*steps, [AIMessage("Done."), HumanMessage("More."), AIMessage("No.")])


@pytest.mark.parametrize("version", ["v0", "v1"])
@pytest.mark.parametrize("spec", SPECS)
def test_claudes_newest_compaction_stays_whole(spec, version):
    old, new = ({"type": "compaction", "content": text} for text in ("Old.", "So far. " * 60))
    views = views_of(spec, compacted(old, new, version))
    for _, view in views[6:]:
        assert new in [block for message in sent(view) for block in message["content"]]


@pytest.mark.parametrize("spec", ["trimming", "workset", "summary"])
def test_openais_newest_compaction_stays_whole(spec):
    old, new = ({"type": "compaction", "id": n, "encrypted_content": n * 900} for n in "ab")
    messages = compacted(old, new)
    for message in messages:
        message.response_metadata = {}
    client = ChatOpenAI(model="gpt-5.6", api_key="none", use_responses_api=True)
    items = client._get_request_payload(views_of(spec, messages)[-1][1])["input"]
    assert new in items and old not in items


@pytest.mark.parametrize("spec", ["summary", "ledger", "workset"])
def test_a_note_on_later_messages_follows_the_compaction_that_would_hide_it(spec):
    block = {"type": "compaction", "content": "So far."}
    view = views_of(spec, compacted(block, block), budget=1500)[-1][1]
    at = max(i for i, message in enumerate(view) if message.content == [block])
    notes = [i for i, message in enumerate(view) if is_note(message) and "lot_" in message.text]
    assert notes and min(notes) > at


@pytest.mark.parametrize(
    "spec", ["summary", "window:delete=true", "langchain-summarization:keep=2"]
)
def test_a_signed_compaction_stays_the_first_block(spec):
    block = {"type": "compaction", "content": "So far.", "signature": "abc"}
    later = [message for n in range(9) for message in step(n)]
    messages = numbered([AIMessage([block]), HumanMessage("Go on."), *later, AIMessage("Done.")])
    for _, view in views_of(spec, messages):
        assert sent(view)[0]["content"] == [block]
