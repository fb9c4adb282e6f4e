from datetime import datetime

import pytest

from ctxsweep.pricing.cache_rules import cache_rule
from ctxsweep.pricing.prices import Rates, Terms, find_price, parse_price
from ctxsweep.runtime.errors import InputError


def test_openai_charges_nothing_extra_for_writes_and_anthropic_a_quarter():
    assert parse_price("gpt-4o").rates == Rates(2.5, 10, cache_read=1.25, cache_write=2.5)
    assert parse_price("claude-sonnet-4-5").rates == Rates(3, 15, cache_read=0.3, cache_write=3.75)


def test_a_model_without_a_cache_pays_in_full_for_reads():
    rates = parse_price("gpt-4").rates
    assert rates.cache_read == rates.cache_write == rates.input


@pytest.mark.parametrize(
    ("model", "tokens", "seconds"),
    [
        ("gpt-4o", 1024, 300),
        ("gpt-5.4-mini", 1024, 300),
        ("gpt-5.4", 1024, 86_400),
        ("gpt-5.5", 1024, 86_400),
        ("gpt-5.6", 1024, 1800),
        ("gemini-2.5-pro", 2048, 300),
        ("gemini-3-pro-preview", 4096, 300),
        ("claude-opus-4-5-of-our-own:input=1,output=2", 4096, 300),
        ("claude-sonnet-4-5-20250929", 1024, 300),
        ("claude-opus-4-1", 1024, 300),
        ("claude-opus-4-5", 4096, 300),
        ("claude-opus-4-6", 4096, 300),
        ("claude-opus-4-7", 2048, 300),
        ("claude-opus-4-8", 1024, 300),
        ("claude-opus-5", 512, 300),
        ("claude-sonnet-5", 1024, 300),
        ("claude-3-5-haiku", 2048, 300),
        ("claude-haiku-4-5", 4096, 300),
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", 4096, 300),
    ],
)
def test_cache_rules_by_model(model, tokens, seconds):
    price = parse_price(model)
    assert (price.cache.shortest, price.cache.seconds) == (tokens, seconds)


@pytest.mark.parametrize("name", ["openai:gpt-4o", "litellm_proxy/openai/gpt-4o", " GPT-4o "])
def test_a_model_is_found_as_logs_name_it(name):
    assert find_price(name) == find_price("gpt-4o")


def test_a_tier_has_all_four_rates():
    assert parse_price("claude-sonnet-4-5").tiers == ((200_000, Rates(6, 22.5, 0.6, 7.5)),)


def test_cache_prices_follow_an_overridden_input_price_unless_given():
    price = parse_price("claude-opus-4-5:input=10,cache_read=0")
    assert price.rates == Rates(input=10, output=25, cache_read=0, cache_write=12.5)
    assert price.cache.shortest == 4096


def test_an_override_holds_at_every_size():
    assert parse_price("claude-sonnet-4-5:output=1").tiers == ()


def test_an_unknown_model_has_no_price_until_one_is_given():
    assert find_price("our-own:7b") is None
    assert parse_price("our-own:7b:input=2,output=4").rates == Rates(2, 4, 2, 2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("our-own", "no price is known for 'our-own'"),
        ("our-own:input=2", "no price is known"),
        ("gpt-4o:input=-1", "input should be greater than or equal to 0"),
        ("gpt-4o:input=nan", "input should be"),
        ("gpt-4o:reads=1", "unknown parameter 'reads'"),
    ],
)
def test_a_bad_price_names_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_price(text)


@pytest.mark.parametrize(
    ("name", "listed", "input_rate"),
    [
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", "claude-sonnet-4-5", 3.3),
        ("bedrock_converse:global.anthropic.claude-sonnet-4-6", "claude-sonnet-4-6", 3),
        ("bedrock/converse/eu.anthropic.claude-haiku-4-5-20251001-v1:0", "claude-haiku-4-5", 1.1),
        (
            "arn:aws:bedrock:us-east-1:1:inference-profile/global.anthropic.claude-sonnet-4-6",
            "claude-sonnet-4-6",
            3,
        ),
        ("global.openai.gpt-6-sol", "gpt-6-sol", 2),
        ("claude-opus-4-5@20251101", "claude-opus-4-5", 5),
        ("vertex_ai/claude-sonnet-4-6@default", "claude-sonnet-4-6", 3),
        ("projects/p/locations/us/publishers/google/models/gemini-2.5-pro", "gemini-2.5-pro", 1.25),
        ("azure/gpt-5.4-mini", "gpt-5.4-mini", 0.75),
        ("azure_openai:gpt-35-turbo", "gpt-3.5-turbo", 0.5),
        ("anthropic/claude-opus-4.5", "claude-opus-4.5", 5),
        ("openrouter/anthropic/claude-sonnet-4.5:nitro", "claude-sonnet-4.5", 3),
        ("anthropic/claude-sonnet-4.5:batch", "claude-sonnet-4.5", 1.5),
        ("openrouter:openai/gpt-6-sol", "gpt-6-sol", 2),
    ],
)
def test_each_hosts_spelling_of_a_model_is_recognised(name, listed, input_rate):
    price = find_price(name, Terms(datetime.fromisoformat("2026-11-03T09:00Z").timestamp()))
    assert listed in price.name
    assert price.rates.input == pytest.approx(input_rate)
    assert price.cache == cache_rule(listed)


@pytest.mark.parametrize("name", ["azure/our-deployment", "meta-llama/Llama-3.3-70B-Instruct", ""])
def test_a_deployment_or_a_model_on_ones_own_server_has_no_list_price(name):
    assert find_price(name) is None


def test_a_price_follows_the_date_the_hour_the_service_tier_and_the_speed():
    def rate(model, when=None, tier=None, speed=None):
        moment = when and datetime.fromisoformat(f"{when}Z").timestamp()
        return find_price(model).on(Terms(moment, tier, speed)).rates.input

    assert (rate("o3", "2025-05-01T09:00"), rate("o3", "2025-07-01T09:00")) == (10, 2)
    assert rate("deepseek-chat", "2025-05-01T16:29") == 2 * rate(
        "deepseek-chat", "2025-05-01T16:31"
    )
    assert (rate("gpt-5.4"), rate("gpt-5.4", tier="flex")) == (2.5, 1.25)
    assert (rate("claude-opus-4-8", tier="batch"), rate("claude-opus-4-8", speed="fast")) == (
        2.5,
        10,
    )


def test_an_overridden_rate_holds_on_any_terms():
    rates = parse_price("gpt-5.4:output=1").on(Terms(service_tier="flex")).rates
    assert (rates.input, rates.output) == (1.25, 1)
