"""Numbers in place of the traces' names, for reports that are passed around.

A trace is often named by its thread id, and that is often a customer's e-mail address.
"""

from dataclasses import replace

from ctxsweep.analysis.results import Results


def with_numbered_traces(results: Results) -> Results:
    """The same results, with the traces named "trace 1", "trace 2"... in the sweep's order."""
    sweep, traces = results.sweep, results.sweep.kind.traces
    if not traces:
        return results
    names = {trace.digest: f"trace {number}" for number, trace in enumerate(traces, 1)}
    numbered = tuple(trace.model_copy(update={"name": names[trace.digest]}) for trace in traces)
    spec = sweep.spec.model_copy(update={"traces": numbered})
    runs = [replace(run, trace_name=names.get(run.trace or "")) for run in results.runs]
    return replace(results, sweep=replace(sweep, spec=spec), runs=runs)
