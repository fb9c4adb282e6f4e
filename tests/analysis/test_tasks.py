from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

from ctxsweep.analysis.diagnosis_presence import Presence, Standing
from ctxsweep.analysis.tasks import Parting, find_parting
from ctxsweep.runs.recorder import Recorder
from ctxsweep.runtime.history.tokens import TokenCounter
from ctxsweep.runtime.strategies.base import Spending
from ctxsweep.runtime.strategies.viewer import TurnView


def played(*replies, keeps=99):
    """A reply is a text, or the arguments of a call."""
    recorder = Recorder(TokenCounter())
    recorder.add(HumanMessage("The key is k-481.", id=recorder.next_id()))
    for reply in replies:
        recorder.viewed(TurnView(recorder.messages[-keeps:], {}, Spending(), 0, None, 0))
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
    assert find_parting(own, baseline) == Parting(3, {0: Standing.GONE}, ["k-481"])


def test_runs_that_act_alike_do_not_part():
    assert find_parting(played({"n": 1}, "Done.", keeps=2), played({"n": 1}, "Done.")) is None


def test_a_run_that_ends_early_parts_on_its_last_turn():
    assert find_parting(played({"n": 1}), played({"n": 1}, "Done.")) == Parting(1, {}, [])
