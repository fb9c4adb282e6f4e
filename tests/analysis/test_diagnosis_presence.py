import pytest

from ctxsweep.analysis.diagnosis_presence import MessageStatus
from ctxsweep.logs.trace import Trace
from tests.diagnosed import late_need, replayed, simulated
from tests.histories import random_history


def row(presence, index):
    return "".join(".e-smV"[status] for status in presence.statuses(index)[1:])


def test_a_message_arrives_stays_and_goes():
    _, presence, _ = replayed("window:size=2,unit=exchanges", late_need())
    assert (row(presence, 1), row(presence, 3)) == ("VVVVVVV", ".VV----")


def test_a_stub_is_shortened_and_a_note_summarises():
    assert row(replayed("masking:max_tokens=800", late_need())[1], 5).strip(".V") == "mmm"
    assert row(replayed("summary:max_tokens=800", late_need())[1], 5).strip(".V") == "sss"


def test_the_line_that_marks_a_cut_is_no_summary():
    run, presence, _ = simulated("trimming:max_tokens=1500,pin_task=false", 10)
    assert None in presence.transcript.sources
    statuses = presence.statuses_at(len(run.turns))
    assert statuses[1] == MessageStatus.GONE and MessageStatus.SUMMARISED not in statuses


def test_other_threads_are_not_gone_and_a_prompt_with_stored_facts_is_whole():
    run, presence, _ = simulated("baseline", 0, scenario="chat", memory="store")
    assert presence.transcript.derived
    assert set(presence.statuses_at(len(run.turns))) == {
        MessageStatus.ELSEWHERE,
        MessageStatus.IN_VIEW,
    }


@pytest.mark.parametrize("strategy", ["trimming", "masking", "retrieval", "summary"])
@pytest.mark.parametrize("seed", range(3))
def test_the_map_shows_exactly_what_the_views_held(strategy, seed):
    _, presence, _ = replayed(f"{strategy}:max_tokens=600", Trace("t", random_history(seed)))
    for turn, references in enumerate(presence.transcript.references(), 1):
        statuses = enumerate(presence.statuses_at(turn))
        shown = {index for index, status in statuses if status >= MessageStatus.SHORTENED}
        assert shown == set(map(presence.original, references)) - {None}
