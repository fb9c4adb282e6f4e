"""Reads the logs that a command names, and says what they held and what was wrong with them."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ctxsweep.cli import flags
from ctxsweep.runtime.errors import InputError

if TYPE_CHECKING:
    from ctxsweep.logs.trace import LogSettings, Trace

LOGS_HELP = (
    "your agent's logs: files, folders, langsmith://PROJECT, langfuse:// or a postgresql:// URL"
)


def add_reading(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading the logs")
    group.add_argument(
        "--system-prompt", metavar="FILE", help="the system prompt, for logs that do not include it"
    )
    group.add_argument(
        "--tools", metavar="FILE", help="the tools' JSON schemas, for logs that do not include them"
    )
    group.add_argument(
        "--limit",
        type=flags.whole_number(1),
        metavar="N",
        help="use a random sample of N conversations, the same one each time",
    )
    group.add_argument(
        "--since",
        metavar="PERIOD",
        help="how far back to fetch from LangSmith or Langfuse: 12h, 7d (default), 2w or a date",
    )
    group.add_argument(
        "--strict",
        action="store_true",
        default=None,
        help="fail if a file is skipped, a call is lost or a fetch is incomplete",
    )


def read_named(
    paths: Sequence[Path | str],
    arguments: argparse.Namespace | None = None,
    from_file: "LogSettings | None" = None,
) -> "list[Trace]":
    """Read logs. A bad file in a folder is skipped with a warning; a named one is an error."""
    from ctxsweep.logs import read
    from ctxsweep.logs.files import read_bytes
    from ctxsweep.logs.overview import overview
    from ctxsweep.logs.trace import LogSettings
    from ctxsweep.report.terminal import say, status_line, warn

    if not paths:
        return []
    given = {name: getattr(arguments, name, None) for name in LogSettings.model_fields}
    settings = (from_file or LogSettings()).model_copy(
        update={k: v for k, v in given.items() if v is not None}
    )
    notices: list[str] = []
    options = read.read_options(
        settings, lambda name: read_bytes(Path(name), read.MAX_SUPPLIED_BYTES), notices
    )
    with status_line() as progress:
        reading = read.read_paths(paths, options, progress)
    if reading.unread:
        raise InputError(reading.unread[0])
    if settings.strict and (failure := reading.strict_failure()):
        raise InputError(failure)
    for line in overview(reading):
        say(line)
    for warning in notices + reading.warnings + [f"skipped {error}" for error in reading.errors]:
        warn(warning)
    return list({trace.digest: trace for trace in reversed(reading.traces)}.values())[::-1]
