"""Usage, as each provider reports it."""

import pytest

from ctxsweep.logs.usage import call_of


@pytest.mark.parametrize(
    "usage",
    [
        {
            "input_tokens": 100,
            "cache_read_input_tokens": 600,
            "cache_creation_input_tokens": 300,
            "cache_creation": {"ephemeral_1h_input_tokens": 200},
        },
        {
            "input_tokens": 1000,
            "input_token_details": {
                "cache_read": 600,
                "cache_creation": 0,
                "ephemeral_5m_input_tokens": 100,
                "ephemeral_1h_input_tokens": 200,
            },
        },
        {
            "inputTokens": 100,
            "cacheReadInputTokens": 600,
            "cacheWriteInputTokens": 300,
            "cacheDetails": [{"ttl": "1h", "inputTokens": 200}],
        },
        {
            "input_tokens": 1000,
            "cache_read_tokens": 600,
            "cache_write_tokens": 300,
            "cache_write_1h_tokens": 200,
        },
    ],
)
def test_each_providers_usage_has_its_one_hour_writes(usage):
    call = call_of(usage)
    assert (call.input_tokens, call.cache_read_tokens) == (1000, 600)
    assert (call.cache_write_tokens, call.cache_write_1h_tokens) == (300, 200)
