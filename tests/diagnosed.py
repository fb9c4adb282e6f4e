"""Runs whose cause of failure is known by construction, diagnosed."""

import json
from functools import cache

from ctxsweep.analysis.diagnosis import diagnose
from ctxsweep.analysis.diagnosis_presence import Presence
from ctxsweep.logs.trace import Trace
from ctxsweep.runs.spec import ReplaySpec, SimulationSpec
from ctxsweep.runs.work import run_offline
from ctxsweep.runtime.history.messages import to_openai
from ctxsweep.runtime.history.transcript import Transcript
from ctxsweep.sweeps.plan import make_plan
from tests.histories import conversation, exchange


def opened(run):
    presence = Presence(Transcript.unpack(run.history, run.views), run.turns)
    return run, presence, diagnose(run, presence)


@cache
def simulated(strategy, length=6, **settings):
    """With the perfect reader, so that only the strategy can cause a miss."""
    spec = SimulationSpec(
        **{"reader": "perfect", "seeds": 1} | settings, strategies=strategy, lengths=length
    )
    return opened(run_offline(list(make_plan(spec).jobs())[-1]))


def late_need(first_result="the order is ord_4471, as agreed", between=5, filler=100):
    """Message 3 gives a value, and the last call uses it, on turn `between + 2`."""
    reads = [exchange(f"r{n}", "plain words " * filler, args={"q": "x"}) for n in range(between)]
    opening = exchange("first", first_result, args={"q": "x"})
    return Trace("late", conversation(opening, *reads, exchange("last", args={"id": "ord_4471"})))


def as_files(folder, *traces):
    for number, trace in enumerate(traces):
        (folder / f"{number}.json").write_text(json.dumps([*map(to_openai, trace.messages)]))
    return [folder / f"{number}.json" for number in range(len(traces))]


def replayed(strategy, trace):
    jobs = make_plan(ReplaySpec(strategies=strategy), [trace]).jobs()
    return opened(run_offline(list(jobs)[-1]))
