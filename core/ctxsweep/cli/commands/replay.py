"""The commands that run strategies over logs."""

import argparse
import json

from ctxsweep.cli import flags, live_flags
from ctxsweep.cli.traces import LOGS_HELP, add_reading, read_named
from ctxsweep.runtime.errors import InputError


def register(commands: flags.Commands) -> None:
    summary = "Compare strategies on your agent's logs. It calls no model unless you name one."
    parser = flags.add_command(commands, "replay", summary, _replay)
    parser.add_argument("paths", nargs="*", metavar="PATH", help=LOGS_HELP)
    parser.add_argument(
        "--sample", action="store_true", help="use the built-in, made-up sample logs"
    )
    parser.add_argument(
        "--evaluation",
        metavar="SWEEP",
        help="use the baseline's runs from a stored evaluation as the logs",
    )
    add_reading(parser)
    flags.add_grid(
        parser, strategies="trimming, batched and workset", max_tokens="three that suit the logs"
    )
    live_flags.add_live(parser)

    summary = "Print what a strategy would send the model on each turn of a log, as JSON lines."
    parser = flags.add_command(commands, "views", summary, _views)
    parser.add_argument("path", metavar="PATH", help="a log file or a folder of logs")
    parser.add_argument(
        "--strategy",
        required=True,
        metavar="SPEC",
        help="NAME, NAME:key=value,... or your own FILE.py:NAME",
    )
    parser.add_argument(
        "--max-tokens",
        type=flags.budget,
        default=4000,
        metavar="N",
        help="the budget (default: 4000)",
    )
    parser.add_argument(
        "--window",
        type=flags.whole_number(1),
        default=10,
        metavar="N",
        help="the window strategy's size, in messages (default: 10)",
    )
    parser.add_argument(
        "--rereads",
        action="store_true",
        help="include re-reads. A turn on which the agent would fetch something again then has "
        "two prompts, one before that and one after",
    )
    flags.add_counter(parser)
    add_reading(parser)


def _replay(arguments: argparse.Namespace) -> int:
    from ctxsweep.cli.execute import run_new, spec_file_of, values_of
    from ctxsweep.logs.sample import sample_traces
    from ctxsweep.report.terminal import warn
    from ctxsweep.runs.log_budgets import default_budgets
    from ctxsweep.runs.log_tools import with_tools
    from ctxsweep.runs.spec import ReplaySpec
    from ctxsweep.sweeps.baseline_logs import baseline_traces
    from ctxsweep.sweeps.store.database import Store
    from ctxsweep.sweeps.store.sweeps import find_sweep

    file = spec_file_of(arguments)
    traces = read_named(arguments.paths or file.paths, arguments, file.settings)
    traces += sample_traces() if arguments.sample or file.sample else []
    if arguments.evaluation:
        store = Store(arguments.db)
        traces += baseline_traces(store, find_sweep(store, arguments.evaluation))
    if not traces:
        raise InputError("name a log or a folder of logs to replay, or try --sample")
    values = values_of(ReplaySpec, arguments, file)
    # With nothing named, the answer is to be that of `advise`, so the same search follows.
    searches = values.keys().isdisjoint({"strategies", "max_tokens"})
    if "max_tokens" not in values:
        values["max_tokens"] = default_budgets(traces)
    spec = ReplaySpec.from_values(values, "bad replay")
    spec = spec.model_copy(update={"strategies": with_tools(spec.strategies, traces, warn)})
    return run_new(arguments, file, spec, traces, searches=searches)


def _views(arguments: argparse.Namespace) -> None:
    from ctxsweep.report.terminal import warn
    from ctxsweep.runs.calibration import counter_for, with_output_usage
    from ctxsweep.runs.log_tools import with_tools
    from ctxsweep.runs.replay_pass import ReplayPass
    from ctxsweep.runtime.history.counters import AUTO
    from ctxsweep.runtime.history.messages import to_openai
    from ctxsweep.runtime.records import RunEnded
    from ctxsweep.runtime.strategies.registry import parse_strategy

    traces = read_named([arguments.path], arguments)
    (spec,) = with_tools([arguments.strategy], traces, warn)
    axes = {"max_tokens": arguments.max_tokens, "size": arguments.window}
    strategy = parse_strategy(spec, **axes, trusted=True)
    for trace in map(with_output_usage, traces):
        replay = ReplayPass(trace, strategy, counter_for(trace, arguments.counter or AUTO))
        try:
            for view in replay.closed_loop_views() if arguments.rereads else replay.plain_views():
                print(json.dumps([to_openai(message) for message in view], default=str))
        except RunEnded as ended:
            raise InputError(f"{strategy.label} failed on {trace.name}: {ended.reason}") from ended
