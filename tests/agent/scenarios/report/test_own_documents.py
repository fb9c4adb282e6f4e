import pickle
import re
import shutil
from collections import Counter

import pytest

from ctxsweep.agent.scenarios.registry import parse_scenario
from ctxsweep.agent.scenarios.report import ReportScenario
from ctxsweep.cli.main import main
from ctxsweep.runtime.errors import InputError
from tests.agent.documents.files import folder_of, pdf_of
from tests.agent.scenarios.report.runs import (
    documents_read,
    job_for,
    model_for,
    replies,
    run,
    run_job,
    text_in,
    without,
    wrong,
)

ANSWERS = {
    "What is the ferry's code?": "007",
    "Which firmware do the gates run?": "1.10",
    "Who keeps the lighthouse?": "Inés Roca",
    "Since when has the lighthouse had its keeper?": "1998",
    "What does a berth cost?": "45 euros",
}
QUOTING_A_RUN = "Step 900, section 3/3 crews, hit 9/9, relevant: written."


@pytest.fixture
def planted(tmp_path):
    logs = {
        f"logs/{day}.txt": " ".join(f"Crane {day} lifted {{crate}} c{n}." for n in range(90))
        for day in range(8)
    }
    files = {
        "ferry.md": "# Ferry\nIt is blue. The ferry's code is 007. The gates run firmware 1.10.",
        "light.html": "<p>Inés Roca has kept the lighthouse since 1998.</p><p>It is tall.</p>",
        "fees.pdf": pdf_of(["A berth costs", "45 euros a night."]),
        "run.txt": QUOTING_A_RUN,
    }
    return {"corpus": str(folder_of(tmp_path / "docs", logs | files))}


@pytest.fixture
def asked(planted, tmp_path):
    text = "".join(f"- question: {q}\n  answer: {a}\n" for q, a in ANSWERS.items())
    return planted | {"questions": str(folder_of(tmp_path, {"q.yaml": text}) / "q.yaml")}


def scenario(options):
    return parse_scenario("report", options, trusted=True)


@pytest.mark.parametrize("language", ["en", "es"])
def test_facts_are_planted_in_the_users_text(planted, language):
    played = run(length=12, language=language, **planted)
    assert (played.ending, len(played.items), wrong(played)) == ("done", 40, [])
    read = "\n".join(documents_read(played))
    assert all(words in read for words in ("code is 007", "since 1998", "45 euros", "Crane 7"))
    assert QUOTING_A_RUN in read.replace("\xa0", " ")
    assert not re.search("The clerk|El escribano", read)


@pytest.mark.parametrize("subtopics", [3, 6])
def test_planted_length_zero_fits_4000_tokens(planted, subtopics):
    played = run(language="es", subtopics=subtopics, document_tokens=4000, **planted)
    assert played.recorder.turns[-1].history_tokens <= 4000


def test_a_small_folder_is_used_up_before_it_repeats_and_says_so(planted, caplog):
    short, long = (documents_read(run(length=length, **planted)) for length in (0, 24))
    assert "irrelevant documents: 12. A longer run repeats them" in caplog.text
    others = set(long) - set(short)
    assert len(others) == 24
    assert [sum(f"Crane {day} " in text for text in others) for day in range(8)] == [2] * 8


@pytest.mark.parametrize(("language", "subtopics"), [("en", 2), ("es", 3), ("en", 6)])
@pytest.mark.parametrize(("middle", "early"), [(0, 0), (100, 0), (0, 100), (40, 20)])
def test_a_perfect_reader_answers_every_question(asked, language, subtopics, middle, early):
    options = {"language": language, "subtopics": subtopics, "middle": middle, "early": early}
    played = run(length=10, seed=subtopics, **options, **asked)
    assert (played.ending, wrong(played)) == ("done", [])
    assert {item.question: item.answer for item in played.items} == ANSWERS
    assert len(played.recorder.turns) == played.instance.baseline_turns
    if middle + early in (0, 100):
        kind = "middle" if middle else "early" if early else "recent"
        assert Counter(item.kind for item in played.items) == {kind: 5}


def test_an_answer_is_right_exactly_when_its_sentence_is_in_view(asked):
    outcomes = set()
    for seed in range(3):
        played, views = run_job(job_for("trimming", 30, seed, early=40, **asked))
        for item in played.items:
            assert item.correct == (item.fact in text_in(views[item.turn - 1]))
            outcomes.add(item.correct)
    assert outcomes == {True, False}


def test_a_sentence_out_of_view_is_out_of_the_report(asked):
    job = job_for(**asked)
    item = next(item for item in run_job(job)[0].items if item.answer == "007")
    assert [lost.answer for lost in wrong(run_job(job, without(item.fact))[0])] == ["007"]


def test_the_model_needs_neither_the_documents_nor_the_key(asked):
    played, views = run_job(job_for(length=4, reader="GPT-4o mini", **asked))
    assert 0 < len(wrong(played)) < 5
    assert not re.search(b"007|Roca|ferry", pickle.dumps(played.instance.policy))
    model = model_for(played.instance, "GPT-4o mini")
    assert [model.respond(v).tool_calls for v in views] == [r.tool_calls for r in replies(played)]


def test_nothing_but_its_sentence_gives_an_answer_away(asked):
    played, views = run_job(job_for(length=6, **asked))
    task = played.instance.rounds[0].text
    for item in played.items:
        assert item.question in task
        assert item.answer not in text_in(views[item.turn - 1]).replace(item.fact, "")
        note = re.fullmatch(r"\[part \d, note (\w+)\] .* \[/note\]", item.fact)[1]
        assert note not in task
    assert all("[/note]" in text for text in documents_read(played))


def test_seeds_draw_from_more_questions_than_items(asked, caplog):
    drawn = [{item.answer for item in run(seed=n, items=2, **asked).items} for n in range(4)]
    assert {len(answers) for answers in drawn} == {2}
    assert len(set.union(*drawn)) > 2
    assert "each seed draws 2 of its 5 questions" in caplog.text


def test_with_no_passage_to_spare_irrelevant_documents_are_made_up(tmp_path, caplog):
    folder_of(tmp_path, {"a.txt": "The code is 007.", "q.csv": "Which code?,007"})
    played = run(length=5, corpus=str(tmp_path / "a.txt"), questions=str(tmp_path / "q.csv"))
    assert (played.ending, wrong(played)) == ("done", [])
    assert sum("007" in text for text in documents_read(played)) == 1
    assert "irrelevant documents are made up" in caplog.text


def test_answers_that_fill_length_zero_are_pointed_out(planted, tmp_path, caplog):
    rows = "".join(f"Crane {day}?,crane {day} lifted crate c0\n" for day in range(8))
    options = planted | {"questions": str(folder_of(tmp_path, {"q.csv": rows}) / "q.csv")}
    scenario(options | {"document_tokens": 100})
    assert "even at length 0" not in caplog.text
    scenario(options)
    assert "even at length 0" in caplog.text


def test_a_job_runs_without_the_files(asked, tmp_path):
    job = job_for(length=5, **asked)
    expected, sent = documents_read(run_job(job)[0]), pickle.dumps(job)
    shutil.rmtree(tmp_path)
    assert documents_read(run_job(pickle.loads(sent))[0]) == expected


def test_a_job_carries_no_more_of_a_large_folder_than_it_can_use(tmp_path):
    def size(lines):
        text = "\n".join(
            f"Entry {n**3} was filed under {n**5}." for n in range(10**5, 10**5 + lines)
        )
        folder_of(tmp_path, {"a.txt": text})
        return len(pickle.dumps(scenario({"corpus": str(tmp_path), "document_tokens": 60})))

    assert size(10_000) < 1.1 * size(2500)


def test_identity_follows_the_content_and_not_the_path(asked, tmp_path):
    before = scenario(asked).identity()
    assert str(tmp_path) not in str(before)
    moved = (tmp_path / "docs").rename(tmp_path / "moved")
    (moved / "ferry.md").rename(moved / "z.md")
    options = asked | {"corpus": str(moved)}
    assert scenario(options).identity() == before
    (moved / "logs/0.txt").write_text("Edited.")
    edited = scenario(options).identity()
    (tmp_path / "q.yaml").write_text("Which code?: 007")
    assert before != edited != scenario(options).identity()


def test_an_untrusted_spec_is_refused_before_any_file_is_read(tmp_path):
    with pytest.raises(InputError, match="corpus can only be set on the command line"):
        parse_scenario("report", {"corpus": str(tmp_path / "gone")})
    marked = {parameter.name for parameter in ReportScenario.describe() if parameter.trusted_only}
    assert marked == {"corpus", "questions"}


def test_questions_need_a_corpus(asked):
    with pytest.raises(InputError, match="add --corpus"):
        scenario({"questions": asked["questions"]})


def test_an_answer_in_no_document_stops_the_command_and_stores_nothing(asked, tmp_path, capsys):
    (tmp_path / "q.yaml").write_text("Which code?: 007\nWho is the mayor?: Ana Gil\n")
    flags = [f"--{name}={path}" for name, path in asked.items()]
    assert main(["sweep", *flags, "--db", str(tmp_path / "r.duckdb")]) == 2
    assert "q.yaml, line 2: the answer 'Ana Gil'" in capsys.readouterr().err
    assert not list(tmp_path.glob("r.duckdb*"))
