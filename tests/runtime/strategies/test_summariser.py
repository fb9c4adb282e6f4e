import pytest
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage

from ctxsweep.runtime.strategies.registry import parse_strategy
from ctxsweep.runtime.strategies.viewer import Viewer
from tests.histories import conversation, exchange

MESSAGES = conversation(*(exchange(f"c{n}", f"Jar lot_{n} is full. " * 30) for n in range(9)))
FAILED = {
    "openai": AIMessage("Settled: the", response_metadata={"finish_reason": "length"}),
    "responses": AIMessage("Settled: the", response_metadata={"status": "incomplete"}),
    "anthropic": AIMessage("Settled: the", response_metadata={"stop_reason": "max_tokens"}),
    "bedrock": AIMessage("Settled: the", response_metadata={"stopReason": "max_tokens"}),
    "gemini": AIMessage("Settled: the", response_metadata={"finish_reason": "MAX_TOKENS"}),
    "thinking": AIMessage([{"type": "thinking", "thinking": "Hm.", "signature": "s"}]),
    "inline": AIMessage("<think>Let me see.</think>\n"),
    "unclosed": AIMessage("<think>Let me see"),
}


def viewing(spec, *replies):
    model = GenericFakeChatModel(messages=iter(replies)) if replies else None
    return Viewer(parse_strategy(spec, max_tokens=700), model=model).view(MESSAGES, {})


@pytest.mark.parametrize("reply", FAILED)
@pytest.mark.parametrize("spec", ["summary", "langchain-summarization:keep=2"])
def test_a_summary_that_is_cut_off_or_only_reasoning_gives_way_to_extraction(spec, reply):
    failed = viewing(spec, FAILED[reply])
    assert failed.view == viewing(spec).view and "FailedSummary" in failed.spending.fallback


def test_reasoning_before_a_finished_summary_is_left_out():
    reply = AIMessage("<think>Hm.</think>All full.", response_metadata={"finish_reason": "stop"})
    made = viewing("summary", reply)
    assert made.state["text"] == "All full." and made.spending.fallback is None
