import subprocess
import sys

import pytest

from ctxsweep.logs.read import read_paths
from ctxsweep.logs.trace import Trace
from ctxsweep.runtime.history.messages import to_openai
from ctxsweep.runtime.history.transcript import Transcript
from ctxsweep.runtime.records import SweepPaused
from ctxsweep.runtime.strategies.builtin.window import Window
from tests.histories import TRACES, conversation, exchange, needs_traces, random_history, turns_of
from tests.replays import replayed

MESSAGES = conversation(*(exchange(f"call_{n}", args={"doc_id": "doc_17"}) for n in range(4)))


def raise_on_the_third_turn(monkeypatch, error):
    def apply(self, history, state, context):
        if len(history) > 4:
            raise error
        return history[:], state

    monkeypatch.setattr(Window, "apply", apply)


def test_each_recorded_reply_is_a_turn_and_quality_is_unknown():
    tools = [{"type": "function", "function": {"name": "leer"}}]
    result = replayed("baseline", Trace("t", MESSAGES, model="gpt-5", tools=tools))
    assert (result.ending, result.evidence, result.quality) == ("done", "replayed", None)
    assert (result.model, result.needs) == ("gpt-5", 3)
    assert [turn.position for turn in result.turns] == [2, 4, 6, 8]
    assert all(t.output_tokens and t.input_tokens > t.view_tokens for t in result.turns)


@pytest.mark.parametrize("spec", ["ledger:max_tokens=500", "window:size=3,delete=true"])
def test_the_stored_views_are_the_strategy_s(spec):
    messages = random_history(5)
    result = replayed(spec, messages)
    transcript = Transcript.unpack(result.history, result.views)
    assert transcript.messages == list(map(to_openai, messages))
    for number, (_, viewing) in enumerate(turns_of(spec, messages), 1):
        assert transcript.view(number) == list(map(to_openai, viewing.view))


def test_carried_messages_are_history_and_no_turns():
    result = replayed("baseline", Trace("t", MESSAGES, carried=6))
    assert [(turn.turn, turn.position) for turn in result.turns] == [(1, 6), (2, 8)]
    assert (result.needs, result.turns[0].shared_tokens) == (2, 0)


def test_a_strategy_s_error_fails_its_run_with_the_reason(monkeypatch):
    raise_on_the_third_turn(monkeypatch, KeyError("gone"))
    result = replayed("window", MESSAGES)
    assert (result.ending, result.reason) == ("failed", "KeyError: 'gone'")
    assert (len(result.turns), result.needs) == (2, None)


def test_a_pause_is_no_failure(monkeypatch):
    raise_on_the_third_turn(monkeypatch, SweepPaused("out of money"))
    with pytest.raises(SweepPaused):
        replayed("window", MESSAGES)


def test_replay_loads_neither_langgraph_nor_pandas():
    code = "import sys, ctxsweep.runs.replay; print({'langgraph', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@needs_traces
def test_trimming_a_long_real_log_gives_the_retention_that_was_measured_independently():
    [trace] = read_paths([TRACES / "openai-chat" / "long-coding.json"]).traces
    result = replayed("trimming:max_tokens=16000", trace, counter="approximate")
    assert round(result.needs_kept / result.needs, 3) == 0.944
    assert round(result.needs_in_context / result.needs, 3) == 0.941
