import random
import re
from dataclasses import replace

import pytest
from langchain_core.messages import AIMessage, HumanMessage

from ctxsweep.logs.read import read_paths
from ctxsweep.logs.trace import Call, Trace
from ctxsweep.pricing.cache_rules import cache_rule
from ctxsweep.pricing.prices import Price, Rates
from ctxsweep.runs.measures.values import values_in
from ctxsweep.runs.records import MissedNeed
from ctxsweep.runs.replay_pass import ReplayPass
from ctxsweep.runtime.history.counters import make_counter
from ctxsweep.runtime.history.messages import calls_of, full_text_of, leaves, role_of, to_openai
from ctxsweep.runtime.history.validity import broken_pairs
from ctxsweep.runtime.strategies.builtin.window import Window
from ctxsweep.runtime.strategies.registry import parse_strategy
from tests.forgetful import FILE, FORGETS, LINE, step
from tests.histories import TRACES, conversation, needs_traces
from tests.replays import priced, replayed
from tests.stored_sweeps import swept

OWN = """
from langchain.agents.middleware import SummarizationMiddleware

def last(messages):
    return messages[:2] + messages[2:][-4:]

def summarising(model):
    return SummarizationMiddleware(model, trigger=("tokens", 400), keep=("messages", 2))
"""


def coding(seed):
    rng = random.Random(seed)
    lines = [f"the line that sets name_{n} comes here" for n in range(40)]
    steps = []
    for n in range(16):
        used = {"old": rng.choice(lines), "symbol": f"name_{rng.randrange(40)}"}
        steps.append(step(f"t{n}", "\n".join(rng.sample(lines, 8)), **used))
    return conversation(*steps)


def closed_loop(spec, messages):
    walk = ReplayPass(Trace("t", messages), parse_strategy(spec, trusted=True), make_counter())
    return walk, [(walk.position, view) for view in walk.closed_loop_views()]


def lacks(messages, position, view):
    """Straight from the definitions, for `coding`, whose lines need no tidying."""
    earlier = "\n".join(map(full_text_of, messages[2:position]))
    shown = "\n".join(map(full_text_of, view))
    used = list(leaves([call["args"] for call in calls_of(messages[position])]))
    values = set(values_in("\n".join(used))) & set(values_in(earlier))
    return {line for line in used if " " in line and line in earlier and line not in shown} | {
        value for value in values if not re.search(rf"(?<![^\W_]){value}(?![^\W_])", shown)
    }


def test_a_reread_is_a_billed_call_and_an_exchange_before_the_recorded_turn():
    result = replayed("window:size=2", FORGETS)
    assert (result.rereads, result.quotes, result.quotes_kept) == (1, 1, 0)
    reread, recorded, _ = result.loop_turns
    assert [(turn.turn, turn.position) for turn in result.loop_turns] == [(4, 8), (4, 8), (5, 10)]
    assert (reread.input_tokens, reread.output_tokens) == (result.turns[3].input_tokens, 40)
    assert recorded.output_tokens == result.turns[3].output_tokens
    assert recorded.history_tokens == reread.history_tokens + reread.fetched_tokens
    assert result.missed == [
        MissedNeed(4, "value", "AB-1234", "edit", dropped_turn=4, source=5),
        MissedNeed(4, "quote", LINE, "edit", dropped_turn=3, source=3),
    ]
    _, views = closed_loop("window:size=2", FORGETS)
    assert views[4][1][-1].content == f"{FILE}\n\nthe order AB-1234 left"


@pytest.mark.parametrize(
    "spec",
    [
        *(f"{name}:max_tokens=400" for name in ("trimming", "batched", "masking", "ledger")),
        *(f"{name}:max_tokens=400" for name in ("summary", "retrieval", "langchain-editing")),
        "langchain-summarization:max_tokens=400,keep=2",
        "window:size=4,delete=true",
        "window:size=6,delete=true+masking:max_tokens=300",
        "{own}:last",
        "{own}:summarising",
    ],
)
def test_the_loop_that_branches_off_equals_one_from_the_start_and_the_definition(spec, tmp_path):
    (tmp_path / "own.py").write_text(OWN)
    spec, messages = spec.format(own=tmp_path / "own.py"), coding(1)
    walk, views = closed_loop(spec, messages)
    first_views = dict(reversed(views))
    expected = {at: lacks(messages, at, view) for at, view in first_views.items()}
    result = replayed(spec, messages)
    assert result.rereads == sum(map(bool, expected.values())) == len(views) - 16 > 0
    assert {(2 * need.turn, need.text) for need in result.missed} == {
        (at, text) for at, texts in expected.items() for text in texts
    }
    assert result.missed == walk.missed
    timeless = [
        [replace(turn, strategy_seconds=0) for turn in turns]
        for turns in (result.loop_turns, walk.loop_turns())
    ]
    assert timeless[0] == timeless[1]
    assert not any(broken_pairs(view) for _, view in views)


def test_the_baseline_never_rereads():
    result = replayed("baseline", coding(2))
    assert (result.rereads, result.loop_turns, result.missed) == (0, [], [])
    assert result.quotes == result.quotes_kept > 0


def test_no_view_before_the_first_reread_is_made_twice(monkeypatch):
    lengths, apply = [], Window.apply

    def counted(self, history, state, context):
        lengths.append(len(history))
        return apply(self, history, state, context)

    monkeypatch.setattr(Window, "apply", counted)
    replayed("window:size=2", FORGETS)
    assert lengths == [2, 4, 6, 8, 10, *[8, 10, 12]]


def test_a_turn_has_one_reread_even_if_the_view_cannot_hold_what_it_fetched():
    padding = "words " * 400
    messages = conversation(step("read", f"{padding}\n{LINE}\n{padding}"), step("edit", old=LINE))
    result = replayed("trimming:max_tokens=200", messages)
    assert (result.rereads, result.missed[0].dropped_turn) == (1, 2)


def test_a_strategy_that_fails_only_on_a_reread_keeps_its_other_figures(monkeypatch):
    def apply(self, history, state, context):
        tools = {"read": 1, "find": 1, "wait": 1, "edit": 1}
        assert all(tools[call["name"]] for message in history for call in calls_of(message))
        return history[:2] + history[2:][-2:], state

    monkeypatch.setattr(Window, "apply", apply)
    result = replayed("window", FORGETS)
    assert (result.ending, result.needs, result.rereads) == ("done", 1, None)
    assert "KeyError: 'reread'" in result.reason


def test_a_log_that_holds_rereads_of_its_own_gets_no_call_id_twice():
    messages = conversation(step("read", FILE), step("b"), step("reread_4"), step("e", old=LINE))
    _, views = closed_loop("window:size=4", messages)
    assert [role_of(message) for message in views[-1][1]].count("tool") == 2
    assert to_openai(views[-1][1][-1])["tool_call_id"] == "reread_4_"


def test_a_pause_falls_before_the_reread_and_the_recorded_output_after_it():
    calls = {
        turn.position: Call(1000 * turn.turn, None, 2 * turn.input_tokens + 500, 0, 1, 77)
        for turn in replayed("baseline", FORGETS).turns
    }
    result = replayed("window:size=2", Trace("t", FORGETS, calls=calls))
    reread, recorded, _ = result.loop_turns
    assert (reread.idle_seconds, reread.cold, reread.output_tokens) == (1000, True, 40)
    assert (recorded.idle_seconds, recorded.cold, recorded.output_tokens) == (None, None, 77)
    assert reread.input_tokens == result.turns[3].input_tokens > 500


@needs_traces
def test_a_long_real_log_is_billed_at_breakpoints_as_an_independent_script_billed_it():
    [trace] = read_paths([TRACES / "openai-chat" / "long-coding.json"]).traces
    runs = [replayed(spec, trace) for spec in ("masking:max_tokens=16000", "baseline")]
    for model, expected in (("claude", 0.29), ("any other", 0.21)):
        price = Price("input only", Rates(1, 0, 0.1, 1.25), cache=cache_rule(model))
        own, whole = (priced(run.turns, price).cost_usd.sum() for run in runs)
        assert own / whole == pytest.approx(expected, rel=0.1)


def test_a_log_without_tool_calls_says_why_it_has_no_rereads(store):
    chat = Trace(
        "chat", conversation([AIMessage("open a.py"), HumanMessage("a.py"), AIMessage("ok")])
    )
    options = {"strategies": "window", "price": "gpt-4o"}
    (note,) = swept(store, [chat], **options).rows[1].notes
    assert "no re-read can be charged" in note
    assert swept(store, [chat, Trace("t", FORGETS)], **options).rows[1].notes == ()
