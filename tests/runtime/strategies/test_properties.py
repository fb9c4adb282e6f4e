"""What every strategy of ours promises, on seeded random histories. New ones join by themselves."""

import json
import random

import pytest
from langchain_core.messages import trim_messages

from ctxsweep.runtime.history.messages import to_openai
from ctxsweep.runtime.history.validity import check_view
from ctxsweep.runtime.strategies.base import Capped
from ctxsweep.runtime.strategies.fitting import Cutter, pinned, working_room
from ctxsweep.runtime.strategies.providers import Provider
from ctxsweep.runtime.strategies.registry import builtin_strategies, parse_strategy
from ctxsweep.runtime.strategies.shortening import shorten_to_fit
from ctxsweep.runtime.strategies.view_repair import ViewRepair
from ctxsweep.runtime.strategies.viewer import FITTING, Viewer
from tests.histories import clean_case, random_history, turns_of

CAPPED = [name for name, kind in builtin_strategies().items() if issubclass(kind, Capped)]
UNCAPPED = [
    "baseline",
    "selective",
    "selective:scope=section",
    "window:size=1",
    "window:size=4,delete=true",
    "window:size=2,unit=exchanges",
    "window:size=1,unit=rounds",
]


def assert_sound(history, viewing):
    findings = check_view(viewing.view, history, viewing.cap)
    assert (findings.invalid, findings.empty, findings.request_lost) == (None, None, None)
    assert history[history.task_index] in viewing.view
    if findings.over_budget:
        least = Cutter(history, pinned(history)).view(history.block_starts[-1])
        least = ViewRepair(history, Provider(), deletes=False).repaired(least, 0)
        reserved = viewing.state.get(FITTING, {}).get("reserve", 0)
        assert history.counter.total(least) + reserved > viewing.cap
        shortest = history.counter.total(shorten_to_fit(least, 0, history.counter))
        assert shortest + working_room(viewing.cap) > viewing.cap


@pytest.mark.parametrize("name", CAPPED)
def test_capped_views_are_valid_and_fit_unless_that_would_blind_the_agent(name):
    for seed in range(40):
        budget = random.Random(seed).choice([60, 200, 500, 1200, 4000])
        messages = random_history(seed, thinking=seed % 4 == 0)
        for history, viewing in turns_of(f"{name}:max_tokens={budget}", messages):
            assert_sound(history, viewing)


@pytest.mark.parametrize("spec", UNCAPPED)
def test_uncapped_views_are_valid(spec):
    for seed in range(40):
        for history, viewing in turns_of(spec, random_history(seed, thinking=seed % 4 == 0)):
            assert_sound(history, viewing)


@pytest.mark.parametrize("name", CAPPED)
def test_a_view_depends_only_on_the_history_and_a_json_state(name):
    spec = f"{name}:max_tokens=700"
    for seed in range(8):
        messages = random_history(seed)
        untouched = [to_openai(message) for message in messages]
        state = {}
        for history, viewing in turns_of(spec, messages):
            restarted = Viewer(parse_strategy(spec)).view(history, state)
            assert list(map(to_openai, restarted.view)) == list(map(to_openai, viewing.view))
            state = json.loads(json.dumps(restarted.state))
        assert [to_openai(message) for message in messages] == untouched


@pytest.mark.parametrize(
    "case", ["chinese", "one-task-many-reads", "oversized-result", "parallel-calls"]
)
def test_the_cases_give_valid_views_at_every_budget_and_size(case):
    messages = clean_case(case)
    specs = [f"trimming:max_tokens={budget}" for budget in range(45, 3600, 37)]
    for spec in specs + [f"window:size={size}" for size in range(1, 13)]:
        for history, viewing in turns_of(spec, messages):
            assert_sound(history, viewing)


def test_the_recipe_equals_the_library_on_the_whole_history():
    for seed in range(80):
        budget = random.Random(seed).randint(1, 3000)
        for history, viewing in turns_of(
            f"trimming-recipe:max_tokens={budget}", random_history(seed)
        ):
            assert viewing.view == trim_messages(
                list(history),
                max_tokens=budget,
                token_counter="approximate",
                strategy="last",
                include_system=True,
                start_on="human",
                allow_partial=False,
            )


@pytest.mark.parametrize("partial", [False, True])
def test_unpinned_trimming_equals_the_library_where_the_newest_exchange_fits(partial):
    compared = 0
    for seed in range(60):
        spec = f"trimming:max_tokens=900,pin_task=false,allow_partial={partial}"
        for history, viewing in turns_of(spec, random_history(seed)):
            expected = trim_messages(
                list(history),
                max_tokens=900,
                token_counter="approximate",
                include_system=True,
                start_on=["human", "ai"],
                allow_partial=partial,
            )
            if history[-1] in expected and not viewing.state:  # Else room was set aside.
                compared += 1
                assert viewing.kept == expected
    assert compared > 200
