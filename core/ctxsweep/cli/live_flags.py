"""The flags of live sweeps, and what happens before one starts."""

import argparse
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from ctxsweep.cli.flags import named_sweep, whole_number
from ctxsweep.cli.output import print_json
from ctxsweep.report.terminal import say
from ctxsweep.runtime.errors import InputError

if TYPE_CHECKING:
    from ctxsweep.sweeps.plan import Plan

_FIELDS = (
    *("model", "base_url", "mode", "batch", "turns"),
    *("max_cost", "max_total_tokens", "max_output_tokens", "concurrency", "deadline"),
)
_AGENT_FIELDS = (
    *("file", "repeats", "model", "base_url"),
    *("max_cost", "max_total_tokens", "max_output_tokens", "max_turns", "timeout"),
)


def add_live(parser: argparse.ArgumentParser) -> None:
    """Add the flags with which `sweep` and `replay` use a real model."""
    group = parser.add_argument_group("using a real model")
    group.add_argument(
        "--model",
        metavar="NAME",
        help="call this real model, given as MODEL or PROVIDER:MODEL. This may cost money",
    )
    group.add_argument(
        "--base-url",
        metavar="URL",
        help="the model's address, if it is on an OpenAI-compatible server",
    )
    if parser.prog.endswith("replay"):
        group.add_argument(
            "--turns",
            type=whole_number(1),
            metavar="N",
            help="how many turns of each conversation to send to the model (default: 10)",
        )
    else:
        group.add_argument(
            "--live",
            dest="mode",
            choices=("agent", "reader"),
            help="agent (default): the model does the whole task. reader: it only answers the "
            "graded questions, which costs less",
        )
        group.add_argument(
            "--batch",
            type=whole_number(1, 100),
            metavar="N",
            help="with --live reader, how many questions to ask in one call (default: 20). Use 1 "
            "for very small models",
        )
    for flag, text in (
        ("--dry-run", "estimate the cost and time, without calling the model"),
        ("--no-check", "skip the few calls that first check the key and the model"),
        ("--yes", "start without asking. Outside a terminal, it never asks"),
    ):
        group.add_argument(flag, action="store_true", help=text)
    add_live_limits(parser)


def add_live_limits(parser: argparse.ArgumentParser, *, caps_only: bool = False) -> None:
    """Add the limits on a real model, which `resume` can raise."""
    group = parser.add_argument_group("limits on a real model")
    group.add_argument(
        "--max-cost",
        type=_above_zero,
        metavar="USD",
        help="pause before the sweep spends more than this in total (default: 1)",
    )
    group.add_argument(
        "--max-total-tokens",
        type=whole_number(1, 10**12),
        metavar="N",
        help="pause before the sweep uses more tokens than this in total",
    )
    group.add_argument(
        "--max-output-tokens",
        type=whole_number(1),
        metavar="N",
        help="the most tokens in one reply (default: 2048)",
    )
    if caps_only:
        return
    group.add_argument(
        "--concurrency",
        type=whole_number(1, 64),
        metavar="N",
        help="how many calls to make at a time (default: 4)",
    )
    group.add_argument(
        "--deadline",
        type=_above_zero,
        metavar="SECONDS",
        help="the time allowed for one call, including retries (default: 300)",
    )


def add_run_limits(parser: argparse.ArgumentParser) -> None:
    """Add the limits on one run of an evaluation, for `evaluate` and `resume`."""
    group = parser.add_argument_group("limits on one run of your agent")
    group.add_argument(
        "--max-turns",
        type=whole_number(1),
        metavar="N",
        help="end a run after this many model calls (default: 200)",
    )
    group.add_argument(
        "--timeout",
        type=_above_zero,
        metavar="SECONDS",
        help="end a run after this long (default: 900)",
    )


def agent_values(arguments: argparse.Namespace, known: dict[str, Any] | None) -> dict[str, Any]:
    """The fields of `AgentSpec`, as `live_values` gives those of `LiveSpec`."""
    for name in ("concurrency", "deadline", "scheduler"):
        if getattr(arguments, name, None):
            raise InputError(
                f"--{name} does not apply to an evaluation. Use --workers and --timeout"
            )
    given = {name: getattr(arguments, name, None) for name in _AGENT_FIELDS}
    return (known or {}) | {name: value for name, value in given.items() if value is not None}


def live_values(
    arguments: argparse.Namespace, known: dict[str, Any] | None
) -> dict[str, Any] | None:
    """The fields of `LiveSpec`: the flags over those `known` from a file or a stored sweep."""
    given = {name: getattr(arguments, name, None) for name in _FIELDS}
    values = (known or {}) | {name: value for name, value in given.items() if value is not None}
    if "model" not in values and (values or getattr(arguments, "dry_run", False)):
        flag = next(iter(values), "dry-run").replace("mode", "live").replace("_", "-")
        raise InputError(f"--{flag} only applies to a real model. Name one with --model")
    return values or None


def before_live(plan: "Plan", arguments: argparse.Namespace) -> bool:
    """Called before a live plan is stored or resumed. False ends the command there."""
    from ctxsweep.sweeps.live_check import check, prepare
    from ctxsweep.sweeps.live_estimate import describe, estimate

    if hasattr(arguments, "sweep"):
        if not named_sweep(arguments)[1].local:
            raise InputError(
                "an imported live sweep cannot be resumed, because that would send your API key to "
                "a server that someone else chose. Start a new sweep instead"
            )
        prepare(plan, None)
        return True
    if not arguments.dry_run:
        prepare(plan, None)
    expected, per_call = estimate(plan), None
    if not (arguments.dry_run or arguments.no_check):
        checked = check(plan, expected)
        if failure := checked.failure:
            raise InputError(f"the check of the {failure.subject} failed: {failure.text}")
        for finding in checked.findings:
            say(f"{finding.level}: {finding.subject}: {finding.text}")
        per_call = checked.seconds_per_call
    if arguments.dry_run and arguments.json:
        print_json(asdict(expected) | {"seconds": expected.seconds(plan, None)})
    else:
        (print if arguments.dry_run else say)("\n".join(describe(plan, expected, per_call)))
    return not arguments.dry_run and (arguments.yes or agrees())


def agrees() -> bool:
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        return True
    print("Start? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _above_zero(text: str) -> float:
    try:
        number = float(text.removeprefix("$"))
    except ValueError:
        number = 0
    if not 0 < number < float("inf"):
        raise argparse.ArgumentTypeError(f"must be a number above 0, not {text!r}")
    return number
