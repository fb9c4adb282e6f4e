"""What `sweep`, `replay` and `resume` do once their flags are read."""

import argparse
from collections.abc import Callable, Sequence
from typing import Any

from ctxsweep.analysis.advice.search import can_search
from ctxsweep.analysis.floor import Floor, floors_for, shortfalls
from ctxsweep.analysis.results import Results, load_results
from ctxsweep.cli.live_flags import agent_values, before_live, live_values
from ctxsweep.cli.output import print_results
from ctxsweep.logs.trace import Trace
from ctxsweep.report.foreground import ProgressDisplay, run_in_foreground, search_in_foreground
from ctxsweep.report.terminal import say
from ctxsweep.runs.spec import SweepSpec
from ctxsweep.runs.spec_file import SpecFile, read_spec_file
from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.strategies.loading import prints_to_stderr
from ctxsweep.sweeps.executors import offline_pool
from ctxsweep.sweeps.launch import begin
from ctxsweep.sweeps.plan import Plan, make_plan
from ctxsweep.sweeps.runner import Runner
from ctxsweep.sweeps.store.database import Store
from ctxsweep.sweeps.store.sweeps import Status
from ctxsweep.sweeps.workers import stop_workers

BELOW_FLOOR, UNFINISHED, INTERRUPTED = 1, 3, 130


def spec_file_of(arguments: argparse.Namespace) -> SpecFile:
    return read_spec_file(arguments.spec) if arguments.spec else SpecFile()


def values_of(
    spec_type: type[SweepSpec], arguments: argparse.Namespace, file: SpecFile
) -> dict[str, Any]:
    """The fields of a spec: those in the file, with the flags over them."""
    flags = {name: getattr(arguments, name, None) for name in spec_type.model_fields}
    values = file.values | {name: value for name, value in flags.items() if value is not None}
    if "agent" in spec_type.model_fields:
        return values | {"agent": agent_values(arguments, file.values.get("agent"))}
    if "agent" in file.values:
        raise InputError(
            f"{arguments.spec} describes an evaluation. Run it with `ctxsweep evaluate --spec`"
        )
    return values | {"live": live_values(arguments, file.values.get("live"))}


def run_new(
    arguments: argparse.Namespace,
    file: SpecFile,
    spec: SweepSpec,
    traces: Sequence[Trace] = (),
    *,
    searches: bool = False,
) -> int:
    """With `searches`, the recommendation also weighs what a search finds."""
    plan = make_plan(spec, traces, trusted=True)
    store = Store(arguments.db)
    given = {name: getattr(arguments, name, None) for name in ("fail_under", "max_rereads")}
    bounds = [getattr(file, name) if flag is None else flag for name, flag in given.items()]
    floors = floors_for(plan.kind, *bounds)
    return run_plan(
        arguments, plan, lambda: begin(store, plan, name=arguments.name), floors, searches=searches
    )


def run_plan(
    arguments: argparse.Namespace,
    plan: Plan,
    claim: Callable[[], Runner],
    floors: Sequence[Floor] = (),
    *,
    searches: bool = False,
) -> int:
    if plan.spec.live and not before_live(plan, arguments):
        return 0
    if arguments.scheduler:
        # A wrong address is bad input, and bad input stores nothing.
        with offline_pool(scheduler=arguments.scheduler):
            pass
    runner = claim()
    with prints_to_stderr():
        sweep = run_in_foreground(runner, arguments.workers, arguments.scheduler)
    results = load_results(runner.store, sweep)
    if searches and sweep.status == Status.DONE and can_search(results):
        _search(runner.store, results, arguments.workers)
    print_results(runner.store, results, as_json=arguments.json)
    if sweep.status != Status.DONE:
        say(f"{sweep.message or sweep.status}. To continue, run: ctxsweep resume {sweep.id}")
        return INTERRUPTED if sweep.status == Status.INTERRUPTED else UNFINISHED
    below = shortfalls(results.rows, results.runs, floors)
    for shortfall in below:
        say(f"failed the check: {shortfall}")
    return BELOW_FLOOR if below else 0


def _search(store: Store, results: Results, workers: int | None) -> None:
    display = ProgressDisplay()
    try:
        search_in_foreground(store, results, (), workers, display)
    finally:
        display.end()
        stop_workers()
