"""The simulated model's rules, on the report scenario."""

import re
from collections import Counter

import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage

from ctxsweep.agent.models.readers import Reader, ReadingChance, load_reader
from ctxsweep.agent.models.simulated import SimulatedModel
from ctxsweep.agent.scenarios.document_tools import pattern
from ctxsweep.agent.scenarios.report import ReportScenario
from ctxsweep.agent.scenarios.report.wording import WORDINGS
from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.history.tokens import TokenCounter
from ctxsweep.runtime.records import RunEnded
from tests.agent.scenarios.report.runs import (
    calls,
    job_for,
    model_for,
    replies,
    run,
    run_job,
    without,
    wrong,
)


@pytest.fixture(scope="module")
def baseline():
    return run_job(job_for(length=6))


@pytest.mark.parametrize("language", ["en", "es"])
@pytest.mark.parametrize("strategy", ["baseline", "trimming", "trimming:pin_task=false"])
def test_each_reply_has_one_progress_line_and_takes_its_call_id_from_the_step(language, strategy):
    for step, reply in enumerate(replies(run(strategy, length=20, language=language)), 1):
        (line,) = pattern(WORDINGS[language].progress).finditer(reply.content)
        assert line[1] == str(step)
        assert [call["id"] for call in reply.tool_calls] in ([], [f"call_{step}"])


def test_it_never_restates_facts_or_decisions(baseline):
    played, _ = baseline
    said = "\n".join(reply.content for reply in replies(played)[1:])
    assert not [item for item in played.items if re.search(rf"\b{item.answer}\b", said)]


def test_a_reply_depends_on_the_view_and_the_seed_alone():
    played, views = run_job(job_for("trimming", length=12, seed=3, reader="GPT-4o mini"))
    # A model from another corpus and mix, which is shown the turns backwards.
    stranger = model_for(ReportScenario(subtopics=5, early=50).build(0, 99), "GPT-4o mini", seed=3)
    for view, reply in reversed(list(zip(views, replies(played), strict=True))):
        again = stranger.invoke(view)
        assert (again.content, again.tool_calls) == (reply.content, reply.tool_calls)


def test_it_reads_a_lost_document_again_once_and_then_writes_with_gaps():
    played = run("window:size=2", length=6)
    cited = {doc for section in calls(played, "escribir_seccion") for doc in section["doc_ids"]}
    reads = Counter(call["doc_id"] for call in calls(played, "leer"))
    assert {doc for doc, count in reads.items() if count > 1} <= cited
    assert max(reads.values()) == 2
    assert played.ending == "done"
    assert any(item.kind == "recent" for item in wrong(played))


def test_it_reads_nothing_again_that_is_in_view(baseline):
    assert set(Counter(call["doc_id"] for call in calls(baseline[0], "leer")).values()) == {1}


def test_strategies_share_their_luck():
    """So a smaller view that holds the facts can only put misreadings right."""
    options = {"length": 25, "reader": "GPT-4o mini", "middle": 0, "early": 0}
    full, trimmed = (
        {(item.question, item.given) for item in wrong(run(strategy, **options))}
        for strategy in ("baseline", "trimming")
    )
    assert set() < trimmed < full


def test_a_misreading_is_a_silent_wrong_value_and_never_loses_the_way(baseline):
    played, views = baseline
    blind = SimulatedModel(policy=played.instance.policy, reader=Reader("blind", ((1, 0.0),)))
    written = [blind.respond(view) for view in views]
    assert [reply.content for reply in written] == [reply.content for reply in replies(played)]
    items = played.instance.grade(written).items
    assert all(item.given and not item.correct for item in items)


@pytest.mark.parametrize("carrier", [SystemMessage, HumanMessage, AIMessage])
@pytest.mark.parametrize("kind", ["middle", "early"])
def test_a_fact_is_recognised_in_any_message(baseline, carrier, kind):
    played, views = baseline
    item = next(item for item in played.items if item.kind == kind)
    view, model = without(item.fact)(views[item.turn - 1]), model_for(played.instance)
    noted = [*view[:2], carrier(f"Notes so far: - {item.fact} And so on."), *view[2:]]
    lost, found = (
        set(model.respond(shown).tool_calls[0]["args"]["texto"].splitlines())
        for shown in (view, noted)
    )
    (line,) = found - lost
    assert line.endswith(f": {item.answer}")


def test_without_the_task_it_finishes_its_section_and_stops():
    def forget_the_task(view):
        return view if len(view) < 5 else [m for m in view if m.type != "human"]

    played, _ = run_job(job_for(length=6), forget_the_task)
    assert played.ending == "incomplete"
    assert [section["titulo"] for section in calls(played, "escribir_seccion")] == ["provisions"]


def test_with_neither_task_nor_progress_it_stops_at_once(baseline):
    reply = model_for(baseline[0].instance).respond([HumanMessage("A summary with nothing in it.")])
    assert not reply.tool_calls
    assert len(pattern(WORDINGS["en"].progress).findall(reply.content)) == 1


@pytest.mark.parametrize(
    "spoil",
    [
        lambda view: [],
        lambda view: view[:1],
        lambda view: view[:-1],
        lambda view: [*view[:-2], view[-1]],
        lambda view: [*view, ToolMessage("stray", tool_call_id="nobody")],
    ],
    ids=["nothing", "system only", "unanswered call", "orphaned result", "stray result"],
)
def test_it_refuses_broken_and_empty_views(baseline, spoil):
    played, views = baseline
    with pytest.raises(RunEnded) as refusal:
        model_for(played.instance).invoke(spoil(views[3]))
    assert refusal.value.ending == "rejected_view"


def test_it_refuses_a_view_one_token_past_its_limit(baseline):
    played, views = baseline
    tokens = TokenCounter().total(views[3])
    assert model_for(played.instance, context_limit=tokens).respond(views[3]).tool_calls
    with pytest.raises(RunEnded) as refusal:
        model_for(played.instance, context_limit=tokens - 1).respond(views[3])
    assert refusal.value.ending == "context_overflow"


def test_a_curve_is_interpolated_in_log_tokens_and_flat_past_its_ends():
    reader = Reader("test", ((1000, 0.9), (4000, 0.5)))
    accuracies = [reader.accuracy(tokens) for tokens in (1, 1000, 2000, 4000, 10**6)]
    assert accuracies == pytest.approx([0.9, 0.9, 0.7, 0.5, 0.5])


def test_facts_are_read_right_as_often_as_the_curve_says():
    recall = ReadingChance(seed=0, accuracy=load_reader("GPT-4o").accuracy(32_000))
    right = sum(recall.reads_right(f"fact {number}") for number in range(5000))
    assert right / 5000 == pytest.approx(0.697, abs=0.02)


def test_an_unknown_reader_is_refused():
    with pytest.raises(InputError, match=r"unknown reader 'gpt-9'.*perfect"):
        load_reader("gpt-9")
