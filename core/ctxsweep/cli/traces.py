"""Reads the traces that a command names, and reports what was wrong with them."""

from collections.abc import Sequence
from pathlib import Path

from ctxsweep.cli.output import say
from ctxsweep.errors import InputError
from ctxsweep.history.counters import approximation_warning
from ctxsweep.traces.read import read_paths
from ctxsweep.traces.trace import Reading, Trace


def read_named(paths: Sequence[Path], counter: str | None) -> list[Trace]:
    """A bad file within a folder is skipped with a warning. One named outright is bad input."""
    readings = [read_paths([path]) for path in paths]
    for reading in readings:
        if not reading.traces:
            more = f" (and {len(reading.errors) - 1} more files)" if reading.errors[1:] else ""
            raise InputError(reading.errors[0] + more)
    whole = Reading.joined(readings)
    warnings = whole.warnings + [f"skipped {error}" for error in whole.errors]
    traces: dict[str, Trace] = {}
    for trace in whole.traces:
        first = traces.setdefault(trace.digest, trace)
        if first is not trace:
            warnings.append(f"{trace.name}: the same conversation as {first.name}; counted once")
        elif counter in (None, "approximate") and (far := approximation_warning(trace.messages)):
            warnings.append(f"{trace.name}: {far}")
    for warning in warnings:
        say(f"warning: {warning}")
    return list(traces.values())
