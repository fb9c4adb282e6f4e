import json

import pytest
from langchain_core.messages import AIMessage, HumanMessage

from ctxsweep.agent.answers import holds_answer
from ctxsweep.agent.models.readers import ReadingChance
from ctxsweep.agent.scenarios.chat.policy import next_reply
from ctxsweep.agent.scenarios.chat.script import make_script
from ctxsweep.agent.statements import statements_in, topics_asked
from ctxsweep.cli.main import main
from ctxsweep.runs.play import play
from tests.plays import job_for, played

KINDS = ("same_thread", "new_thread", "changed", "forgotten")


def test_the_memory_axis_keys_rows_and_each_kind_is_graded_apart(tmp_path, capsys):
    command = "sweep --scenario chat --memory none,thread,store,dual,dual-rounds --lengths 4"
    command += " --seeds 1 --strategy baseline --reader perfect --workers 1 --json --db"
    assert main([*command.split(), str(tmp_path / "results.duckdb")]) == 0
    rows = json.loads(capsys.readouterr().out)["rows"]
    assert {row["memory"]: [row[f"quality_{kind}"] for kind in KINDS] for row in rows} == {
        "none": [0, 0, 0, 1],
        "thread": [1, 0, 0.5, 1],
        "store": [1, 1, 1, 1],
        "dual": [1, 1, 1, 1],
        "dual-rounds": [1, 1, 1, 1],
    }
    peak = {row["memory"]: row["peak_tokens"] for row in rows}
    assert peak["dual"] < peak["dual-rounds"] < peak["store"]
    assert all(row["sound"] for row in rows)


@pytest.mark.parametrize("seed", range(3))
def test_a_longer_script_only_adds_small_talk(seed):
    short, long = make_script(0, seed), make_script(30, seed)
    assert short.questions == long.questions != make_script(0, seed + 1).questions
    assert [round_ for round_ in long.rounds if round_ in short.rounds] == short.rounds
    talk = [round_.text for round_ in long.rounds if round_ not in short.rounds]
    assert len(talk) == 30
    assert not any(list(statements_in(text)) or topics_asked(text) for text in talk)
    assert not any(holds_answer(text, asked.answer) for text in talk for asked in long.questions)


@pytest.mark.parametrize("memory", ["thread", "store"])
def test_an_item_is_right_exactly_when_its_fact_is_in_its_turns_view(memory):
    run = played("chat", "trimming:max_tokens=800", 8, memory=memory)
    for item in run.items:
        view = run.recorder.transcript.view(item.turn)
        assert view[-1]["content"] == item.question
        assert holds_answer(item.given, item.answer) == item.correct
        if item.kind != "forgotten":
            assert any(item.fact in message["content"] for message in view) == item.correct
    assert all(item.correct for item in run.items) == (memory == "store")


def test_a_withdrawn_value_is_wrong_even_beside_the_word_unknown():
    values = " ".join(asked.withdrawn or "" for asked in make_script(0, 0, mixed=True).questions)
    job = job_for("chat", memory="none")
    run = play(job, lambda *_: lambda _: AIMessage(f"It is unknown, or one of {values}"))
    assert [item.correct for item in run.items if item.kind == "forgotten"] == [False] * 6


@pytest.mark.parametrize(
    ("said", "accuracy", "answer"),
    [
        (["Summary:\nMy city is Oslo."], 1, "Oslo"),
        (["My city is Oslo.", "My city is now Quito."], 1, "Quito"),
        (["My city is Oslo.", "Forget my city."], 1, "unknown"),
        (["My city is Oslo.", "Forget my city."], 0, "Oslo"),
        (["Forget my city."], 0, "unknown"),
    ],
)
def test_the_policy_answers_from_the_view(said, accuracy, answer):
    view = [HumanMessage(text) for text in [*said, "What is my city?"]]
    assert next_reply(view, ReadingChance(0, accuracy)).text == f"Your city is {answer}."


def test_a_misread_silently_gives_another_value():
    view = [HumanMessage("My city is Oslo."), HumanMessage("What is my city?")]
    replies = {next_reply(view, ReadingChance(seed, 0)).text for seed in range(20)}
    assert len(replies) > 1 and not any("Oslo" in r or "unknown" in r for r in replies)
