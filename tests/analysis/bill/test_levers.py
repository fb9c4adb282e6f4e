"""Each lever's saving, against what making the change really saves."""

import pytest
from pytest import approx

from ctxsweep.analysis.bill.bill import bill_of
from ctxsweep.logs.read import read_upload
from ctxsweep.pricing.price_list import PriceList
from ctxsweep.report.bill.sentences import answer
from ctxsweep.runtime.history.counters import make_counter
from tests.analysis.bill.recordings import case_bill, record, tool


def savings(bill):
    return {saving.lever: saving.usd for saving in bill.levers}


def clock(turn):
    return f"It is {turn}. "


def breaks(turn):
    return 720 if turn % 4 == 3 else 20


@pytest.mark.parametrize(
    ("name", "lever"), [("clock-in-prompt", "stable_prefix"), ("never-cached", "enable_caching")]
)
def test_the_first_lever_removes_the_planted_waste(name, lever):
    bill = case_bill(name)
    saved = bill.total_usd - case_bill("plain").total_usd
    assert (bill.levers[0].lever, bill.levers[0].usd) == (lever, approx(saved, rel=0.01))


def test_an_upper_bound_ranks_after_a_smaller_saving_that_is_worked_out():
    first, second = case_bill("long-pauses").levers
    assert (first.lever, second.lever, second.at_most) == ("longer_cache", "manage_history", True)
    assert first.usd < second.usd


def test_an_upper_bound_ranks_before_a_trifle():
    bill = record(30, tools=lambda turn: [tool("look"), tool("spare")]).bill()
    assert list(savings(bill)) == ["manage_history", "unused_tools"]


@pytest.mark.parametrize(
    ("lever", "before", "change"),
    [
        ("longer_cache", {"pause": breaks}, {"ttl": "1h"}),
        ("longer_cache", {"pause": lambda turn: [400, 400, 5000][turn % 3]}, {"ttl": "1h"}),
        ("enable_caching", {"ttl": None, "pause": breaks}, {"ttl": "5m"}),
        ("stable_prefix", {"system": clock, "pause": breaks}, {"system": lambda turn: ""}),
        ("stable_prefix", {"system": clock, "ttl": "1h"}, {"system": lambda turn: ""}),
        (
            "unused_tools",
            {"tools": lambda turn: [tool("look"), tool("spare", 900)], "pause": breaks},
            {"tools": lambda turn: [tool("look")]},
        ),
    ],
)
def test_a_saving_is_what_the_change_alone_saves(lever, before, change):
    old, new = record(**before), record(**before | change)
    assert old.bill().total_usd == approx(old.usd)
    assert savings(old.bill())[lever] == approx(old.usd - new.usd, rel=0.03)


def test_the_longer_cache_is_not_offered_where_its_writes_cost_more_than_it_saves():
    def pause(turn):
        return 720 if turn == 1 else 20

    assert record(20, pause=pause, ttl="1h").usd > record(20, pause=pause).usd
    assert "longer_cache" not in savings(record(20, pause=pause).bill())


def test_two_changes_that_only_work_together_are_offered_together():
    old = record(ttl=None, system=clock)
    assert list(savings(old.bill())) == ["manage_history"]
    assert old.bill().joint_caching_saving == approx(old.usd - record().usd, rel=0.03)
    assert "Make both changes together" in answer(old.bill())


def test_a_tool_that_another_conversation_called_is_not_unused():
    bill = (
        record(3) + record(1, task="Dust.", tools=lambda turn: [tool("look"), tool("x")])
    ).bill()
    assert bill.unused_tools == ["x"]


def test_unused_tools_are_sized_by_the_default_counter():
    spare = tool("spare") | {"description": "0a1b-2c3d " * 100}
    log = record(1, ttl=None, tools=lambda turn: [tool("look"), spare])
    (trace,) = read_upload("log.jsonl", log.content).traces
    tokens = make_counter().schemas(trace.tools[1:])
    assert tokens != approx(make_counter("approximate").schemas(trace.tools[1:]), rel=0.2)
    assert savings(bill_of([trace], PriceList()))["unused_tools"] == approx(tokens * 3 / 1e6)
