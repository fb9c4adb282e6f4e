from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

from ctxsweep.analysis.diagnosis_presence import MessageStatus, Presence
from ctxsweep.analysis.tasks import Gap, first_difference, gap_at_the_end
from ctxsweep.report.evaluation import gap_in_words
from ctxsweep.runs.recorder import Recorder
from ctxsweep.runtime.history.tokens import TokenCounter
from ctxsweep.runtime.strategies.base import Spending
from ctxsweep.runtime.strategies.viewer import TurnView


def played(*replies, keeps=99, note=None):
    """A reply is a text, or the arguments of a call."""
    recorder = Recorder(TokenCounter())
    recorder.add(HumanMessage("The key is k-481.", id=recorder.next_id()))
    for reply in replies:
        notes = [HumanMessage(note)] if note and len(recorder.messages) > keeps else []
        recorder.viewed(TurnView([*notes, *recorder.messages[-keeps:]], {}, Spending(), 0, None, 0))
        if isinstance(reply, str):
            more = [AIMessage(reply), HumanMessage("Go on.")]
        else:
            call = {"name": "use", "args": reply, "id": f"{keeps}-{len(recorder.turns)}"}
            more = [AIMessage("", tool_calls=[call]), ToolMessage("Used.", tool_call_id=call["id"])]
        for message in more:
            message.id = recorder.next_id()
            recorder.add(message)
    return Presence(recorder.transcript, recorder.turns)


def test_runs_part_at_the_first_other_call_with_what_the_view_lacked():
    baseline = played("Right.", {"n": 1}, {"key": "k-481"}, "Done.")
    own = played("Sure.", {"n": 1}, {"key": "unknown"}, "Done.", keeps=4)
    assert first_difference(own, baseline) == Gap(3, {0: MessageStatus.GONE}, ["k-481"], {})


def test_runs_that_act_alike_do_not_part():
    assert first_difference(played({"n": 1}, "Done.", keeps=2), played({"n": 1}, "Done.")) is None


def test_a_run_that_ends_early_parts_on_its_last_turn():
    assert first_difference(played({"n": 1}), played({"n": 1}, "Done.")) == Gap(1, {}, [], {})


def test_a_value_that_a_note_kept_without_its_label_is_named_with_that_label():
    baseline = played({"n": 1}, {"n": 2}, {"key": "k-481"})
    replies = {"n": 1}, {"n": 2}, {"key": "k-777"}
    gap = first_difference(played(*replies, keeps=4, note="Values: k-777 k-481"), baseline)
    assert (gap.missing, gap.unlabelled) == ([], {"k-481": "The key is k-481."})
    assert "k-481 (from “The key is k-481.”), which the strategy kept without" in gap_in_words(gap)
    labelled = played(*replies, keeps=4, note="Notes: The key is k-481.")
    assert first_difference(labelled, baseline).used == []


def test_runs_that_differ_before_any_cut_still_show_what_the_last_prompt_lacked():
    baseline = played({"n": 1}, {"n": 2}, "It is k-481.")
    own = played({"n": 9}, {"n": 1}, {"n": 2}, "I do not know.", keeps=4)
    assert first_difference(own, baseline) == Gap(1, {}, [], {})
    last = gap_at_the_end(own, baseline)
    assert (last.turn, last.missing) == (4, ["k-481"])
