"""Checks a spec and lays out its grid. Nothing is run or stored here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product
from typing import Any

from ctxsweep.agent.scenarios.base import Scenario
from ctxsweep.logs.trace import Trace
from ctxsweep.pricing.prices import parse_price
from ctxsweep.runs.agent_under_test import AgentUnderTest
from ctxsweep.runs.fingerprint import digest_of
from ctxsweep.runs.job import Configuration, Job
from ctxsweep.runs.kinds import Inputs, Kind, kind_of
from ctxsweep.runs.spec import SweepSpec
from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.history.counters import check_counter
from ctxsweep.runtime.strategies.base import Strategy
from ctxsweep.runtime.strategies.registry import parse_strategy
from ctxsweep.runtime.strategies.spec import BASELINE

MAX_RUNS = 20_000


@dataclass(frozen=True)
class Plan:
    """A checked spec, with its inputs loaded and its configurations laid out."""

    spec: SweepSpec
    """With its blanks filled in, such as the scenario's defaults."""
    configurations: list[Configuration]
    inputs: Inputs

    @property
    def kind(self) -> Kind:
        return kind_of(self.spec)

    @property
    def traces(self) -> dict[str, Trace]:
        """The traces, by digest."""
        return self.inputs.traces

    @property
    def size(self) -> int:
        return len(self.configurations) * self.kind.cell_count

    def turns_in(self, length: int | None, trace: str | None) -> int:
        """About how many turns a run on that length or trace takes."""
        if trace:
            return len(self.traces[trace].messages) // 2
        return _turns_at(self.inputs.scenario, length)

    @cached_property
    def conditions(self) -> dict[str, Any]:
        """What every run of the sweep has in common."""
        return self.kind.conditions(self.inputs)

    @property
    def protocol(self) -> str:
        """A digest that is equal for sweeps whose runs can be compared pair by pair."""
        return digest_of([self.conditions, sorted(self.traces)])

    @cached_property
    def digest(self) -> str:
        """A digest that is equal for sweeps that would give the same results."""
        identities = [(c.identity, c.memory) for c in self.configurations]
        # The protocol names a live model. Its limits are left out: raising one is no new sweep.
        grid = self.spec.model_dump(mode="json", exclude={"live"})
        return digest_of([self.protocol, identities, grid])

    def jobs(self, sweep_id: str = "") -> Iterator[Job]:
        return self.kind.jobs(self.configurations, self.inputs, sweep_id)


def make_plan(
    spec: SweepSpec,
    traces: Sequence[Trace] = (),
    *,
    trusted: bool = False,
    subject: AgentUnderTest | None = None,
) -> Plan:
    """Check a spec and make its plan.

    Only a `trusted` spec, one from the command line, may name code or files.
    """
    kind = kind_of(spec)
    check_counter(spec.counter, live=kind.spends, trusted=trusted)
    for price in filter(None, [spec.price, spec.default_price]):
        parse_price(price)
    unique: dict[str, Trace] = {}
    for trace in traces:
        unique.setdefault(trace.digest, trace)
    spec, inputs = kind.load(Inputs(traces=unique, subject=subject), trusted=trusted)
    kind = kind_of(spec)
    configurations = [
        Configuration(
            strategy=strategy.label,
            spec=strategy.spec,
            max_tokens=strategy.axis("max_tokens"),
            window=strategy.axis("size"),
            memory=memory,
            identity=strategy.identity(),
            embedding_model=strategy.embedding_model,
        )
        for strategy in _strategies(kind, trusted)
        for memory in kind.memories or [None]
    ]
    return Plan(spec, configurations, inputs)


@lru_cache(maxsize=256)
def _turns_at(scenario: Scenario, length: int) -> int:
    return scenario.turns_at(length)


def _strategies(kind: Kind, trusted: bool) -> list[Strategy]:
    """Each strategy at each value of the axes that it has and does not fix itself."""
    spec, runs_each = kind.spec, kind.cell_count * max(len(kind.memories), 1)
    budgets, sizes = list(dict.fromkeys(spec.max_tokens)), list(dict.fromkeys(spec.window))
    grids = []
    for text in dict.fromkeys([str(BASELINE), *spec.strategies]):
        plain, by_budget, by_size = (
            parse_strategy(text, max_tokens=budget, size=size, trusted=trusted).spec
            for budget, size in ((4000, 10), (4001, 10), (4000, 11))
        )
        own_budgets = budgets if by_budget != plain else budgets[:1]
        grids.append((text, own_budgets, sizes if by_size != plain else sizes[:1]))
    runs = runs_each * sum(len(budgets) * len(sizes) for _, budgets, sizes in grids)
    if runs > MAX_RUNS:
        raise InputError(
            f"this grid has {runs:,} runs, past the limit of {MAX_RUNS:,}: "
            f"use fewer {kind.grid_axes}, budgets or strategies"
        )
    parsed = [
        parse_strategy(text, max_tokens=budget, size=size, trusted=trusted)
        for text, budgets, sizes in grids
        for budget, size in product(budgets, sizes)
    ]
    return list({strategy.spec: strategy for strategy in parsed}.values())
