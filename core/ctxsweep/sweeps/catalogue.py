"""The stored configurations, across sweeps, and what sets their protocols apart."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ctxsweep.sweeps.store.sweeps import Sweep

_CONDITIONS = {
    "evidence": "kind of evidence",
    "scenario": "scenario or its settings",
    "reader": "simulated model",
    "counter": "token counter",
    "context_limit": "context limit",
    "live": "model",
    "agent": "agent or its tasks",
    "code": "version of the code",
}


@dataclass
class StoredConfiguration:
    """One configuration under one protocol, with every sweep that has runs of it."""

    series: str
    protocol: str
    sweeps: list[Sweep] = field(default_factory=list)

    @property
    def label(self) -> str:
        return f"{self.series} · {self.sweeps[0].evidence} {self.protocol[:4]}"

    def is_in(self, sweep: Sweep) -> bool:
        return any(own.id == sweep.id for own in self.sweeps)


def catalogue(sweeps: Iterable[Sweep]) -> dict[str, StoredConfiguration]:
    """By label, in the order of the sweeps."""
    found: dict[tuple[str, str], StoredConfiguration] = {}
    for sweep in sweeps:
        # Two live sweeps are two samples of a model, and are not pooled into one curve.
        protocol = sweep.id if sweep.kind.spends else sweep.protocol
        for series in sweep.series:
            found.setdefault(
                (series, protocol), StoredConfiguration(series, protocol)
            ).sweeps.append(sweep)
    labelled: dict[str, StoredConfiguration] = {}
    for stored in found.values():
        suffix = stored.protocol[4:] if stored.label in labelled else ""
        labelled[stored.label + suffix] = stored
    return labelled


def protocol_differences(sweeps: Sequence[Sweep]) -> list[str]:
    """What the sweeps did not share, in words."""
    first, *others = sweeps
    differing = [
        words
        for name, words in _CONDITIONS.items()
        if any(other.conditions.get(name) != first.conditions.get(name) for other in others)
    ]
    traces_differ = any(other.trace_names.keys() != first.trace_names.keys() for other in others)
    # An evaluation's tasks are named with its agent.
    if traces_differ and not all(sweep.kind.tasks for sweep in sweeps):
        differing.append("logs")
    return differing
