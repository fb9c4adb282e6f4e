"""Removing the logs' text from results, for reports that are passed around.

A trace is often named by its thread id, which may be a customer's e-mail address. An error message
may quote whatever the failing code was reading.
"""

from collections.abc import Iterable
from dataclasses import replace

from ctxsweep.analysis.results import Results
from ctxsweep.analysis.summary import Run

_HIDDEN_REASON = "there was an error, which 'ctxsweep show' prints"


def without_errors(runs: Iterable[Run]) -> list[Run]:
    """The runs, with a fixed text in place of any error message."""
    return [replace(run, reason=_HIDDEN_REASON) if run.reason else run for run in runs]


def with_numbered_traces(results: Results) -> Results:
    """The results with traces named "conversation 1" and so on, and no error messages."""
    sweep, traces = results.sweep, results.sweep.kind.traces
    runs = without_errors(results.runs)
    if not traces:
        return replace(results, runs=runs)
    names = {trace.digest: f"conversation {number}" for number, trace in enumerate(traces, 1)}
    numbered = tuple(trace.model_copy(update={"name": names[trace.digest]}) for trace in traces)
    spec = sweep.spec.model_copy(update={"traces": numbered})
    runs = [replace(run, trace_name=names.get(run.trace or "")) for run in runs]
    return replace(results, sweep=replace(sweep, spec=spec), runs=runs)
