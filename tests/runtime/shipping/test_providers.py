"""The snippets as printed, with the real clients, against strict mocks."""

import asyncio
import json

import anthropic
import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_model_call
from langchain_anthropic import ChatAnthropic
from langchain_anthropic.middleware import AnthropicPromptCachingMiddleware
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langchain_core.utils.function_calling import convert_to_openai_tool
from langchain_openai import ChatOpenAI

import ctxsweep
from ctxsweep.logs.trace import Trace
from ctxsweep.pricing.prices import find_price
from ctxsweep.report.snippets import graph_snippet, snippet
from ctxsweep.runs.replay import replay
from ctxsweep.runs.spec import ReplaySpec
from ctxsweep.runtime.strategies.providers import Provider
from ctxsweep.sweeps.plan import make_plan
from tests.histories import conversation, exchange
from tests.replays import priced
from tests.runtime.shipping.agents import Recording, ask, thread
from tests.runtime.shipping.providers import ChatServer, Claude

CLAUDE, OLDER_CLAUDE = "claude-sonnet-5-5", "claude-haiku-4-5"
MARK = {"type": "ephemeral"}


def work(rounds, reads, lines):
    def read(n):
        text = "\n".join(f"Jar lot_{n}_{k} stands on the shelf by the door." for k in range(lines))
        return exchange(f"call_{n}", text)

    blocks = []
    for number in range(rounds):
        blocks += [[HumanMessage(f"Now do part {number}.")]] if number else []
        blocks += [*map(read, range(number * reads, (number + 1) * reads)), [AIMessage("Done.")]]
    return conversation(*blocks)


SHORT, LONG = work(2, 4, 12), work(2, 8, 130)


def claude(server, mock, name=CLAUDE, **settings):
    server.mock = mock
    settings |= {"base_url": server.url, "api_key": "none", "max_retries": 0, "max_tokens": 2000}
    return ChatAnthropic(model=name, **settings)


def openai(server, mock, name, **settings):
    server.mock = mock
    settings |= {"base_url": f"{server.url}/v1", "api_key": "none", "max_retries": 0}
    return ChatOpenAI(model=name, use_responses_api=False, **settings)


def play(code, messages, model, send=ask):
    """Each round has a new agent, as after a restart."""
    recording = Recording(messages)
    for request in recording.requests:
        send(recording.agent(code, model=model), request)
    return recording


def play_with(layers, model):
    recording = Recording(SHORT)
    recording.play(create_agent(**recording.names | {"model": model}, middleware=layers))


@pytest.mark.parametrize(
    ("spec", "write"),
    [
        ("trimming:max_tokens=600", snippet),
        ("ledger:max_tokens=700", snippet),
        ("workset:max_tokens=700,recall=true", snippet),
        ("retrieval:max_tokens=600,pin_task=false", snippet),
        ("masking:max_tokens=600", graph_snippet),
        ("window:size=3,delete=true", graph_snippet),
    ],
)
def test_claude_refuses_no_view_with_thinking(spec, write, server):
    mock = Claude(SHORT)
    play(write(spec), SHORT, claude(server, mock))
    assert len(mock.requests) == len(mock.replies)
    assert mock.thoughts_sent[1] == 1 and 0 in mock.thoughts_sent[2:]


@pytest.mark.parametrize("output_version", ["v0", "v1"])
def test_later_thinking_is_kept_when_streaming_and_across_restarts(output_version, server):
    def stream(agent, request):
        async def drain():
            async for _ in agent.astream({"messages": [request]}, thread(), stream_mode="messages"):
                pass

        asyncio.run(drain())

    mock = Claude(SHORT)
    model = claude(server, mock, output_version=output_version)
    play(snippet("batched:max_tokens=900"), SHORT, model, stream)
    assert all(request["stream"] for request in mock.requests)
    cut = mock.thoughts_sent.index(0, 1)
    assert mock.thoughts_sent[cut : cut + 3] == [0, 1, 2]


def test_the_mock_refuses_stale_thinking(server):
    @wrap_model_call
    def cut(request, handler):
        return handler(request.override(messages=request.messages[:1] + request.messages[1:][-2:]))

    with pytest.raises(anthropic.BadRequestError, match="stale"):
        play_with([cut], claude(server, Claude(SHORT)))


def test_a_thread_that_was_cut_goes_on_under_a_budget_that_cuts_nothing(server):
    mock, recording = Claude(SHORT), Recording(SHORT)
    model = claude(server, mock)
    for budget, request in zip((700, 99_999), recording.requests, strict=True):
        ask(recording.agent(snippet(f"batched:max_tokens={budget}"), model=model), request)
    assert mock.thoughts_sent[5:] == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("spec", ["batched:max_tokens=200", "ledger:max_tokens=700"])
def test_manual_thinking_keeps_the_block_that_opens_the_loop(spec, server):
    mock = Claude(SHORT)
    model = claude(server, mock, OLDER_CLAUDE, thinking={"type": "enabled", "budget_tokens": 1024})
    play(snippet(spec), SHORT, model)
    assert len(mock.requests) == len(mock.replies)


@pytest.mark.parametrize(
    ("name", "is_manual"),
    [
        *((name, True) for name in ("claude-3-7-sonnet", "claude-sonnet-4-20250514", OLDER_CLAUDE)),
        ("anthropic/claude-opus-4.6", True),
        *((name, False) for name in ("claude-opus-4-7", "claude-fable-5-1", "gpt-4-1", None)),
    ],
)
def test_only_older_claudes_are_taken_to_think_manually(name, is_manual):
    assert Provider.named(name).thinks_manually == is_manual


@pytest.mark.parametrize(
    ("name", "spec", "write"),
    [
        (CLAUDE, "batched:max_tokens=8000", snippet),
        (CLAUDE, "masking:max_tokens=8000", graph_snippet),
        (CLAUDE, "ledger:max_tokens=8000", snippet),
        ("gpt-5.6", "masking:max_tokens=8000", snippet),
        ("gpt-4o", "ledger:max_tokens=8000", graph_snippet),
    ],
)
def test_the_bill_is_the_one_that_a_replay_shows(name, spec, write, server):
    mock = Claude(LONG, thinks=False) if name == CLAUDE else ChatServer(LONG)
    model = claude(server, mock) if name == CLAUDE else openai(server, mock, name)
    code = write(spec, "approximate")  # The mocks bill in this unit.
    tools = list(map(convert_to_openai_tool, play(code, LONG, model).names["tools"]))
    price = find_price(name)
    trace = Trace("t", LONG, model=name, tools=tools)
    *_, job = make_plan(ReplaySpec(strategies=spec, counter="approximate"), [trace]).jobs()
    shown = priced(replay(job).turns, price)
    assert mock.billed["cache_read"] > mock.billed["input"]
    assert mock.cost(price.rates) == pytest.approx(shown["cost_usd"].sum(), rel=0.05)


@pytest.mark.parametrize("settings", [{"cache": False}, {"shadow": True}])
def test_our_marks_can_be_turned_off(settings, server):
    mock = Claude(SHORT)
    play_with([ctxsweep.middleware("batched:max_tokens=600", **settings)], claude(server, mock))
    assert "cache_control" not in str(mock.requests)


@pytest.mark.parametrize("order", [1, -1])
def test_langchains_caching_middleware_works_on_either_side(order, server):
    theirs = AnthropicPromptCachingMiddleware(ttl="1h")
    layers = [ctxsweep.middleware("batched:max_tokens=700"), theirs]
    mock = Claude(SHORT)
    play_with(layers[::order], claude(server, mock))
    assert str(mock.requests[-1]).count("'ttl': '1h'") == 3


@pytest.mark.parametrize("write", [snippet, graph_snippet])
@pytest.mark.parametrize("own", [1, 3, 4])
def test_there_are_at_most_four_marks_with_the_users_own(own, write, server):
    blocks = [{"type": "text", "text": "Count.", "cache_control": MARK | {"ttl": "1h"}}] * own
    recording, mock = Recording(work(1, 1, 3)), Claude(work(1, 1, 3))
    ask(recording.agent(write("batched"), model=claude(server, mock)), blocks)
    assert str(mock.requests[-1]).count("cache_control") == min(own + 2, 4)


@pytest.mark.parametrize("name", [CLAUDE, OLDER_CLAUDE])
def test_claude_is_sent_a_later_system_message_where_it_takes_one(name, server):
    recording, mock = Recording(SHORT), Claude(SHORT, thinks=False)
    agent = recording.agent(snippet("batched:max_tokens=600"), model=claude(server, mock, name))
    ask(agent, recording.requests[0])
    agent.invoke({"messages": [SystemMessage("Speak Dutch."), HumanMessage("Again.")]}, thread())
    assert "Speak Dutch." in str(mock.requests[-1]["system"])


def test_a_summariser_of_another_provider_does_not_decide_the_marks():
    manager = ctxsweep.HistoryManager("batched", model=ChatAnthropic(model=CLAUDE, api_key="none"))
    state = {"messages": SHORT[:2], "ctxsweep": {}}
    reply = AIMessage("Hi.", id="r", response_metadata={"model_provider": "openai"})
    state = manager.prepare(state).update(*SHORT[:2], reply, HumanMessage("More.", id="h"))
    assert "cache_control" not in str(manager.prepare(state).view)


def test_a_provider_that_keeps_the_history_itself_gets_one_warning(caplog):
    model = ChatOpenAI(model="gpt-5.6", api_key="none", use_previous_response_id=True)
    manager = ctxsweep.HistoryManager("batched", model=model)
    for _ in range(2):
        manager.prepare({"messages": SHORT[:2], "ctxsweep": {}})
    assert caplog.text.count("use_previous_response_id") == 1


def test_the_provider_is_seen_through_bound_tools_and_retries():
    model = ChatAnthropic(model=CLAUDE, api_key="none").bind_tools([]).with_retry()
    manager = ctxsweep.HistoryManager("batched", model=model)
    assert "cache_control" in str(manager.prepare({"messages": SHORT[:2], "ctxsweep": {}}).view)


def test_openais_reasoning_and_its_calls_stay_together():
    def reasoned(message):
        if not getattr(message, "tool_calls", None):
            return message
        call = message.tool_calls[0]
        item = {"call_id": call["id"], "name": call["name"], "arguments": json.dumps(call["args"])}
        thought = {"type": "reasoning", "id": f"rs_{call['id']}", "summary": []}
        return message.model_copy(update={"content": [thought, {"type": "function_call"} | item]})

    write = exchange("w", name="escribir_seccion", args={"text": "Of a, " * 3000})
    messages = list(map(reasoned, conversation(exchange("a"), write)))
    model = ChatOpenAI(model="gpt-5.6", api_key="none", use_responses_api=True)
    manager = ctxsweep.HistoryManager("selective+batched:max_tokens=500", model=model)
    view = manager.prepare({"messages": messages, "ctxsweep": {}}).view
    items = model._get_request_payload(view)["input"][2:]
    assert [item["type"] for item in items] == [
        "reasoning",
        "function_call",
        "function_call_output",
    ]
    assert len(json.dumps(items)) < 2400
