"""`ctxsweep.evaluate`: the command of that name, for a script or a notebook."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from ctxsweep.report.terminal import print_remarks, say
from ctxsweep.runtime.budgets import parse_budgets
from ctxsweep.runtime.errors import InputError


@dataclass(frozen=True)
class EvaluationReport:
    id: str
    status: str
    """`done`, or else `paused` or `cancelled`, and `message` says why."""
    message: str
    rows: list[dict[str, Any]]
    """As `--json` prints them."""
    notes: list[str]
    """What to know before trusting the rows."""


def evaluate(
    make_agent: Callable[[Any], Any],
    tasks: Iterable[Any],
    check: Callable[[Any, Any], Any],
    strategies: str | Sequence[str] | None = None,
    max_tokens: int | str | Sequence[int] | None = None,
    repeats: int | None = None,
    max_cost: float | None = None,
    name: str = "",
    db: str | os.PathLike[str] | None = None,
    *,
    window: int | Sequence[int] | None = None,
    counter: str | None = None,
    price: str | None = None,
    max_total_tokens: int | None = None,
    max_output_tokens: int | None = None,
    max_turns: int | None = None,
    timeout: float | None = None,
    workers: int = 1,
    resume: str | None = None,
) -> EvaluationReport:
    """Run the agent on each task, with each strategy at each budget, and with its whole history.

    `make_agent(strategy)` is called once a run, and gives the agent `strategy.middleware` or
    calls `strategy.manager`. `check(task, state)` returns a bool, a score from 0 to 1, or a dict
    of scores. None stands for the command's default: one repeat, and a cap of one dollar.
    `resume` takes the id of an unfinished evaluation, of which only the limits can be changed.
    """
    # Here, so that an agent which only ships a strategy never loads DuckDB.
    from ctxsweep.analysis.results import load_results
    from ctxsweep.analysis.summary import notes_of
    from ctxsweep.report.foreground import run_in_foreground
    from ctxsweep.runs.agent_under_test import AgentUnderTest
    from ctxsweep.runs.spec import EvaluationSpec
    from ctxsweep.sweeps import launch
    from ctxsweep.sweeps.plan import make_plan
    from ctxsweep.sweeps.store.database import Store
    from ctxsweep.sweeps.store.sweeps import Status, find_sweep

    subject, store = (
        AgentUnderTest.of(make_agent, tasks, check),
        Store(os.fspath(db) if db else None),
    )
    if not (isinstance(workers, int) and 1 <= workers <= 256):
        raise InputError(f"workers should be from 1 to 256, not {workers!r}")
    limits = _given(max_cost=max_cost, max_turns=max_turns, timeout=timeout)
    limits |= _given(max_total_tokens=max_total_tokens, max_output_tokens=max_output_tokens)
    earlier = find_sweep(store, resume) if resume else None
    if earlier is None:
        budgets = parse_budgets(max_tokens) if isinstance(max_tokens, str) else max_tokens
        values = _given(strategies=strategies, max_tokens=budgets, window=window, price=price)
        values |= _given(counter=counter, agent=limits | _given(repeats=repeats))
    elif earlier.local and isinstance(earlier.spec, EvaluationSpec) and not earlier.spec.agent.file:
        values = dict(earlier.spec) | {"agent": dict(earlier.spec.agent) | limits}
    else:
        raise InputError(f"sweep {earlier.id} was not started here by ctxsweep.evaluate")
    plan = make_plan(
        EvaluationSpec.checked(values, "bad evaluation"), trusted=True, subject=subject
    )
    if earlier and earlier.status == Status.DONE:
        sweep = earlier
    elif earlier:
        sweep = run_in_foreground(launch.resume(store, earlier, plan), workers)
    else:
        sweep = run_in_foreground(launch.begin(store, plan, name=name), workers)
    results = load_results(store, sweep)
    print_remarks(results.rows)
    if sweep.status != Status.DONE:
        say(
            f"{sweep.message or sweep.status}. To continue, call evaluate(..., resume={sweep.id!r})"
        )
    if sweep.status == Status.INTERRUPTED:
        raise KeyboardInterrupt
    rows = [row.as_json() for row in results.rows]
    return EvaluationReport(
        sweep.id, str(sweep.status), sweep.message, rows, notes_of(results.rows)
    )


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
