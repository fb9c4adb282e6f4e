import argparse
from pathlib import Path

from ctxsweep.cli import flags, live_flags
from ctxsweep.errors import InputError


def register(commands: flags.Commands) -> None:
    parser = flags.add_command(commands, "replay", "Compare strategies on recorded runs.", run)
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help="logs, or folders")
    parser.add_argument("--sample", action="store_true", help="use the built-in, made-up sample")
    flags.add_grid(parser)
    live_flags.add_live(parser)


def run(arguments: argparse.Namespace) -> int:
    from ctxsweep.cli.execute import run_new, spec_file_of
    from ctxsweep.cli.traces import read_named
    from ctxsweep.traces.sample import sample_trace

    file = spec_file_of(arguments)
    counter = arguments.counter or file.values.get("counter")
    traces = read_named(arguments.paths or file.paths, counter)
    traces += [sample_trace()] if arguments.sample or file.sample else []
    if not traces:
        raise InputError("name a log or a folder of logs to replay, or try --sample")
    return run_new(arguments, file, traces=traces)
