import socket
import time
from email.utils import formatdate

import pytest

from tests.runs.live.provider import Raw, refusal

OVERFLOWS = {
    "openai": refusal(400, "Your messages are too long.", code="context_length_exceeded"),
    "vllm": Raw(400, {"object": "error", "message": "This model's maximum context length is 4096"}),
    "llama.cpp": refusal(400, "request (5012 tokens) exceeds the available context size (4096)"),
    "llama.cpp, late": refusal(500, "Context size has been exceeded."),
    "inside a 200": refusal(200, "This endpoint's maximum context length is 8192", code=400),
}
OUTAGES = {
    "500": refusal(500, "oops"),
    "429": refusal(429, "Rate limit reached"),
    "page of HTML": Raw(200, "<html>Sign in</html>"),
    "no choices": Raw(200, {"choices": []}),
    "null choices": Raw(200, {"choices": None}),
    "error in a 200": refusal(200, "upstream failed", code=502),
    "cut off": Raw(200, {"choices": []}, {"Content-Length": 999}),
}


@pytest.mark.parametrize("server", OVERFLOWS)
def test_an_overflow_is_a_result_however_it_is_worded(sweep, provider, server):
    provider.first(*[None] * 4, OVERFLOWS[server])
    outcome = sweep()
    assert (outcome.status, outcome.row["endings"]) == ("done", {"context_overflow": 1})
    assert outcome.row["quality"] == 0.5, "the section that it had written is graded"
    assert len(provider.requests) == 5


def test_a_prompt_that_the_server_cuts_silently_is_an_overflow(sweep, provider):
    provider.cuts_at = 512
    row = sweep(lengths=(10,)).row
    assert row["endings"] == {"context_overflow": 1}
    assert "cut the prompt silently" in row["reasons"][0]


@pytest.mark.parametrize("fault", OUTAGES)
def test_a_passing_fault_is_retried(sweep, provider, fault):
    provider.first(OUTAGES[fault], OUTAGES[fault], {"content": "Done."})
    assert sweep().row["endings"] == {"incomplete": 1}
    assert len(provider.requests) == 3


def test_an_outage_stays_out_of_the_quality_and_is_retried_on_resume(sweep, resume, provider):
    provider.first(*[None] * 3, *[OUTAGES["500"]] * 6)
    outcome = sweep("--concurrency=1", seeds=2)
    assert (outcome.code, outcome.status) == (3, "paused")
    assert (outcome.row["endings"], outcome.row["quality"]) == ({"error": 1, "done": 1}, 1)
    row = resume().row
    assert row["endings"] == {"done": 2}
    assert len(provider.billed) == 2 * row["turns"], "no turn was paid for twice"


def test_a_server_that_is_down_pauses_the_sweep_early_and_costs_nothing(sweep):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        outcome = sweep(f"--base-url={url}", "--concurrency=1", "--max-cost=0.05", seeds=20)
    assert (outcome.status, outcome.row["endings"]) == ("paused", {"error": 3})
    assert "3 calls in a row failed: the server cannot be reached" in outcome.err


def test_calls_that_always_fail_do_not_hold_a_resumed_sweep_back(sweep, resume, provider):
    provider.first(*[OUTAGES["500"]] * 36, {"content": "Done."})
    assert sweep("--concurrency=1", seeds=4).row["endings"] == {"error": 3}
    assert resume().row["endings"] == {"error": 3, "incomplete": 1}


def test_retry_after_is_honoured(sweep, provider):
    provider.first(refusal(429, "slow down", {"Retry-After": "0.3"}), {"content": "Done."})
    assert sweep().status == "done"
    assert provider.times[1] - provider.times[0] >= 0.3


@pytest.mark.parametrize("wait", ["3600", formatdate(time.time() + 36_000, usegmt=True)], ids="sd")
def test_a_wait_past_the_deadline_pauses_at_once(sweep, provider, wait):
    provider.first(refusal(429, "slow down", {"Retry-After": wait}))
    outcome = sweep()
    assert outcome.status == "paused"
    assert "asks for a wait" in outcome.err
    assert len(provider.requests) == 1


def test_the_deadline_holds_against_a_server_that_drips(sweep, provider):
    provider.first(Raw(200, " " * 10_000, drip=0.05))
    row = sweep("--deadline=0.5").row
    assert (row["endings"], row["quality"]) == ({"error": 1}, None)
    assert "deadline" in row["reasons"][0]


@pytest.mark.parametrize(
    ("fault", "advice"),
    [
        (refusal(429, "You exceeded your quota", code="insufficient_quota"), "out of credit"),
        (refusal(400, "Your credit balance is too low"), "out of credit"),
        (refusal(400, "gemma:2b does not support tools"), "--live reader"),
        (refusal(401, "revoked"), "OPENAI_API_KEY"),
    ],
)
def test_a_fault_of_the_account_pauses_and_is_no_result(sweep, provider, fault, advice):
    provider.first(fault)
    outcome = sweep()
    assert (outcome.status, outcome.rows, len(provider.requests)) == ("paused", [], 1)
    assert advice in outcome.err


def test_a_reply_spent_on_reasoning_is_asked_again_with_more_room(sweep, resume, provider):
    provider.first({"content": "", "finish": "length"})
    row = sweep().row
    assert row["endings"] == {"error": 1}
    assert "--max-output-tokens" in row["reasons"][0]
    row = resume("--max-output-tokens=4000").row
    assert (row["quality"], provider.requests[-1]["max_tokens"]) == (1, 4000)
    assert row["spent_usd"] == pytest.approx(provider.bill)
