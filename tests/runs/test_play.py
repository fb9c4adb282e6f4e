from itertools import repeat

import pytest
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver

from ctxsweep.agent.facts import HEADING
from ctxsweep.runs.play import play, simulate, simulated
from ctxsweep.runtime.history.messages import to_openai
from ctxsweep.runtime.records import SweepPaused
from tests.plays import job_for, played


@pytest.mark.parametrize("strategy", ["trimming-recipe", "summary", "selective+retrieval"])
def test_the_recorded_view_is_the_one_sent_with_its_facts_and_within_the_cap(strategy):
    job, sent = job_for("chat", strategy, 4, memory="store", max_tokens=600), []

    def noting(instance, recorder):
        respond = simulated(job, job.reader)(instance, recorder)
        return lambda view: sent.append([to_openai(m) for m in view]) or respond(view)

    recorder = play(job, noting).recorder
    assert sent == [recorder.transcript.view(turn.turn) for turn in recorder.turns]
    assert HEADING in sent[-1][0]["content"]
    assert not any(HEADING in message.text for message in recorder.messages)
    assert max(turn.view_tokens for turn in recorder.turns) <= 600
    assert max(turn.history_tokens for turn in recorder.turns) > 600
    assert not any(turn.finding for turn in recorder.turns)


def test_a_real_model_that_keeps_the_store_is_charged_to_each_round():
    usage = {"input_tokens": 70, "output_tokens": 3, "total_tokens": 73}
    model = GenericFakeChatModel(messages=repeat(AIMessage("{}", usage_metadata=usage)))
    for memory, spent in (("store", (70, 3)), ("thread", (0, 0))):
        job = job_for("chat", memory=memory)
        turns = play(job, simulated(job, job.reader), model).recorder.turns
        assert {(t.strategy_input_tokens, t.strategy_output_tokens) for t in turns} == {spent}


def test_the_rules_are_charged_as_the_model_that_they_stand_for():
    turns = played("chat", memory="store").recorder.turns
    assert all(turn.strategy_input_tokens > 100 for turn in turns)


def test_a_fault_in_the_keeper_fails_the_run_but_a_pause_reaches_the_sweep():
    def raising(error):
        raise error
        yield

    job = job_for("chat", memory="store")
    respond = simulated(job, job.reader)
    assert play(job, respond, GenericFakeChatModel(messages=raising(KeyError()))).ending == "failed"
    with pytest.raises(SweepPaused):
        play(job, respond, GenericFakeChatModel(messages=raising(SweepPaused("at the cap"))))


def test_the_sweeps_checkpointer_gives_the_same_run_as_the_stock_one(monkeypatch):
    job = job_for("chat", "summary", 6, memory="dual", max_tokens=700, reader="gpt-4o")
    shared = simulate(job)
    monkeypatch.setattr("ctxsweep.runs.play.sharing_saver", InMemorySaver)
    stock = simulate(job)
    assert (shared.history, shared.views, shared.items) == (stock.history, stock.views, stock.items)


def test_an_overflow_is_a_turn_that_is_not_billed():
    run = played("chat", length=10, memory="thread", context_limit=1000)
    assert run.ending == "context_overflow"
    assert run.recorder.turns[-1].view_tokens > 1000 and run.recorder.turns[-1].input_tokens == 0
