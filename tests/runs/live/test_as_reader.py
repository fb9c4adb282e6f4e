import json

import pytest
from langchain_core.messages import AIMessage

from ctxsweep.agent.answers import holds_answer
from ctxsweep.agent.scenarios.registry import available_scenarios
from ctxsweep.runs.live.as_reader import batches, numbered_answers, play_perfectly
from ctxsweep.runs.spec import SimulationSpec
from ctxsweep.sweeps.plan import make_plan
from tests.runs.live.provider import refusal, sensible

READER = "--live=reader"


def test_each_question_is_put_from_its_turns_view_in_one_plain_message(sweep, provider):
    baseline, trimming = sweep(READER, strategies=("trimming",), max_tokens=600).rows
    assert baseline["quality"] == 1
    assert (trimming["quality_recent"], trimming["quality_early"]) == (1, 0)
    for body in provider.requests:
        assert "tools" not in body
        assert [message["role"] for message in body["messages"]] == ["user"]


def test_the_grade_is_the_real_models_and_not_the_policys(sweep, provider):
    provider.behave = lambda body: {"content": "It is 0."}
    assert sweep(READER).row["quality"] == 0


def test_an_answer_is_found_in_a_reply_written_without_spaces(sweep, provider, tmp_path):
    (tmp_path / "ferry.txt").write_text("渡轮从青岛出发。\n\n船上不许吸烟。", encoding="utf-8")
    (tmp_path / "asked.csv").write_text("question,answer\n渡轮从哪里出发?,青岛\n", encoding="utf-8")
    own = [f"--corpus={tmp_path / 'ferry.txt'}", f"--questions={tmp_path / 'asked.csv'}"]
    provider.behave = lambda body: {"content": "它从青岛出发。"}
    assert sweep(READER, *own, options={}).row["quality"] == 1


def test_cost_is_given_as_spent_and_as_the_whole_run(sweep, provider, ctxsweep, tmp_path):
    row = sweep(READER).row
    flags = ("--reader=perfect", "--price=gpt-4o", "--json")
    simulated = ctxsweep("sweep", f"--spec={tmp_path / 'spec.toml'}", *flags)
    assert row["cost_usd"] == simulated.json["rows"][0]["cost_usd"]
    assert row["spent_usd"] == pytest.approx(provider.bill)


def test_strategies_that_make_the_same_view_share_one_paid_reply(sweep, provider):
    provider.seconds = 0.01
    rows = sweep(READER, strategies=("trimming", "window:size=100")).rows
    assert [row["quality"] for row in rows] == [1, 1, 1]
    assert len(provider.requests) == sum(row["calls"] for row in rows) == 2, "one for each section"


def test_a_model_that_cannot_keep_to_a_list_is_asked_one_question_at_a_time(sweep, provider):
    def echoes_lists(body):
        questions = body["messages"][0]["content"].rpartition("</record>")[2]
        return {"content": questions.partition("3. ")[0]} if "1. " in questions else None

    provider.behave = echoes_lists
    assert (sweep(READER).row["quality"], len(provider.requests)) == (1, 2 + 6)


def test_an_answer_counts_only_under_its_own_number(sweep, provider):
    def swaps(body):
        first, second, third = (line[3:] for line in sensible(body)["content"].splitlines())
        return {"content": f"1. {second}\n2. {first}\n3. {third}"}

    provider.behave = swaps
    assert sweep(READER).row["quality"] == pytest.approx(1 / 3)


def test_numbered_answers_are_read_as_models_write_them():
    text = "Here you are:\n**1.** wine\n   1.5 casks\n- 2) 4471\n\n3: It is 55"
    assert numbered_answers(AIMessage(text)) == {1: "wine\n   1.5 casks", 2: "4471", 3: "It is 55"}
    cut_short = AIMessage(text, response_metadata={"finish_reason": "length"})
    assert list(numbered_answers(cut_short)) == [1, 2]


def test_an_overflow_loses_its_question_and_the_rest_are_asked(sweep, provider):
    provider.first(refusal(400, "maximum context length is 9"))
    row = sweep(READER, "--batch=1").row
    assert (row["endings"], row["quality"]) == ({"context_overflow": 1}, pytest.approx(5 / 6))
    assert row["reasons"][0].startswith("on 1 of 6 prompts")


def test_an_outage_leaves_no_grade_and_keeps_the_answers_so_far(sweep, resume, provider):
    provider.first(None, None, *[refusal(503, "down")] * 6)
    assert sweep(READER, "--batch=1").row["quality"] is None
    assert resume().row["quality"] == 1
    assert len(provider.billed) == 6


@pytest.mark.parametrize("name", available_scenarios())
def test_every_scenarios_questions_can_be_answered_from_the_baselines_view(name):
    spec = SimulationSpec(scenario=name, strategies=(), lengths=(2,), seeds=1)
    *_, with_most_memory = make_plan(spec).jobs()
    played = play_perfectly(with_most_memory)
    asked = list(batches(played, 1))
    assert len(asked) == len(played.items) > 0
    for batch in asked:
        assert holds_answer(batch.record, batch.items[0].answer)
        assert batch.prompt[0].content.endswith(batch.items[0].question)


def test_the_memory_of_a_chat_calls_the_model_under_the_same_cap(sweep, provider):
    outcome = sweep(READER, "--max-cost=0.03", scenario="chat", options={}, memory=("store",))
    assert outcome.status == "paused"
    assert "</record>" not in json.dumps(provider.requests[0])
    assert 0 < provider.bill <= 0.03


def test_a_measured_curve_becomes_a_reader(sweep, provider, ctxsweep, tmp_path):
    def falls_off(body):
        return sensible(body) if len(body["messages"][0]["content"]) < 5000 else {"content": "?"}

    provider.behave = falls_off
    options = {"items": 24, "subtopics": 2, "document_tokens": 60}
    sweep(READER, lengths=(0, 14), options=options)
    saved = ctxsweep("calibrate", "latest", "--json").json
    assert saved["reader"] == "live-gpt-4o"
    assert [(p["accuracy"], p["answers"]) for p in saved["points"]] == [(1, 24), (0, 24)]
    assert "--replace" in ctxsweep("calibrate", "latest").err

    flags = [f"--spec={tmp_path / 'spec.toml'}", "--reader=live-gpt-4o", "--json"]
    short, long = ctxsweep("sweep", *flags).json["rows"]
    assert short["quality"] > 0.7 and long["quality"] < 0.3
    assert "did not run a scenario on a real model" in ctxsweep("calibrate", "latest").err


def test_dropped_facts_and_shared_replies_stay_out_of_a_curve(sweep, ctxsweep):
    sweep(READER, strategies=("window:size=100", "trimming"), max_tokens=600)
    # Six for the baseline and the window together, and two more that trimming still held.
    assert "has 8 answers" in ctxsweep("calibrate", "latest").err
