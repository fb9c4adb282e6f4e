"""The command that recommends a strategy and a budget."""

import argparse
from collections.abc import Callable
from typing import TYPE_CHECKING

from ctxsweep.cli import flags
from ctxsweep.cli.traces import add_reading, read_named
from ctxsweep.runtime.errors import InputError

if TYPE_CHECKING:
    from ctxsweep.report.advice_report import AdviceReport
    from ctxsweep.report.foreground import ProgressDisplay
    from ctxsweep.sweeps.runner import Progress
    from ctxsweep.sweeps.store.database import Store
    from ctxsweep.sweeps.store.sweeps import Sweep

_REPLAY_SHARE = 0.15
"""About how much of the progress bar the replay of the baseline takes."""


def register(commands: flags.Commands) -> None:
    summary = "Recommend a strategy and a budget, and say what they would save."
    parser = flags.add_command(commands, "advise", summary, run)
    parser.add_argument("sweep", nargs="?", metavar="SWEEP", help=flags.SWEEP_HELP)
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
    parser.add_argument(
        "--monthly",
        type=flags.whole_number(1),
        default=1000,
        metavar="N",
        help="conversations a month, for the monthly saving (default: 1000)",
    )
    add_reading(parser)
    flags.add_counter(parser)
    flags.add_price(parser)
    parser.add_argument(
        "--workers",
        type=flags.whole_number(1, 256),
        metavar="N",
        help="how many processes to use (default: one per core)",
    )
    flags.add_db(parser)
    flags.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    from ctxsweep.cli.output import print_json
    from ctxsweep.report.advice_json import report_as_json
    from ctxsweep.report.foreground import ProgressDisplay
    from ctxsweep.report.terminal import printable
    from ctxsweep.sweeps.workers import stop_workers

    display, from_logs = ProgressDisplay(), bool(arguments.logs or arguments.sample)
    if from_logs == bool(arguments.sweep):
        raise InputError("name either a stored SWEEP, such as `latest`, or logs with --logs PATH")
    if arguments.counter and not from_logs:
        raise InputError(
            "--counter goes with --logs: a stored sweep keeps the one that it ran with"
        )
    try:
        report = _advice(arguments, display, from_logs=from_logs)
    finally:
        display.end()
        stop_workers()
    if arguments.json:
        print_json(report_as_json(report))
    else:
        print(printable(report.as_text()))


def _advice(
    arguments: argparse.Namespace, display: "ProgressDisplay", *, from_logs: bool
) -> "AdviceReport":
    """Logs or a floor start a search. Without either, only the stored runs are weighed."""
    from ctxsweep.analysis.advice.recommendation import recommend
    from ctxsweep.analysis.advice.stored import stored_candidates, stored_range
    from ctxsweep.analysis.bill.stored import stored_bill
    from ctxsweep.analysis.floor import floors_for
    from ctxsweep.analysis.results import load_results
    from ctxsweep.report.advice_report import AdviceReport
    from ctxsweep.report.foreground import search_in_foreground
    from ctxsweep.sweeps.store.sweeps import sweep_with_id

    def show_replay(progress: "Progress") -> None:
        share = _REPLAY_SHARE * progress.finished / progress.total
        display.show_share(share, "Replaying the baseline")

    store, sweep = _replayed(arguments, show_replay) if from_logs else flags.named_sweep(arguments)
    sweep = sweep_with_id(store, sweep.advises_on or sweep.id) or sweep
    results = load_results(store, sweep, arguments.price)
    budgets = stored_range(store, results)
    floors = floors_for(sweep.kind, arguments.min_quality, arguments.max_rereads)
    is_asked = from_logs or bool(floors)
    if is_asked and not sweep.kind.spends:
        start = _REPLAY_SHARE if from_logs else 0
        search_in_foreground(store, results, floors, arguments.workers, display, start)
    stored = stored_candidates(store, results, floors if is_asked else None)
    if (found := recommend(stored.runs, stored.floors)) is None:
        raise InputError("there is nothing to advise from: the baseline failed when run again")
    bill = stored_bill(store, sweep, results.price)
    return AdviceReport(results, found, bill, budgets, arguments.monthly, searched=stored.searched)


def _replayed(
    arguments: argparse.Namespace, on_progress: Callable[["Progress"], None]
) -> tuple["Store", "Sweep"]:
    """The baseline on the logs. Asking again about the same logs stores no second sweep."""
    from ctxsweep.logs.sample import sample_traces
    from ctxsweep.runs.spec import ReplaySpec
    from ctxsweep.sweeps.launch import begin
    from ctxsweep.sweeps.plan import make_plan
    from ctxsweep.sweeps.store.database import Store
    from ctxsweep.sweeps.store.sweeps import OWNER, Status, find_by_digest

    traces = read_named(arguments.logs or [], arguments)
    traces += sample_traces() if arguments.sample else []
    given = {name: value for name in ("counter", "price") if (value := getattr(arguments, name))}
    spec = ReplaySpec.checked({"strategies": (), **given}, "bad replay")
    store, plan = Store(arguments.db), make_plan(spec, traces, trusted=True)
    for sweep in find_by_digest(store, plan.digest, OWNER):
        if sweep.status == Status.DONE:
            return store, sweep
    return store, begin(store, plan).run(workers=arguments.workers, on_progress=on_progress)
