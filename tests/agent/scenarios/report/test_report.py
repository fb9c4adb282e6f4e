from collections import Counter
from itertools import product
from statistics import fmean

import pytest

from ctxsweep.agent.scenarios.registry import parse_scenario
from ctxsweep.runs.play import play, simulated
from ctxsweep.runs.spec import SimulationSpec
from ctxsweep.runtime.errors import InputError
from ctxsweep.sweeps.plan import make_plan
from tests.agent.scenarios.report.runs import (
    calls,
    documents_read,
    job_for,
    run,
    run_job,
    text_in,
    without,
    wrong,
)

MIXES = [(5, 10), (0, 0), (100, 0), (0, 100), (50, 50)]


def assert_perfect(played):
    assert (played.ending, wrong(played)) == ("done", [])
    assert len(played.recorder.turns) == played.instance.baseline_turns


@pytest.mark.parametrize("language", ["en", "es"])
@pytest.mark.parametrize(("middle", "early"), MIXES)
def test_a_perfect_reader_scores_one_on_the_baseline(language, middle, early):
    for seed, length in enumerate((1, 10, 25)):
        played = run(length=length, seed=seed, language=language, middle=middle, early=early)
        assert_perfect(played)
        assert len(played.items) == 40


@pytest.mark.parametrize(("language", "length"), [("en", 165), ("es", 150)])
def test_it_scores_one_up_to_the_edge_of_the_context(language, length):
    played = run(length=length, language=language)
    assert_perfect(played)
    assert played.recorder.turns[-1].view_tokens > 105_000


def test_past_the_context_what_was_written_is_graded():
    played = run(length=30, limit=12_000)
    assert played.ending == "context_overflow"
    assert 0 < len(wrong(played)) < 40
    assert {item.turn for item in wrong(played)} == {None}


def test_the_longest_length_has_room_for_every_document():
    assert_perfect(run(length=500, subtopics=6, document_tokens=60))


@pytest.mark.parametrize("shapes", ["original", "mixed"])
@pytest.mark.parametrize(("language", "subtopics"), list(product(["en", "es"], range(2, 7))))
def test_length_zero_fits_4000_tokens(language, subtopics, shapes):
    # Fewer items or smaller documents only take away, and larger ones leave length 0 alone.
    for seed, (middle, early) in enumerate(MIXES):
        options = {"language": language, "subtopics": subtopics, "document_tokens": 4000}
        played = run(seed=seed, middle=middle, early=early, shapes=shapes, **options)
        assert_perfect(played)
        assert played.recorder.turns[-1].history_tokens <= {"en": 4000, "es": 4500}[language]


@pytest.mark.parametrize("kind", ["recent", "middle", "early"])
def test_a_fact_out_of_view_is_out_of_the_report(kind):
    job = job_for(length=3)
    item = next(item for item in run_job(job)[0].items if item.kind == kind)
    played, _ = run_job(job, without(item.fact))
    assert [(lost.question, lost.given) for lost in wrong(played)] == [(item.question, None)]
    label = item.question.removeprefix("What is the ").rstrip("?")
    assert not any(label in section["texto"] for section in calls(played, "escribir_seccion"))


@pytest.mark.parametrize("strategy", ["trimming", "selective", "window"])
def test_an_item_is_right_exactly_when_its_fact_is_in_view(strategy):
    played, views = run_job(job_for(strategy, length=15, middle=30, early=20))
    assert 0 < len(wrong(played)) < 40
    for item in played.items:
        assert item.correct == (item.fact in text_in(views[item.turn - 1]))


def test_every_run_of_the_default_sweep_finishes_short_of_the_step_cap():
    jobs = make_plan(SimulationSpec()).jobs()
    assert Counter(play(job, simulated(job, job.reader)).ending for job in jobs) == {"done": 80}


def test_keeping_the_first_messages_hides_progress_and_reaches_the_step_cap():
    played = run("trimming:keep=first", length=10)
    assert played.ending == "step_cap"
    assert len(played.recorder.turns) == 3 * played.instance.baseline_turns
    last = calls(played, "leer")[-5:]
    assert last == [last[0]] * 5


def test_the_taught_recipe_leaves_only_the_system_prompt_and_is_refused():
    played, views = run_job(job_for("trimming-recipe", length=10))
    assert played.ending == "rejected_view"
    assert [message.type for message in views[-1]] == ["system"]
    assert played.recorder.turns[-1].empty


@pytest.mark.parametrize("strategy", ["trimming:keep=first", "trimming-recipe"])
def test_both_are_harmless_while_everything_fits(strategy):
    assert_perfect(run(strategy))


def test_a_longer_run_only_adds_irrelevant_documents():
    short, long = run(length=4), run(length=9)
    assert set(documents_read(short)) < set(documents_read(long))
    assert len(documents_read(long)) == len(documents_read(short)) + 5
    assert [item.fact for item in short.items] == [item.fact for item in long.items]
    assert not set(documents_read(short)) & set(documents_read(run(length=4, seed=1)))


@pytest.mark.parametrize(
    ("items", "kinds"),
    [
        (40, {"recent": 34, "middle": 2, "early": 4}),
        (10, {"recent": 9, "early": 1}),
        (1, {"recent": 1}),
    ],
)
def test_items_follow_the_mix(items, kinds):
    played = run(items=items)
    assert_perfect(played)
    assert Counter(item.kind for item in played.items) == kinds


@pytest.mark.parametrize("tokens", [60, 650, 2000])
def test_document_tokens_is_about_the_mean_size(tokens):
    documents = documents_read(run(length=30, items=6, document_tokens=tokens))
    others = set(documents) - set(documents_read(run(items=6, document_tokens=tokens)))
    assert fmean(map(len, others)) / 4 == pytest.approx(tokens, rel=0.15, abs=30)


@pytest.mark.parametrize(
    ("options", "cause"),
    [("middle=60,early=60", "120%"), ("items=0", "items"), ("document_tokens=5", "60")],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        parse_scenario(f"report:{options}")
