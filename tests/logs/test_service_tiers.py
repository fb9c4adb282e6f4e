"""The service tier of a call, wherever a tracing tool keeps it."""

import json

import pytest

from ctxsweep.logs.read import read_upload

ASKED = [{"role": "user", "content": "Count the jars."}]
REPLY = {"role": "assistant", "content": "Nine."}
PLAIN = {"input": 600, "input_cached_tokens": 400, "output": 50, "total": 1050}


def generation(usage, **fields):
    record = {"id": "1", "type": "GENERATION", "startTime": "2026-12-01T00:00:00Z"}
    return record | {"input": ASKED, "output": REPLY, "usageDetails": usage} | fields


def from_langchain(tier, input, output):
    """Langfuse's handler subtracts each detail from its count, but not the priority tier's."""
    details = {f"input_{tier}": 600, f"input_{tier}_cache_read": 400, f"output_{tier}": 50}
    return generation({"input": input, "output": output, "total": 1050} | details)


def span(key):
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": json.dumps(ASKED),
        "gen_ai.output.messages": json.dumps([REPLY]),
        "gen_ai.usage.input_tokens": 1000,
        "gen_ai.usage.cache_read.input_tokens": 400,
        "gen_ai.usage.output_tokens": 50,
    }
    return {"span_id": "1", "trace_id": "2", "attributes": attributes | {key: "flex"}}


@pytest.mark.parametrize(
    ("record", "tier"),
    [
        (generation(PLAIN, modelParameters={"service_tier": "default"}), None),
        (generation(PLAIN, modelParameters={"service_tier": "flex"}), "flex"),
        (from_langchain("flex", 0, 0), "flex"),
        (from_langchain("priority", 1000, 50), "priority"),
        (span("openai.response.service_tier"), "flex"),
        (span("gen_ai.openai.response.service_tier"), "flex"),
    ],
)
def test_a_call_keeps_its_service_tier_and_its_counts(record, tier):
    (trace,) = read_upload("log.json", json.dumps([record]).encode()).traces
    (call,) = trace.calls.values()
    counts = (call.input_tokens, call.cache_read_tokens, call.output_tokens)
    assert (call.service_tier, counts) == (tier, (1000, 400, 50))
