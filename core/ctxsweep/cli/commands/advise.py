import argparse
from collections.abc import Callable
from typing import TYPE_CHECKING

from ctxsweep.cli import flags
from ctxsweep.cli.traces import add_reading, read_named
from ctxsweep.runtime.errors import InputError

if TYPE_CHECKING:
    from ctxsweep.sweeps.runner import Progress
    from ctxsweep.sweeps.store.database import Store
    from ctxsweep.sweeps.store.sweeps import Sweep


def register(commands: flags.Commands) -> None:
    summary = "Recommend a range of budgets and, given a floor or logs, a configuration."
    parser = flags.add_command(commands, "advise", summary, run)
    parser.add_argument(
        "sweep", nargs="?", metavar="SWEEP", help="an id or its start, a name, or `latest`"
    )
    parser.add_argument(
        "--logs",
        nargs="+",
        action="extend",
        metavar="PATH",
        help="in place of a sweep: replay these logs, and search with a default floor or yours",
    )
    parser.add_argument("--sample", action="store_true", help="the same, on the made-up sample")
    parser.add_argument(
        "--min-quality",
        type=flags.share,
        metavar="SHARE",
        help="search for the cheapest configuration with this quality, or for a replay this "
        "retention; the search is offline and free",
    )
    flags.add_max_rereads(parser, "for a replay: search for a configuration with no more")
    add_reading(parser)
    flags.add_counter(parser)
    flags.add_price(parser)
    parser.add_argument(
        "--workers", type=flags.whole_number(1, 256), metavar="N", help="default: one per core"
    )
    flags.add_db(parser)
    flags.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    from ctxsweep.cli.output import print_json
    from ctxsweep.report.advice_report import report_on
    from ctxsweep.report.foreground import ProgressDisplay
    from ctxsweep.report.terminal import printable, say
    from ctxsweep.sweeps.workers import stop_workers

    display, from_logs = ProgressDisplay(), bool(arguments.logs or arguments.sample)
    if from_logs == bool(arguments.sweep):
        raise InputError("name either a stored SWEEP, such as `latest`, or logs with --logs PATH")
    if arguments.counter and not from_logs:
        raise InputError(
            "--counter goes with --logs: a stored sweep keeps the one that it ran with"
        )

    def announce(title: str) -> None:
        display.end()
        say(title)

    try:
        report = report_on(
            *(_replayed(arguments, display.show) if from_logs else flags.named_sweep(arguments)),
            arguments.min_quality,
            max_rereads=arguments.max_rereads,
            pick_floor=from_logs,
            price=arguments.price,
            workers=arguments.workers,
            on_step=announce,
            on_progress=display.show,
        )
    finally:
        display.end()
        stop_workers()
    if arguments.json:
        print_json(report.as_json())
    else:
        print(printable(report.as_text()))


def _replayed(
    arguments: argparse.Namespace, on_progress: Callable[["Progress"], None]
) -> tuple["Store", "Sweep"]:
    """The baseline on the logs. Asking again about the same logs stores no second sweep."""
    from ctxsweep.logs.sample import sample_trace
    from ctxsweep.runs.spec import ReplaySpec
    from ctxsweep.sweeps.launch import begin
    from ctxsweep.sweeps.plan import make_plan
    from ctxsweep.sweeps.store.database import Store
    from ctxsweep.sweeps.store.sweeps import OWNER, Status, find_by_digest

    traces = read_named(arguments.logs or [], arguments)
    traces += [sample_trace()] if arguments.sample else []
    given = {name: value for name in ("counter", "price") if (value := getattr(arguments, name))}
    spec = ReplaySpec.checked({"strategies": (), **given}, "bad replay")
    store, plan = Store(arguments.db), make_plan(spec, traces, trusted=True)
    for sweep in find_by_digest(store, plan.digest, OWNER):
        if sweep.status == Status.DONE:
            return store, sweep
    return store, begin(store, plan).run(workers=arguments.workers, on_progress=on_progress)
