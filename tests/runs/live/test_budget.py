import subprocess
import sys
import threading

import pytest

from ctxsweep.sweeps.runner import cancel
from ctxsweep.sweeps.store.sweeps import find_sweep
from tests.runs.live.provider import MODEL, Raw

SHORT = "--max-output-tokens=200"


def test_the_cap_holds_with_calls_in_flight_and_a_resume_pays_nothing_twice(
    sweep, resume, provider
):
    provider.seconds = 0.01
    outcome = sweep("--max-cost=0.04", "--concurrency=4", SHORT, seeds=4, check=True)
    assert (outcome.code, outcome.status) == (3, "paused")
    assert "the cap of $0.04 is reached" in outcome.err
    assert 0.025 < provider.bill <= 0.04, "the check's calls included"
    assert provider.most_flying > 1

    assert resume().status == "paused"
    assert provider.bill <= 0.04

    row = resume("--max-cost=1").row
    assert (row["endings"], row["quality"]) == ({"done": 4}, 1)
    turns = [body for body in provider.requests if body["messages"][0]["role"] == "system"]
    assert len(turns) == 4 * row["turns"]


def test_calls_that_all_take_their_whole_output_limit_stay_under_the_cap(sweep, provider):
    provider.seconds, provider.behave = 0.05, lambda body: {"content": "word " * 1630}
    assert sweep("--max-cost=0.07", "--concurrency=8", seeds=8).status == "paused"
    assert 0.04 < provider.bill <= 0.07


def test_no_more_calls_fly_than_the_limit(sweep, provider):
    joined = threading.Event()

    def reply_once_joined(body):
        """On a busy machine, the second call may be long in coming."""
        if provider.most_flying > 1:
            joined.set()
        joined.wait(3)
        return {"content": "Done."}

    provider.seconds, provider.behave = 0.1, reply_once_joined
    sweep("--concurrency=2", seeds=6)
    assert provider.most_flying == 2


def test_a_model_with_no_price_needs_one_or_a_cap_in_tokens(sweep, provider, store):
    outcome = sweep("--model=homemade", "--max-cost=5")
    assert (outcome.code, provider.requests, store.path.exists()) == (2, [], False)
    assert "--max-total-tokens" in outcome.err

    assert sweep("--model=homemade", "--max-total-tokens=6000", SHORT).status == "paused"
    assert 0 < sum(map(sum, provider.billed)) <= 6000

    provider.billed.clear()
    row = sweep("--model=homemade", "--price=mine:input=1,output=1").row
    assert row["spent_usd"] == pytest.approx(sum(map(sum, provider.billed)) / 1e6)


@pytest.mark.parametrize("reply", [None, Raw(200, "garbled")], ids=["no usage", "lost reply"])
def test_a_call_of_unknown_cost_counts_at_its_most(sweep, provider, reply):
    provider.reports_usage, provider.behave = False, lambda body: reply
    assert "the cap of $0.06 is reached" in sweep("--max-cost=0.06").err
    assert len(provider.requests) == 2


@pytest.mark.parametrize("strategy", ["summary", "langchain-summarization:keep=2"])
def test_a_pause_in_a_strategys_own_call_is_not_swallowed(sweep, provider, monkeypatch, strategy):
    # LangChain's middleware tries again after any error.
    monkeypatch.setattr("tenacity.wait_exponential_jitter.__call__", lambda self, state: 0)
    broke = Raw(402, {"error": {"message": "pay up"}})
    provider.behave = lambda body: None if "tools" in body else broke
    outcome = sweep("--concurrency=1", strategies=(strategy,), max_tokens=500)
    assert (outcome.status, len(outcome.rows)) == ("paused", 1)


def test_more_calls_at_once_do_not_weaken_the_cap_if_the_server_ignores_the_limit(sweep, provider):
    provider.seconds, provider.behave = 0.05, lambda body: {"content": "word " * 8000}
    assert sweep("--max-cost=0.25", "--concurrency=12", SHORT, seeds=12).status == "paused"
    assert (len(provider.billed), provider.bill < 0.25) == (2, True)


def test_replies_outlive_a_cancel_and_an_upgrade(sweep, resume, provider, store, monkeypatch):
    def cancel_midway(body):
        if len(provider.requests) == 4:
            cancel(store, find_sweep(store, "latest").id)
            threading.Event().wait(0.5)

    provider.behave = cancel_midway
    assert sweep().status == "cancelled"
    assert len(provider.requests) < 9
    monkeypatch.setattr("ctxsweep.runs.kinds.base.code_versions", lambda: {"source": "newer"})
    assert resume().row["turns"] == len(provider.requests) == 9


def test_a_cancel_does_not_wait_long_for_a_server_that_hangs(sweep, provider, store, monkeypatch):
    def cancel_and_hang(body):
        cancel(store, find_sweep(store, "latest").id)
        return Raw(200, " " * 100_000, drip=0.05)

    monkeypatch.setattr("ctxsweep.runs.paid.client.GRACE_SECONDS", 0.1)
    provider.behave = cancel_and_hang
    outcome = sweep("--deadline=20")
    assert (outcome.status, outcome.rows) == ("cancelled", [])


def test_a_killed_sweep_pays_again_only_for_the_call_in_flight(resume, provider, store):
    def kill_midway(body):
        if len(provider.requests) == 5:
            process.kill()

    provider.behave = kill_midway
    flags = [f"--model={MODEL}", "--no-check", "--lengths=0", "--seeds=1", "--strategy=baseline"]
    process = subprocess.Popen([sys.executable, "-m", "ctxsweep", "sweep", *flags])
    assert process.wait() < 0
    (journal,) = store.folder("replies").iterdir()
    with journal.open("ab") as file:
        file.write(b'\n{"id": "half a li')

    row = resume().row
    assert (row["quality"], row["lost_calls"]) == (1, 1)
    assert len(provider.requests) == row["turns"] + 1
