"""An evaluation's baseline runs as logs, so that any other strategy can be replayed for free."""

import json
from dataclasses import replace
from typing import Any

from ctxsweep.logs.read import read_upload
from ctxsweep.logs.trace import Trace
from ctxsweep.runs.records import RunResult, Turn
from ctxsweep.runs.spec import EvaluationSpec
from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.strategies.spec import BASELINE
from ctxsweep.sweeps.store.database import Store
from ctxsweep.sweeps.store.runs import load_run, run_records, transcript_of
from ctxsweep.sweeps.store.sweeps import Sweep


def baseline_traces(store: Store, sweep: Sweep) -> list[Trace]:
    """A trace for each baseline run: its longest thread, without subagents and single calls."""
    if not isinstance(sweep.spec, EvaluationSpec):
        raise InputError(f"sweep {sweep.id} is {sweep.evidence}, and no evaluation")
    traces = []
    for record in run_records(store, [sweep.id], [str(BASELINE)]):
        run = load_run(store, record["key"])
        name = sweep.spec.agent.run_name(run.trace, run.seed)
        read = read_upload("baseline.json", json.dumps(_as_log(run)).encode())
        traces += [replace(trace, name=name) for trace in read.traces]
    if not traces:
        raise InputError(f"evaluation {sweep.id} holds no conversation of its baseline")
    return traces


def _as_log(run: RunResult) -> dict[str, Any]:
    transcript, turns = transcript_of(run), {turn.position: turn for turn in run.turns}
    threads = transcript.threads
    longest = max(dict.fromkeys(threads), key=threads.count, default=None)
    messages = [
        message | (_call(turns[index]) if index in turns else {})
        for index, message in enumerate(transcript.messages)
        if threads[index] == longest
    ]
    return {"messages": messages, "tools": run.params.get("tools", [])}


def _call(turn: Turn) -> dict[str, Any]:
    cache = {
        "cache_read": turn.reported_cache_read_tokens,
        "cache_creation": turn.reported_cache_write_tokens,
    }
    if turn.hour_write_share:
        written = turn.reported_cache_write_tokens or 0
        cache["ephemeral_1h_input_tokens"] = round(turn.hour_write_share * written)
    usage = {
        "input_tokens": turn.reported_input_tokens,
        "output_tokens": turn.reported_output_tokens,
        "input_token_details": cache,
        "service_tier": turn.service_tier,
        "speed": turn.speed,
    }
    return {"model": turn.model, "usage": usage}
