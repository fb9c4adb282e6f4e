import pytest
from langchain_core.messages import AIMessage, HumanMessage

from ctxsweep.runs.paid.client import Client, provider_of
from ctxsweep.runs.paid.faults import Fault
from ctxsweep.runs.paid.keys import Keys
from ctxsweep.runs.spec import LiveSpec
from ctxsweep.runtime.errors import InputError
from tests.runs.live.provider import KEY, refusal
from tests.runtime.shipping.providers import Claude, serving

SETTINGS = {"temperature", "max_tokens", "max_completion_tokens"}


def ask(url, model="gpt-4o", key=None):
    client = Client(LiveSpec(model=model, base_url=url), Keys(key))
    return client.send([HumanMessage("Hello")], {}, 30).content


@pytest.mark.parametrize(
    ("model", "url", "expected"),
    [
        ("anthropic:claude-haiku-4-5", None, ("anthropic", "claude-haiku-4-5")),
        ("ollama:llama3.1:8b", None, ("ollama", "llama3.1:8b")),
        ("ft:gpt-4o:acme", None, ("openai", "ft:gpt-4o:acme")),
        ("mistral:latest", "http://127.0.0.1/v1", ("openai", "mistral:latest")),
        ("openai:gpt-4o", "http://127.0.0.1/v1", ("openai", "gpt-4o")),
    ],
)
def test_a_colon_names_a_provider_only_where_it_can(model, url, expected):
    assert provider_of(LiveSpec(model=model, base_url=url)) == expected


def test_a_name_that_would_switch_the_client_to_the_responses_api_does_not(provider):
    assert ask(provider.url, "gpt-5-pro") == "OK"


def test_the_output_limit_is_sent_under_both_its_names(provider):
    ask(provider.url)
    assert (
        provider.requests[0]["max_tokens"] == provider.requests[0]["max_completion_tokens"] == 2048
    )


@pytest.mark.parametrize("setting", sorted(SETTINGS))
def test_a_setting_that_the_server_refuses_is_left_out(provider, setting):
    no = refusal(400, f"Unsupported parameter: '{setting}' is not supported with this model.")
    provider.behave = lambda body: no if setting in body else None
    assert ask(provider.url) == "OK"
    assert SETTINGS & provider.requests[-1].keys() == SETTINGS - {setting}


def test_no_call_goes_out_without_an_output_limit(provider):
    limits = SETTINGS - {"temperature"}
    provider.behave = lambda body: refusal(400, f"{min(limits & body.keys())} is unsupported")
    with pytest.raises(Fault):
        ask(provider.url)
    assert all(limits & body.keys() for body in provider.requests)


def test_a_server_on_loopback_needs_no_key(provider, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    with pytest.raises(Fault, match="401"):
        ask(provider.url)
    assert ask(provider.url, key=f" {KEY}\n") == "OK"


def test_azure_is_reached_through_its_own_package(provider):
    url = provider.url.removesuffix("/v1") + "?api-version=2024-10-21"
    assert ask(url, "azure_openai:mine", KEY) == "OK"


@pytest.mark.parametrize(
    ("model", "message"),
    [("gpt-4o", "set OPENAI_API_KEY"), ("upstage:solar", "langchain-upstage"), ("nope:x", "nope")],
)
def test_a_model_that_cannot_be_set_up_says_why(monkeypatch, model, message):
    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.delenv("OPENAI_BASE_URL")
    with pytest.raises(InputError, match=message):
        Client(LiveSpec(model=model), Keys())


def test_a_claude_that_takes_no_temperature_is_sent_none(monkeypatch):
    with serving() as server:
        server.mock = Claude([AIMessage("OK")], thinks=False)
        monkeypatch.setenv("ANTHROPIC_API_URL", server.url)
        assert ask(None, "anthropic:claude-sonnet-5-5", KEY) == "OK"
    assert ["temperature" in request for request in server.mock.requests] == [False]


def test_gpt_5_6_is_given_tools_in_a_way_that_it_takes(provider, monkeypatch):
    tools = [{"type": "function", "function": {"name": "look", "parameters": {}}}]
    for model, options in [
        ("gpt-5.6", {"tools": tools}),
        ("gpt-5.6", {}),
        ("o3", {"tools": tools}),
    ]:
        client = Client(LiveSpec(model=model, base_url=provider.url), Keys(None))
        client.send([HumanMessage("Hello")], options, 30)
    assert [body.get("reasoning_effort") for body in provider.requests] == ["none", None, None]
    monkeypatch.delenv("OPENAI_BASE_URL")
    assert Client(LiveSpec(model="gpt-5.6"), Keys(None)).model.use_responses_api
