"""Each client's own cache marks, and fallbacks from one provider to another."""

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import ModelFallbackMiddleware, wrap_model_call
from langchain_aws.middleware.prompt_caching import BedrockPromptCachingMiddleware
from langchain_core.messages import AIMessage

import ctxsweep
from ctxsweep.report.snippets import graph_snippet, snippet
from tests.histories import conversation, exchange
from tests.runtime.shipping.agents import Recording, ask
from tests.runtime.shipping.claude_hosts import (
    HOSTS,
    BedrockConverse,
    Gateway,
    anthropic_client,
    converse_client,
    openai_client,
)
from tests.runtime.shipping.providers import ChatServer, Claude, Refused

SPEC = "batched:max_tokens=6000"
READS = [exchange(f"c{n}", "The jar stands on the shelf by the door. " * 120) for n in range(7)]
WORK = conversation(*READS, [AIMessage("Done.")])
LONG_PROMPT = "Be exact in all that you write. " * 160


class Down:
    def answer(self, body):
        raise Refused("overloaded")


def play(model, write=snippet, *, use_async=False):
    recording = Recording(WORK)
    agent = recording.agent(write(SPEC), model=model, system_prompt=LONG_PROMPT)
    ask(agent, "Go.", use_async=use_async)


def play_with(layers, model):
    names = Recording(WORK).names | {"model": model, "system_prompt": LONG_PROMPT}
    ask(create_agent(**names, middleware=layers), "Go.")


def assert_cached(mock):
    """Every request is marked at its end, and every later one finds the system prompt at least."""
    assert len(mock.requests) == len(mock.replies) and mock.billed["input"] == 0
    assert len(mock.reads) == len(mock.replies) and all(mock.reads[1:])


@pytest.mark.parametrize("write", [snippet, graph_snippet])
@pytest.mark.parametrize("host", HOSTS)
def test_claude_is_cached_and_gets_no_stale_thinking_through_any_client(host, write, server):
    kind, client = HOSTS[host]
    server.mock = kind(WORK)
    play(client(server), write)
    assert_cached(server.mock)
    assert server.mock.thoughts_sent[:2] == [0, 1] and 0 in server.mock.thoughts_sent[2:]


@pytest.mark.parametrize("host", ["bedrock", "converse", "gateway"])
def test_a_manager_with_no_model_learns_the_client_from_a_reply(host, server):
    kind, client = HOSTS[host]
    server.mock = kind(WORK, thinks=False)
    play(client(server), lambda spec: graph_snippet(spec).replace(", model=model", ""))
    assert all(server.mock.reads[2:])


@pytest.mark.parametrize(
    ("host", "order"), [("bedrock", 1), ("converse", 1), ("converse", -1)], ids=str
)
def test_bedrocks_caching_middleware_keeps_its_hour(host, order, server):
    kind, client = HOSTS[host]
    server.mock = kind(WORK)
    layers = [BedrockPromptCachingMiddleware(ttl="1h"), ctxsweep.middleware(SPEC)]
    play_with(layers[::order], client(server))
    assert "'ttl': '1h'" in str(server.mock.requests[-1]["messages"][-1])


def test_a_claude_that_bedrock_cannot_cache_gets_no_marks(server):
    server.mock = BedrockConverse(WORK, thinks=False)
    play(converse_client(server, name="claude-3-haiku-20240307-v1:0"))
    assert "cache_control" not in str(server.mock.requests)


def test_a_gateways_other_models_get_no_marks(server):
    server.mock = Gateway(WORK, thinks=False)
    play(openai_client(server, "mistralai/devstral"))
    assert "cache_control" not in str(server.mock.requests)


@pytest.mark.parametrize(
    ("write", "use_async"), [(snippet, False), (snippet, True), (graph_snippet, False)]
)
def test_a_fallback_from_claude_gets_none_of_its_marks(write, use_async, server, second_server):
    server.mock, second_server.mock = Down(), ChatServer(WORK)
    model = anthropic_client(server).with_fallbacks([openai_client(second_server)])
    play(model, write, use_async=use_async)
    assert len(second_server.mock.requests) == len(second_server.mock.replies)


@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize("host", ["anthropic", "converse"])
def test_claude_is_cached_wherever_it_stands_among_fallbacks(host, is_first, server, second_server):
    kind, client = HOSTS[host]
    server.mock, second_server.mock = kind(WORK), Down()
    first, second = [client(server), openai_client(second_server)][:: 1 if is_first else -1]
    play(first.with_fallbacks([second]))
    assert_cached(server.mock)


def test_a_hand_built_graph_with_a_fallback_caches_its_tool_loop(server, second_server):
    server.mock = Claude(WORK)
    play(anthropic_client(server).with_fallbacks([openai_client(second_server)]), graph_snippet)
    assert all("cache_control" in str(body["messages"][-1]) for body in server.mock.requests[1:])


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("host", ["anthropic", "bedrock", "converse", "gateway"])
def test_langchains_fallback_middleware_works_on_either_side(host, order, server, second_server):
    server.mock, second_server.mock = Down(), ChatServer(WORK)
    layers = [ModelFallbackMiddleware(openai_client(second_server)), ctxsweep.middleware(SPEC)]
    play_with(layers[::order], HOSTS[host][1](server))
    assert len(second_server.mock.requests) == len(second_server.mock.replies)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("host", ["anthropic", "converse", "gateway"])
def test_a_fallback_middleware_gets_the_fallbacks_own_marks(host, order, server, second_server):
    kind, client = HOSTS[host]
    server.mock, second_server.mock = Down(), kind(WORK)
    layers = [ModelFallbackMiddleware(client(second_server)), ctxsweep.middleware(SPEC)]
    play_with(layers[::order], openai_client(server))
    assert_cached(second_server.mock)


@pytest.mark.parametrize("host", ["anthropic", "converse", "gateway"])
def test_a_model_that_is_chosen_further_in_gets_none_of_claudes_marks(host, server, second_server):
    second_server.mock, cheaper = ChatServer(WORK), openai_client(second_server)
    router = wrap_model_call(lambda request, send: send(request.override(model=cheaper)))
    play_with([ctxsweep.middleware(SPEC), router], HOSTS[host][1](server))
    assert len(second_server.mock.requests) == len(second_server.mock.replies)
    assert "cache_control" not in str(second_server.mock.requests)


def test_geminis_signatures_outlive_a_cut():
    details = [{"type": "reasoning.encrypted", "format": "google-gemini-v1", "data": "abc"}]
    extras = {"additional_kwargs": {"reasoning_details": details}}
    messages = [m.model_copy(update=extras) if m.type == "ai" else m for m in WORK[:-1]]
    view = ctxsweep.HistoryManager(SPEC).prepare({"messages": messages, "ctxsweep": {}}).view
    assert len(view) < len(messages) and view[-2].additional_kwargs["reasoning_details"] == details
