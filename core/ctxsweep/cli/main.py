"""The `ctxsweep` command: it builds the parser, runs a command and reports errors."""

import argparse
import logging
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from ctxsweep.cli import commands
from ctxsweep.runtime.discovery import modules_of
from ctxsweep.runtime.errors import InputError, UserError

_FIRST = ("dashboard", "bill", "sweep", "replay", "evaluate", "advise", "stored")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see `{self.prog} --help`)")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="ctxsweep",
        description="Find out how your agent should manage its message history: which strategy "
        "to use, at what budget, what it costs and what it forgets.",
        epilog="To start, run `ctxsweep dashboard`, or try `ctxsweep bill --sample` and "
        "`ctxsweep advise --sample`. `ctxsweep COMMAND --help` explains each command.",
    )
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    modules = {module.__name__.rpartition(".")[2]: module for module in modules_of(commands)}
    for name in dict.fromkeys([*_FIRST, *modules]):
        if name in modules:
            modules[name].register(subparsers)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    logging.basicConfig(format="warning: %(message)s")
    try:
        arguments = build_parser().parse_args(argv)
        return int(arguments.run(arguments) or 0)
    except UserError as error:
        print(f"ctxsweep: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("ctxsweep: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough. Python would complain again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
