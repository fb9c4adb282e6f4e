"""Checks a spec and lays out its grid. Nothing is run or stored here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product
from typing import Any

from ctxsweep.agent.models.readers import Reader, load_reader
from ctxsweep.agent.scenarios.base import Scenario
from ctxsweep.agent.scenarios.registry import parse_scenario
from ctxsweep.logs.trace import Trace
from ctxsweep.pricing.prices import parse_price
from ctxsweep.runs.fingerprint import code_versions, digest_of
from ctxsweep.runs.job import Configuration, Job
from ctxsweep.runs.kinds import Kind
from ctxsweep.runs.spec import EVALUATED_STRATEGIES, AgentSpec, SweepSpec, TraceRef
from ctxsweep.runs.subject import Subject
from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.history.counters import check_counter
from ctxsweep.runtime.strategies.base import Strategy
from ctxsweep.runtime.strategies.registry import parse_strategy
from ctxsweep.runtime.strategies.spec import BASELINE

MAX_RUNS = 20_000


@dataclass(frozen=True)
class Plan:
    spec: SweepSpec
    """With the scenario's defaults filled in."""
    configurations: list[Configuration]
    scenario: Scenario | None
    reader: Reader | None
    traces: dict[str, Trace]
    """By digest."""
    subject: Subject | None = None

    @property
    def kind(self) -> Kind:
        return self.spec.kind

    @property
    def size(self) -> int:
        return len(self.configurations) * len(self.kind.cells(self.spec))

    def turns_in(self, length: int | None, trace: str | None) -> int:
        """About how many a run on that length or trace takes."""
        return len(self.traces[trace].messages) // 2 if trace else _turns_at(self.scenario, length)

    @cached_property
    def conditions(self) -> dict[str, Any]:
        """What every run of the sweep has in common."""
        spec = self.spec
        shared: dict[str, Any] = {"evidence": self.kind.evidence, "counter": spec.counter}
        shared["code"] = code_versions()
        if spec.live:
            shared["live"] = spec.live.identity()
        if spec.agent:
            shared["agent"] = digest_of(spec.agent.identity())
        if self.scenario and self.reader:
            shared["scenario"] = self.scenario.identity()
            shared["context_limit"] = spec.context_limit
            if not spec.live:
                shared["reader"] = {"name": self.reader.name, "points": self.reader.points}
        return shared

    @property
    def protocol(self) -> str:
        """Equal for sweeps whose runs can be compared pair by pair."""
        return digest_of([self.conditions, sorted(self.traces)])

    @cached_property
    def digest(self) -> str:
        """Equal for sweeps that would show the same."""
        identities = [(c.identity, c.memory) for c in self.configurations]
        # The protocol names a live model. Its limits are left out: raising one is no new sweep.
        grid = self.spec.model_dump(mode="json", exclude={"live"})
        return digest_of([self.protocol, identities, grid])

    def jobs(self, sweep_id: str = "") -> Iterator[Job]:
        """A run that is paid for is its sweep's alone."""
        shared = self.conditions | ({"sweep": sweep_id} if self.kind.spends else {})
        if self.kind.on_tasks:  # Its tools are real, so not even an upgrade may repeat a run.
            del shared["code"]
        for cell, configuration in product(self.kind.cells(self.spec), self.configurations):
            place = {name: value for name, value in vars(cell).items() if value is not None}
            params = shared | place
            params |= {"strategy": configuration.identity, "memory": configuration.memory}
            yield Job(
                *(digest_of(params), params, self.spec, configuration, self.scenario, self.reader),
                trace_content=self.traces[cell.trace].content if cell.trace in self.traces else b"",
                **place,
            )


def make_plan(
    spec: SweepSpec,
    traces: Sequence[Trace] = (),
    *,
    trusted: bool = False,
    subject: Subject | None = None,
) -> Plan:
    """Only a `trusted` spec, one from the command line, may name code or files."""
    if spec.agent and (traces or spec.live or not trusted):
        raise InputError(
            "an evaluation runs your agent's code, so only `ctxsweep evaluate` starts one, and "
            "only `ctxsweep resume` takes it up again, where it was started"
        )
    if not (spec.agent and spec.counter == "usage"):
        check_counter(spec.counter, live=spec.kind.spends, trusted=trusted)
    if spec.price:
        parse_price(spec.price)
    unique = {trace.digest: trace for trace in reversed(traces)}
    unique = {trace.digest: unique[trace.digest] for trace in traces}
    if spec.agent:
        subject = subject or Subject.named_by(spec.agent)
        spec, scenario, reader = _with_subject(spec, spec.agent, subject), None, None
    elif unique:
        refs = tuple(TraceRef(name=trace.name, digest=key) for key, trace in unique.items())
        spec, scenario, reader = spec.model_copy(update={"traces": refs, "memory": ()}), None, None
    else:
        scenario = parse_scenario(spec.scenario, spec.options, trusted=trusted)
        spec, reader = _fitted(spec, scenario), load_reader(spec.reader, trusted=trusted)
    runs_each = (len(unique) or len(spec.lengths) * spec.seeds) * max(len(spec.memory), 1)
    runs_each = len(spec.agent.tasks) * spec.agent.repeats if spec.agent else runs_each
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
        for strategy in _strategies(spec, runs_each, trusted)
        for memory in spec.memory or [None]
    ]
    return Plan(spec, configurations, scenario, reader, unique, subject)


def _with_subject(spec: SweepSpec, agent: AgentSpec, subject: Subject) -> SweepSpec:
    tasks = tuple(task.ref for task in subject.tasks)
    if agent.tasks and (agent.tasks != tasks or agent.source != subject.source):
        what = "the tasks have" if agent.source == subject.source else f"{agent.file} has"
        raise InputError(
            f"{what} changed since this evaluation began, so its runs would not compare. Undo "
            "the change, or start another"
        )
    own = {"file": subject.file, "source": subject.source, "tasks": tasks}
    if live := agent.named_model:
        own |= {"model": live.model, "base_url": live.base_url}
    fitted = {"agent": agent.model_copy(update=own), "lengths": (), "memory": ()}
    if "strategies" not in spec.model_fields_set:
        fitted["strategies"] = EVALUATED_STRATEGIES
    return spec.model_copy(update=fitted)


@lru_cache(maxsize=256)
def _turns_at(scenario: Scenario, length: int) -> int:
    return scenario.turns_at(length)


def _fitted(spec: SweepSpec, scenario: Scenario) -> SweepSpec:
    lengths = tuple(sorted(set(spec.lengths or scenario.default_lengths)))
    if lengths[-1] > scenario.max_length:
        raise InputError(f"the length {lengths[-1]} is past the limit of {scenario.max_length}")
    for memory in spec.memory:
        if memory not in scenario.memories:
            known = ", ".join(scenario.memories) or "it has no memory axis"
            raise InputError(f"scenario {scenario.name} cannot use the memory {memory!r} ({known})")
    memories = tuple(dict.fromkeys(spec.memory or scenario.default_memory))
    fitted = {"lengths": lengths, "memory": memories, "traces": ()}
    if "strategies" not in spec.model_fields_set:
        fitted["strategies"] = scenario.default_strategies
    return spec.model_copy(update=fitted)


def _strategies(spec: SweepSpec, runs_each: int, trusted: bool) -> list[Strategy]:
    """Each strategy at each value of the axes that it has and does not fix itself."""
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
            f"use fewer {'tasks, repeats' if spec.agent else 'seeds, lengths'}, budgets or "
            "strategies"
        )
    parsed = [
        parse_strategy(text, max_tokens=budget, size=size, trusted=trusted)
        for text, budgets, sizes in grids
        for budget, size in product(budgets, sizes)
    ]
    return list({strategy.spec: strategy for strategy in parsed}.values())
