"""Users' middleware is measured with the views that it gives in a `create_agent` of its own."""

import gc
import threading

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage

import ctxsweep
from ctxsweep.runtime.strategies.registry import parse_strategy
from ctxsweep.runtime.strategies.viewer import Viewer
from tests.histories import ROOT, conversation, exchange, random_history, turns_of
from tests.runtime.shipping.agents import Recording, Scripted, plain, replayed

CODE = ROOT / "tests" / "runtime" / "strategies" / "users_code.py"
MESSAGES = random_history(7)


@pytest.mark.parametrize(
    "name",
    [
        *("forgets_rounds", "async_only", "counts_in_prompt", "stack", "tally", "Tally:size=5"),
        *("editing:max_tokens=600", "summarising"),
    ],
)
def test_the_views_are_those_of_a_real_agent(name):
    spec, recording = f"{CODE}:{name}", Recording(MESSAGES)
    measured = replayed(spec, MESSAGES, Scripted())
    own = parse_strategy(spec, trusted=True).make(recording.model)
    agent = create_agent(**recording.names, middleware=own if name == "stack" else [own])
    assert measured == recording.play(agent, use_async=name == "async_only")
    assert measured != replayed("baseline", MESSAGES)


def test_a_viewer_that_starts_midway_catches_up():
    strategy = parse_strategy(f"{CODE}:tally", trusted=True)
    view = Viewer(strategy).view(MESSAGES[:-1], {}).view
    assert plain(view) == replayed(strategy.spec, MESSAGES)[-1]


def test_histories_that_no_plain_loop_would_make_pass_through():
    messages = conversation(
        [HumanMessage("And be brief.")],
        exchange("a"),
        [HumanMessage("Stop."), AIMessage("Stopped."), AIMessage("Anything else?")],
        exchange("b"),
        [AIMessage("Done.")],
    )
    assert replayed(f"{CODE}:clips_results", messages) == replayed("baseline", messages)


def test_offline_a_middlewares_summaries_are_extractive_and_charged():
    viewings = [viewing for _, viewing in turns_of(f"{CODE}:summarising", MESSAGES)]
    charged = [viewing for viewing in viewings if viewing.spending.output_tokens]
    assert 0 < len(charged) < len(viewings)
    assert all(viewing.spending.input_tokens > 500 for viewing in charged)
    assert "The user said:" in str(charged[0].view)


def test_the_agents_thread_ends_with_its_conversation():
    before = set(threading.enumerate())
    viewer = Viewer(parse_strategy(f"{CODE}:tally", trusted=True))
    viewer.view(MESSAGES[:2], {})
    started = set(threading.enumerate()) - before
    del viewer
    gc.collect()
    for thread in started:
        thread.join(10)
    assert started and not any(thread.is_alive() for thread in started)


def test_it_ships_as_itself_and_in_a_chain():
    assert type(ctxsweep.middleware(f"{CODE}:Tally:size=5")).__name__ == "Tally"
    spec, recording = f"{CODE}:clips_results+window:size=3", Recording(MESSAGES)
    agent = create_agent(**recording.names, middleware=[ctxsweep.middleware(spec)])
    assert recording.play(agent) == replayed(spec, MESSAGES)
