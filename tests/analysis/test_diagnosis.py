from dataclasses import replace

import pytest

from ctxsweep.agent.items import Item
from ctxsweep.analysis.diagnosis import Cause, is_miss
from ctxsweep.logs.sample import sample_trace
from ctxsweep.logs.trace import Trace
from ctxsweep.report.diagnosis import finding_in_words, miss_in_words
from ctxsweep.runtime.records import Ending
from tests.diagnosed import late_need, opened, replayed, simulated
from tests.forgetful import step
from tests.histories import conversation


def causes(findings):
    return [finding.cause for finding in findings]


def test_a_run_with_no_miss_has_no_finding():
    assert simulated("baseline")[2] == []


def test_an_early_decision_is_dropped_on_the_turn_that_the_views_show():
    run, presence, findings = simulated("trimming:max_tokens=2000")
    assert causes(findings) == [Cause.DROPPED]
    early = [miss for miss in findings[0].misses if miss.item.kind == "early"]
    assert len(early) == 4
    for miss in early:
        held = [miss.item.fact in str(presence.transcript.view(miss.turn + n)) for n in (-1, 0)]
        assert held == [True, False]
        assert miss.message == run.turns[0].position
        assert miss_in_words(miss) == f"dropped on turn {miss.turn}"


def test_a_missing_subtopic_is_traced_to_the_task_leaving_the_view():
    run, _, findings = simulated("trimming:max_tokens=1500,pin_task=false")
    lost = findings[0]
    assert lost.cause == Cause.TASK_LOST
    assert lost.turn == next(turn.turn for turn in run.turns if turn.request_lost)
    assert len(lost.misses) == sum(item.turn is None for item in run.items) > 10
    assert "include_system does not keep it. Use pin_task" in finding_in_words(lost, run)


def test_with_everything_in_view_a_miss_can_only_be_a_misreading():
    run, _, findings = simulated("baseline", reader="nolima-gpt-4o-mini")
    assert causes(findings) == [Cause.MISREAD]
    assert "published benchmark" in finding_in_words(findings[0], run)


@pytest.mark.parametrize(
    ("strategy", "settings", "cause"),
    [
        ("baseline", {"context_limit": 3000}, Cause.OVERFLOW),
        ("trimming:max_tokens=1500,keep=first", {}, Cause.LOOP),
        ("trimming-recipe:max_tokens=1500", {}, Cause.REFUSED),
    ],
)
def test_what_ended_a_run_comes_first(strategy, settings, cause):
    run, _, findings = simulated(strategy, **settings)
    assert (findings[0].cause, findings[0].turn) == (cause, len(run.turns))
    assert run.reason in finding_in_words(findings[0], run)
    assert sum(len(finding.misses) for finding in findings) == sum(map(is_miss, run.items))


def test_a_fact_that_no_message_held_was_never_read():
    run, _, _ = simulated("baseline")
    unread = Item("recent", "?", "7", False, len(run.turns), fact="The bell weighs 7.")
    # The fact of a later section was not there to be read when the first was written.
    early = replace(max(run.items[:30], key=lambda item: item.turn), correct=False, turn=2)
    findings = opened(replace(run, items=[unread, early]))[2]
    assert causes(findings) == [Cause.NEVER_READ]


def test_a_checkpointer_alone_leaves_facts_in_their_thread():
    _, _, findings = simulated("baseline", 0, scenario="chat", memory="thread")
    assert causes(findings) == [Cause.OTHER_THREAD]
    assert {miss.item.kind for miss in findings[0].misses} == {"new_thread", "changed"}


def test_a_replay_names_the_turn_on_which_a_window_dropped_a_value():
    _, _, (finding,) = replayed("window:size=2,unit=exchanges", late_need())
    (miss,) = finding.misses
    assert (miss.cause, miss.turn, miss.message, miss.item.turn) == (Cause.DROPPED, 4, 3, 7)


def test_a_value_in_the_middle_of_an_oversized_result_is_shortened_away():
    trace = late_need("words " * 900 + "ord_4471 " + "words " * 900, between=0)
    _, _, (finding,) = replayed("trimming:max_tokens=300", trace)
    assert (finding.cause, finding.turn) == (Cause.SHORTENED, 2)


def test_a_summary_with_no_room_for_a_value_loses_it():
    trace = late_need("words " * 50 + "ord_4471 " + "words " * 50)
    _, presence, (finding,) = replayed("summary:max_tokens=700,summary_share=0.05", trace)
    assert finding.cause == Cause.SUMMARISED
    views = [str(presence.transcript.view(finding.turn + n)) for n in (-1, 0)]
    assert "ord_4471" in views[0] and "Summary of" in views[1] and "ord_4471" not in views[1]


@pytest.mark.parametrize("strategy", ["trimming", "masking", "summary", "retrieval", "ledger"])
def test_the_diagnosis_of_a_replay_agrees_with_its_retention(strategy):
    run, _, findings = replayed(f"{strategy}:max_tokens=1000", sample_trace())
    misses = [miss for finding in findings for miss in finding.misses]
    assert len(misses) == run.needs - run.needs_in_context > 0
    assert set(causes(findings)) <= {Cause.DROPPED, Cause.SHORTENED, Cause.SUMMARISED}
    assert all(m.turn == m.item.dropped_turn for m in misses if not m.item.correct)


def test_a_wrong_live_call_is_blamed_on_the_view_only_if_it_lacked_a_value():
    call = Item("call", "Which call comes next?", 'leer({"id": "ord_4471"})', False, 7)
    for strategy, cause in (("window:size=4", Cause.DROPPED), ("baseline", Cause.UNEXPLAINED)):
        run = replace(replayed(strategy, late_need())[0], items=[call])
        assert causes(opened(run)[2]) == [cause]


def test_a_run_that_failed_before_its_first_turn_says_why():
    run = simulated("baseline")[0]
    failed = replace(run, ending=Ending.FAILED, reason="KeyError", turns=[], items=[], history=b"")
    (finding,) = opened(failed)[2]
    assert finding_in_words(finding, failed) == "The run failed in its strategy (KeyError)."


def test_a_longer_id_in_view_does_not_make_a_lost_one_misread():
    steps = step("a", "order_12"), step("b", "order_1234"), step("c", id="order_12")
    _, _, [finding] = replayed("window:size=2", Trace("ids", conversation(*steps)))
    assert (finding.cause, finding.turn) == (Cause.DROPPED, 3)
