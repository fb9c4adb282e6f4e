"""Claude's cache writes, from the server's reply to the stored cost."""

from types import SimpleNamespace

import pytest
from langchain.agents import create_agent
from langchain_anthropic import ChatAnthropic

from tests.runs.evaluation.agents import evaluated
from tests.runs.live.provider import KEY
from tests.runtime.shipping.providers import serving

MODEL = "claude-sonnet-4-5"
FRESH, WRITTEN, OUTPUT = 200, 23_750, 850
# In dollars a million, input is 3 and output 15. As plain input, the call would cost $0.0846.
COSTS = {"5m": 0.1024125, "1h": 0.15585}


@pytest.fixture(params=COSTS)
def cost(request, monkeypatch):
    """What each call costs at a server that writes its prompt to the cache."""
    written = {f"ephemeral_{life}_input_tokens": 0 for life in COSTS}
    usage = {
        "input_tokens": FRESH,
        "output_tokens": OUTPUT,
        "cache_read_input_tokens": 0,
        "cache_creation_input_tokens": WRITTEN,
        "cache_creation": written | {f"ephemeral_{request.param}_input_tokens": WRITTEN},
    }
    reply = {"id": "msg_1", "type": "message", "role": "assistant", "model": MODEL, "usage": usage}
    reply |= {"content": [{"type": "text", "text": "Done."}], "stop_reason": "end_turn"}
    with serving() as server:
        server.mock = SimpleNamespace(answer=lambda body: reply)
        monkeypatch.setenv("ANTHROPIC_API_URL", server.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
        yield pytest.approx(COSTS[request.param])


def test_an_evaluation_and_a_replay_of_it_bill_them(cost, ctxsweep):
    def make(strategy):
        model = ChatAnthropic(model=MODEL, max_tokens=1000)
        return create_agent(model, middleware=[strategy.middleware])

    (row,) = evaluated(make, ["Hello"], lambda task, state: True, strategies=[]).rows
    assert (row["cost_usd"], row["spent_usd"]) == (cost, cost)
    replayed = ctxsweep("replay", "--evaluation=latest", "--strategy=baseline", "--json").json
    assert replayed["rows"][0]["recorded_cost_usd"] == cost


def test_a_live_run_bills_them(cost, ctxsweep):
    flags = ("--no-check", "--lengths=0", "--seeds=1", "--strategy=baseline", "--json")
    (row,) = ctxsweep("sweep", f"--model=anthropic:{MODEL}", *flags).json["rows"]
    assert (row["calls"], row["cost_usd"], row["spent_usd"]) == (1, cost, cost)
