"""A whole sweep, out of the store: what an export writes and an import reads."""

from dataclasses import dataclass

from ctxsweep.records import RunResult
from ctxsweep.store.blobs import get_traces
from ctxsweep.store.database import Store
from ctxsweep.store.runs import whole_runs
from ctxsweep.store.sweeps import Sweep


@dataclass(frozen=True)
class Bundle:
    sweep: Sweep
    runs: list[RunResult]
    """Those that had finished, in the order planned."""
    traces: dict[str, bytes]
    """`Trace.content` by digest."""


def load_bundle(store: Store, sweep: Sweep) -> Bundle:
    return Bundle(sweep, whole_runs(store, sweep.id), get_traces(store, sweep.trace_names))
