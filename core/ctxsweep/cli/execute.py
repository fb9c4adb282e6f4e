"""What `sweep`, `replay` and `resume` do once their flags are read."""

import argparse
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ctxsweep.analysis.floor import Floor, floors_for, shortfalls
from ctxsweep.analysis.results import load_results
from ctxsweep.cli.live_flags import agent_values, before_live, live_values
from ctxsweep.cli.output import ProgressLine, print_results, say
from ctxsweep.logs.trace import Trace
from ctxsweep.runs.spec import SweepSpec
from ctxsweep.runs.spec_file import SpecFile, read_spec_file
from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.strategies.loading import prints_to_stderr
from ctxsweep.sweeps.executors import offline_pool
from ctxsweep.sweeps.launch import begin
from ctxsweep.sweeps.plan import Plan, make_plan
from ctxsweep.sweeps.runner import Runner
from ctxsweep.sweeps.store.database import Store
from ctxsweep.sweeps.store.sweeps import Status, Sweep, delete_sweep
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
        raise InputError(f"{arguments.spec} names an agent: run it with `ctxsweep evaluate --spec`")
    return values | {"live": live_values(arguments, file.values.get("live"))}


def run_new(
    arguments: argparse.Namespace, file: SpecFile, spec: SweepSpec, traces: Sequence[Trace] = ()
) -> int:
    plan = make_plan(spec, traces, trusted=True)
    store = Store(arguments.db)
    given = {name: getattr(arguments, name, None) for name in ("fail_under", "max_rereads")}
    bounds = [getattr(file, name) if flag is None else flag for name, flag in given.items()]
    floors = floors_for(plan.kind, *bounds)
    return run_plan(arguments, plan, lambda: begin(store, plan, name=arguments.name), floors)


def run_plan(
    arguments: argparse.Namespace,
    plan: Plan,
    claim: Callable[[], Runner],
    floors: Sequence[Floor] = (),
) -> int:
    if plan.spec.live and not before_live(plan, arguments):
        return 0
    if arguments.scheduler:
        # A wrong address is bad input, and bad input stores nothing.
        with offline_pool(scheduler=arguments.scheduler):
            pass
    runner = claim()
    with prints_to_stderr():
        sweep = run_in_sight(runner, arguments.workers, arguments.scheduler)
    results = load_results(runner.store, sweep)
    print_results(results, as_json=arguments.json)
    if sweep.status != Status.DONE:
        say(f"{sweep.message or sweep.status}. Go on with: ctxsweep resume {sweep.id}")
        return INTERRUPTED if sweep.status == Status.INTERRUPTED else UNFINISHED
    below = shortfalls(results.rows, results.runs, floors)
    for shortfall in below:
        say(f"failed the check: {shortfall}")
    return BELOW_FLOOR if below else 0


def run_in_sight(runner: Runner, workers: int | None, scheduler: str | None = None) -> Sweep:
    """With a line of progress, and a Ctrl-C that loses nothing."""
    line, plan = ProgressLine(), runner.plan
    say(f"sweep {runner.sweep.id}: {plan.size:,} {plan.kind.evidence} runs")
    try:
        with _stopping_on_signals(runner):
            return runner.run(workers=workers, scheduler=scheduler, on_progress=line.show)
    except InputError:
        # Only a first run finds out that make_agent is wrong, and bad input stores nothing.
        if plan.kind.tasks and not runner.progress.finished:
            delete_sweep(runner.store, runner.sweep.id)
        raise
    finally:
        line.end()
        stop_workers()


@contextmanager
def _stopping_on_signals(runner: Runner) -> Iterator[None]:
    """The first Ctrl-C lets the write in hand finish; the second does not wait."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def stop(number: int, frame: object) -> None:
        runner.interrupt()
        signal.signal(number, before[number])
        if sys.stderr.isatty():
            say("\nstopping; press Ctrl-C again to stop at once")

    before: dict[int, Any] = {n: signal.signal(n, stop) for n in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
