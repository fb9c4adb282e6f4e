"""Caps, endings and resuming."""

import asyncio
import os
import signal
import sys
import threading
import time

import pytest
from langchain.agents.middleware import ModelRetryMiddleware
from langchain_core.runnables import RunnableLambda
from langchain_openai import ChatOpenAI

from ctxsweep import InputError
from ctxsweep.report.exports.bundle import load_bundle
from ctxsweep.sweeps.store.sweeps import list_sweeps
from tests.runs.evaluation.agents import (
    TURNS,
    Reader,
    agent_with,
    check,
    evaluated,
    make_agent,
    read,
    tasks,
)
from tests.runs.live.provider import KEY, providing, refusal

CALL = (100 * 2.5 + 10 * 10) / 1e6


def raising(error):
    def act(*arguments):
        raise error

    return act


@pytest.mark.parametrize(
    ("before", "own_check", "limits", "ending", "reason"),
    [
        (raising(KeyError("lost")), check, {}, "agent_error", "KeyError: 'lost'"),
        (lambda messages: sys.exit(3), check, {}, "agent_error", "SystemExit: 3"),
        (lambda messages: time.sleep(5), check, {"timeout": 0.3}, "timeout", "0.3 s"),
        (None, check, {"max_turns": 2}, "step_cap", "2 model calls"),
        (None, raising(ValueError("no JSON")), {}, "check_error", "ValueError: no JSON"),
        (None, lambda task, state: None, {}, "check_error", "gave None"),
        (None, lambda task, state: {"a": 2}, {}, "check_error", "'a' gave 2"),
    ],
)
def test_a_run_that_goes_wrong_ends_with_its_reason_and_counts(
    before, own_check, limits, ending, reason
):
    def make(strategy):
        return agent_with(strategy, Reader(before=before))

    report = evaluated(make, own_check=own_check, strategies=[], **limits)
    (row,) = report.rows
    assert (report.status, row["endings"], row["quality"]) == ("done", {ending: 1}, 0)
    assert reason in row["reasons"][0]


@pytest.mark.parametrize("workers", [1, 4])
def test_the_cap_holds_with_runs_in_flight_and_through_retries(workers):
    seen = []

    def make(strategy):
        model = Reader(prompts=seen, before=lambda messages: time.sleep(0.01))
        return agent_with(strategy, model, middleware=[ModelRetryMiddleware(), strategy.middleware])

    report = evaluated(make, tasks * 2, max_cost=0.012, workers=workers)
    assert report.status == "paused" and "cap of $0.0120" in report.message
    assert 0.004 < len(seen) * CALL <= 0.012


class Talkative(Reader):
    """It sets no output limit, and each reply costs 16 cents."""

    max_tokens: int | None = None

    def _generate(self, *arguments, **options):
        result = super()._generate(*arguments, **options)
        result.generations[0].message.usage_metadata["output_tokens"] = 16_000
        return result


@pytest.mark.parametrize("name", ["gpt-4o", "home-made"])
@pytest.mark.parametrize("max_tokens", [None, 50], ids=["no limit", "limit ignored"])
def test_twelve_workers_pass_the_cap_by_no_more_than_one_reply(name, max_tokens):
    seen = []

    def make(strategy):
        options = {"model": name, "max_tokens": max_tokens, "prompts": seen}
        return agent_with(strategy, Talkative(before=lambda sent: time.sleep(0.05), **options))

    report = evaluated(make, tasks * 6, max_cost=1, workers=12, price="gpt-4o")
    assert report.status == "paused" and "cap of $1.00" in report.message
    assert 0.8 < len(seen) * 0.16025 <= 1


def test_waiting_for_other_runs_is_explained_and_is_no_timeout(capsys):
    def make(strategy):
        assert strategy.manager
        model = Reader(model="home-made", max_tokens=None, before=lambda sent: time.sleep(0.25))
        return RunnableLambda(lambda state: model.invoke("Hello"))

    limits = {"workers": 8, "timeout": 1.2, "strategies": []}
    (row,) = evaluated(make, tasks * 4, lambda task, state: True, **limits).rows
    assert row["endings"] == {"done": 8}
    assert "'home-made' sets no output limit" in capsys.readouterr().err


@pytest.mark.parametrize("is_async", [False, True])
def test_a_call_made_inside_another_does_not_wait_for_it(is_async):
    def make(strategy):
        assert strategy.manager
        inner = Reader(max_tokens=None)
        outer = Reader(max_tokens=None, before=lambda sent: time.sleep(0.02) or inner.invoke(sent))

        async def blocking_the_loop(state):
            await asyncio.gather(inner.ainvoke("Hello"), asyncio.sleep(0.01))
            return outer.invoke("Hello")

        return RunnableLambda(blocking_the_loop if is_async else lambda state: outer.invoke("Hi"))

    limits = {"workers": 4, "timeout": 20, "strategies": [], "max_cost": 0.5}
    (row,) = evaluated(make, tasks * 2, lambda task, state: True, **limits).rows
    assert row["endings"] == {"done": 4}


def test_a_model_with_no_price_is_capped_in_tokens(capsys):
    def make(strategy):
        return agent_with(strategy, Reader(model="home-made"))

    report = evaluated(make, tasks * 5, max_cost=0.003)
    assert report.status == "paused" and "6,000 tokens" in report.message
    assert report.rows[0]["cost_usd"] is None
    assert "No price is known for 'home-made'" in capsys.readouterr().err


def test_ctrl_c_loses_no_run_and_resuming_repeats_none(store, capsys):
    finished, usual = [], signal.getsignal(signal.SIGINT)

    def noting(task, state):
        finished.append(task["name"])
        if len(finished) == 3:
            os.kill(os.getpid(), signal.SIGINT)
            while signal.getsignal(signal.SIGINT) is not usual:  # Its handler puts this one back.
                time.sleep(0.01)
        return check(task, state)

    with pytest.raises(KeyboardInterrupt):
        evaluated(own_tasks=tasks, own_check=noting)
    (sweep,) = list_sweeps(store)
    said = capsys.readouterr().err
    assert sweep.id in said and "From the first 2 runs: about $0.0070" in said
    with pytest.raises(InputError, match="the tasks have changed"):
        evaluated(resume=sweep.id)
    report = evaluated(own_tasks=tasks, own_check=noting, resume=sweep.id)
    assert report.status == "done" and len(finished) == 4
    assert [row["runs"] for row in report.rows] == [2, 2]


def test_runs_go_one_at_a_time_unless_asked():
    def met(seconds, **options):
        both = threading.Barrier(2)
        report = evaluated(own_check=lambda task, state: both.wait(seconds) >= 0, **options)
        return [row["quality"] for row in report.rows]

    assert met(30, workers=2) == [1, 1]
    assert met(0.5) == [0, 0]


def test_an_agent_that_takes_no_strategy_is_stopped_after_one_task():
    class Nothing:
        middleware = ModelRetryMiddleware()

    report = evaluated(lambda strategy: agent_with(Nothing), tasks)
    assert report.status == "paused" and "never attached" in report.message
    assert [(row["runs"], row["sound"]) for row in report.rows] == [(1, True), (1, False)]


@pytest.mark.parametrize(
    ("reply", "status", "endings"),
    [
        (refusal(503, "Overloaded"), "paused", [{"error": 1}]),
        (refusal(401, f"Incorrect API key {KEY}"), "paused", []),
        (refusal(400, "maximum context length is 8"), "done", [{"context_overflow": 1}]),
    ],
)
def test_only_a_providers_fault_that_the_view_caused_counts(reply, status, endings, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with providing() as provider:
        provider.behave = lambda body: reply
        model = ChatOpenAI(model="gpt-4o", base_url=provider.url, max_retries=0)
        report = evaluated(lambda own: agent_with(own, model), strategies=[])
    assert (report.status, [row["endings"] for row in report.rows]) == (status, endings)
    assert KEY not in str(report)


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"own_tasks": []}, "tasks is empty"),
        ({"own_tasks": tasks[0]}, "should be a list of tasks, not a dict"),
        ({"own_tasks": [*tasks, {"question": "Why?"}]}, "task 3: it has no 'input'.*question"),
        ({"own_tasks": [{"input": ["Go.", 7]}]}, "a round should be.*not 7"),
        ({"own_tasks": [{"input": " "}]}, "a round is empty"),
        ({"own_check": lambda state: True}, r"check\(task, state\)"),
        ({"make": lambda: None}, r"make_agent\(strategy\)"),
        ({"make": lambda strategy: None}, "make_agent returned None"),
        ({"make": lambda strategy: strategy.midleware}, "make_agent failed: .*midleware"),
        ({"strategies": ["nonsense"]}, "nonsense"),
        ({"repeats": 0}, "repeats"),
        ({"max_cost": -1}, "max_cost"),
    ],
)
def test_wrong_input_names_its_cause_and_stores_nothing(wrong, cause, store):
    with pytest.raises(InputError, match=cause):
        evaluated(**wrong)
    assert list_sweeps(store) == []


def test_each_run_gets_its_own_agent_and_further_scores_are_measures():
    made = []

    def make(strategy):
        made.append((strategy.spec, strategy.task["name"]))
        return make_agent(strategy)

    def scoring(task, state):
        return {"brief": 0.25, "quality": check(task, state)}

    baseline, trimmed = evaluated(make, tasks, scoring, repeats=2).rows
    assert len(made) == 8 and len(set(made)) == 4
    assert (trimmed["quality"], trimmed["score_brief"], trimmed["solved"]) == (0.5, 0.25, 2)
    assert trimmed["cost_per_solved_usd"] == pytest.approx(2 * TURNS * CALL)
    assert (trimmed["quality_difference"], trimmed["score_brief_difference"]) == (-0.5, 0)
    assert trimmed["quality_difference_low"] < -0.5 < 0 < trimmed["quality_difference_high"]
    assert "too few tasks (2)" in trimmed["notes"][-1] and "quality_difference" not in baseline


def test_a_tools_credentials_are_not_stored(store):
    shown = {"type": "mcp", "server_label": "shelves"}
    private = {"server_url": f"https://example.com/{KEY}", "headers": {"Authorization": KEY}}
    evaluated(lambda strategy: agent_with(strategy, tools=(read, shown | private)))
    (sweep,) = list_sweeps(store)
    runs = load_bundle(store, sweep).runs
    assert [run.ending for run in runs] == ["done", "done"]
    assert [run.params["tools"][-1] for run in runs if run.strategy == "baseline"] == [shown]
    assert KEY not in str(runs)
