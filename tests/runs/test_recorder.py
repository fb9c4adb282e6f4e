from langchain_core.messages import AIMessage, HumanMessage, SystemMessage

from ctxsweep.agent.graph import record_message
from ctxsweep.runs.recorder import Recorder
from ctxsweep.runtime.history.messages import to_openai, with_text
from ctxsweep.runtime.history.tokens import TokenCounter
from ctxsweep.runtime.strategies.base import Spending
from ctxsweep.runtime.strategies.viewer import TurnView


def show(recorder, view, cap=None):
    return recorder.viewed(TurnView(view, {}, Spending(), 0, cap, recorder.counter.total(view)))


def opened(tools=()):
    recorder = Recorder(TokenCounter(), tools)
    for message in (SystemMessage("Be brief."), HumanMessage("What is the tide?")):
        record_message(message, recorder)
    return recorder


def test_a_turn_counts_its_prompt_its_shared_prefix_and_its_reply():
    recorder = opened([{"name": "leer"}])
    first = show(recorder, recorder.messages[:])
    system, _, reply, request = [
        *recorder.messages,
        record_message(AIMessage("High."), recorder),
        record_message(HumanMessage("And now?"), recorder),
    ]
    second = show(recorder, [system, reply, request])
    assert first.input_tokens == first.view_tokens + first.schema_tokens > first.view_tokens
    assert (first.shared_tokens, first.output_tokens) == (0, recorder.counter(reply))
    assert second.shared_tokens == second.schema_tokens + recorder.counter(system)
    by_kind = second.system_tokens + second.human_tokens + second.ai_tokens + second.tool_tokens
    assert by_kind == second.history_tokens > second.view_tokens


def test_copies_edits_and_notes_are_told_apart_and_kept_once():
    recorder = opened()
    system, request = recorder.messages
    for _ in range(2):
        view = [with_text(system, "Be brief. Facts."), HumanMessage("Note"), request.model_copy()]
        show(recorder, view)
    assert recorder.transcript.view(2) == [to_openai(message) for message in view]
    assert recorder.transcript.sources == [0, None]


def test_each_thread_has_a_history_of_its_own():
    recorder = opened()
    first = recorder.messages[:]
    recorder.switch("other")
    hello = record_message(HumanMessage("Hello"), recorder)
    turn = show(recorder, [hello])
    assert (turn.history_tokens, turn.finding) == (recorder.counter(hello), "")
    recorder.switch("")
    assert show(recorder, first).history_tokens == recorder.counter.total(first)
    assert recorder.transcript.threads == ["", "", "other"]


def test_findings_are_recorded_on_the_turn():
    recorder = opened()
    turn = show(recorder, recorder.messages[:1], cap=1)
    assert (turn.empty, turn.over_budget, turn.request_lost) == (True, True, True)


def test_only_an_unanswered_turn_can_be_abandoned():
    recorder = opened()
    show(recorder, recorder.messages[:])
    record_message(AIMessage("High."), recorder)
    recorder.abandon_turn(sent=False)
    show(recorder, recorder.messages[:])
    recorder.abandon_turn(sent=True)
    assert [turn.input_tokens > 0 for turn in recorder.turns] == [True, False]
    recorder.abandon_turn(sent=False)
    assert len(recorder.turns) == len(recorder.transcript.edits) == 1
