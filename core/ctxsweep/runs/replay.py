"""Runs a strategy over a recorded conversation: as recorded, and again with re-reads."""

from collections import deque

from ctxsweep.pricing.price_list import PriceList
from ctxsweep.runs.billed_calls import log_figures
from ctxsweep.runs.calibration import calibrate
from ctxsweep.runs.job import Job
from ctxsweep.runs.measures.retention import Retention
from ctxsweep.runs.prepared_trace import prepared_trace
from ctxsweep.runs.records import RunResult
from ctxsweep.runs.replay_pass import ReplayPass
from ctxsweep.runtime.history.counters import make_counter
from ctxsweep.runtime.records import Ending, RunEnded
from ctxsweep.runtime.strategies.registry import parse_strategy


def replay(job: Job) -> RunResult:
    prepared = prepared_trace(job)
    trace, fit = prepared.trace, prepared.fit
    strategy = parse_strategy(job.configuration.spec, trusted=True)
    plain_pass = ReplayPass(trace, strategy, prepared.counter, prepared.needs, drops_views=True)
    retention, closed_loop = Retention(trace.messages, plain_pass.needs, plain_pass.in_view), None
    try:
        for view in plain_pass.plain_views():
            retention.see(plain_pass.position, view)
            if closed_loop is None and plain_pass.missing():
                closed_loop = plain_pass.fork()
    except RunEnded as ended:
        result = job.result(ended.ending, ended.reason, plain_pass.recorder)
    else:
        result = job.result(Ending.DONE, recorder=plain_pass.recorder)
        retention.fill(result)
        # Only now, so that code which keeps something between calls gives the plain views unmixed.
        _add_rereads(result, closed_loop)
    result.model = trace.model
    calibrate(result.turns, trace, result.loop_turns, fit)
    if fit:
        result.figures = {"token_scale": fit.scale, "token_overhead": fit.overhead}
    if result.strategy == "baseline":
        result.figures |= log_figures(trace, PriceList(), make_counter(job.sweep.counter))
    return result


def _add_rereads(result: RunResult, closed_loop: ReplayPass | None) -> None:
    if closed_loop:
        try:
            deque(closed_loop.closed_loop_views(), maxlen=0)
        except RunEnded as ended:
            result.reason = f"re-reads were not measured, since it failed after one: {ended.reason}"
            return
        result.loop_turns, result.missed = closed_loop.loop_turns(), closed_loop.missed
    result.rereads = sum(turn.fetched_tokens > 0 for turn in result.loop_turns)
