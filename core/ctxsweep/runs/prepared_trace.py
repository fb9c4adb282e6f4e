"""The work on a trace that is the same for every strategy, done once and shared between runs."""

from copy import copy
from dataclasses import dataclass, replace
from functools import lru_cache

from ctxsweep.logs.trace import Trace
from ctxsweep.runs.calibration import UsageFit, counter_for, fit_to_usage, with_output_usage
from ctxsweep.runs.job import Job
from ctxsweep.runs.measures.needs import Needs
from ctxsweep.runtime.history.tokens import TokenCounter
from ctxsweep.runtime.strategies.spec import Spec

# Together these bound the memory that a worker keeps.
_MOST_KEPT, _LARGEST_KEPT_BYTES = 32, 2_000_000


@dataclass(frozen=True)
class PreparedTrace:
    """A parsed trace, with its messages counted and its needs found."""

    trace: Trace
    counter: TokenCounter
    fit: UsageFit | None
    needs: Needs


def prepared_trace(job: Job) -> PreparedTrace:
    """The job's trace. Users' code might change the messages, so it gets its own."""
    content, counter = job.trace_content, job.sweep.counter
    if len(content) > _LARGEST_KEPT_BYTES or not Spec(job.configuration.spec).is_builtin:
        return _prepare(content, counter)
    shared = kept_traces(content, counter)
    # Both remember what a run shows them, and that must not pile up in the shared ones.
    own_counter = copy(shared.counter)
    own_counter.keep_only(shared.trace.messages)
    return replace(shared, counter=own_counter, needs=copy(shared.needs))


def _prepare(content: bytes, counter_name: str) -> PreparedTrace:
    trace = with_output_usage(Trace.from_content(content))
    counter = counter_for(trace, counter_name)
    counter.total(trace.messages)
    return PreparedTrace(trace, counter, fit_to_usage(trace, counter), Needs(trace.messages))


kept_traces = lru_cache(maxsize=_MOST_KEPT)(_prepare)
