"""The pins never take the room that the agent needs to see its newest results."""

import pytest
from langchain_core.messages import HumanMessage, SystemMessage

from ctxsweep.runtime.history.messages import text_of
from ctxsweep.runtime.history.validity import check_view
from ctxsweep.runtime.strategies.base import Capped
from ctxsweep.runtime.strategies.registry import builtin_strategies
from tests.histories import exchange, numbered, turns_of

CAPPED = [name for name, kind in builtin_strategies().items() if issubclass(kind, Capped)]
LINE = "The wind rose in the night, and we took in sail. "


def turns_after(request_lines, result_lines, name):
    results = [exchange(f"c{i}", f"{i}: " + LINE * result_lines) for i in range(9)]
    body = [message for block in results for message in block]
    messages = numbered([SystemMessage("Be exact."), HumanMessage(LINE * request_lines), *body])
    return list(turns_of(f"{name}:max_tokens=8000", messages))[1:]


@pytest.mark.parametrize("name", CAPPED)
def test_a_request_over_the_cap_leaves_the_newest_results_whole(name):
    turns = turns_after(800, 30, name)
    for history, viewing in turns:
        assert viewing.view[1] == history[1]
        assert viewing.view[-1] == history[-1]
        assert check_view(viewing.view, history, viewing.cap).over_budget
        assert viewing.tokens < history.tokens(0, 2) + 2200
    history, viewing = turns[2]
    assert viewing.view == list(history)


@pytest.mark.parametrize("name", CAPPED)
def test_a_huge_result_after_such_a_request_keeps_a_useful_part(name):
    for history, viewing in turns_after(800, 400, name)[:3]:
        assert 4000 < len(text_of(viewing.view[-1])) < len(text_of(history[-1]))


@pytest.mark.parametrize("name", CAPPED)
def test_the_cap_holds_while_the_newest_exchange_fits_beside_large_pins(name):
    for history, viewing in turns_after(560, 12, name):
        assert history.tokens(0, 2) > 6000
        assert viewing.view[-1] == history[-1]
        assert viewing.tokens <= 8000
