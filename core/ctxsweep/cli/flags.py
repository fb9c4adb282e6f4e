"""Flags that several commands share."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from ctxsweep.runtime.budgets import parse_budgets
from ctxsweep.runtime.errors import InputError

if TYPE_CHECKING:
    from ctxsweep.sweeps.store.database import Store
    from ctxsweep.sweeps.store.sweeps import Sweep

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"

Run = Callable[[argparse.Namespace], int | None]
SWEEP_HELP = "a sweep's id (its first characters will do), its name, or `latest`"


def whole_number(least: int, most: int = 10**9) -> Callable[[str], int]:
    def parse(text: str) -> int:
        try:
            number = int(text)
        except ValueError:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number") from None
        if not least <= number <= most:
            bound = f"at least {least}" if number < least else f"at most {most:,}"
            raise argparse.ArgumentTypeError(f"must be {bound}, not {number}")
        return number

    return parse


def whole_numbers(least: int) -> Callable[[str], list[int]]:
    def parse(text: str) -> list[int]:
        parts = [part.strip() for part in text.split(",")]
        if any(len(part) > 1 and part.startswith("0") for part in parts):
            raise argparse.ArgumentTypeError(
                f"commas separate one value from the next, so write {text!r} without them"
            )
        return [whole_number(least)(part) for part in parts]

    return parse


def budgets(text: str) -> list[int]:
    try:
        return parse_budgets(text)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def budget(text: str) -> int:
    if len(found := budgets(text)) > 1:
        raise argparse.ArgumentTypeError(f"takes one budget, not {text!r}")
    return found[0]


def share(text: str) -> float:
    try:
        if 0 <= float(text) <= 1:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"must be a number from 0 to 1, not {text!r}")


def rate(text: str) -> float:
    try:
        if 0 <= float(text) < float("inf"):
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"must be a number that is 0 or more, not {text!r}")


def add_command(commands: Commands, name: str, summary: str, run: Run) -> argparse.ArgumentParser:
    parser = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
    parser.set_defaults(run=run)
    return parser


def add_db(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--db",
        metavar="PATH",
        help="the results file (default: $CTXSWEEP_DB, or else results.duckdb)",
    )


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON instead of text")


def add_sweep_reference(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sweep",
        metavar="SWEEP",
        help=SWEEP_HELP,
    )
    add_db(parser)


def named_sweep(arguments: argparse.Namespace) -> tuple["Store", "Sweep"]:
    from ctxsweep.sweeps.store.database import Store
    from ctxsweep.sweeps.store.sweeps import find_sweep

    return (store := Store(arguments.db)), find_sweep(store, arguments.sweep)


def add_price(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--price",
        metavar="MODEL",
        help="use this model's prices (default: each run's own model, or else gpt-6-sol). To give "
        "your own, in dollars per million tokens, write NAME:input=2.5,output=10,cache_read=1.25",
    )


def add_max_rereads(parser: argparse.ArgumentParser, what: str) -> None:
    text = (
        f"{what} re-reads per 100 turns than this. A re-read is an extra model call to fetch "
        "something that the strategy had dropped"
    )
    parser.add_argument("--max-rereads", type=rate, metavar="N", help=text)


def add_counter(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--counter",
        metavar="NAME",
        help="how to count tokens: auto (default), approximate, tiktoken, hf:NAME or model",
    )


def add_workers(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--workers",
        type=whole_number(1, 256),
        metavar="N",
        help="how many processes to use (default: one per core, up to 8)",
    )
    parser.add_argument(
        "--scheduler",
        metavar="ADDRESS",
        help="run on the Dask cluster at this address; not for real models",
    )


def add_grid(parser: argparse.ArgumentParser, *, strategies: str, max_tokens: str = "4000") -> None:
    """Add the flags of every command that starts a sweep. The keywords describe its defaults."""
    parser.add_argument(
        "--strategy",
        action="append",
        dest="strategies",
        metavar="SPEC",
        help="a strategy to try, as NAME, NAME:key=value,... or your own FILE.py:NAME. Repeat the "
        f"flag to try several (default: {strategies}). The baseline, which keeps everything, "
        "always runs too",
    )
    several: dict[str, Any] = {"action": "extend", "metavar": "N[,N...]"}
    parser.add_argument(
        "--max-tokens",
        type=budgets,
        help=f"the budgets to try, such as 8000,32k. A budget is the most tokens that a prompt's "
        f"messages may have (default: {max_tokens})",
        **several,
    )
    parser.add_argument(
        "--window",
        type=whole_numbers(1),
        help="the sizes to try for the window strategy, in messages (default: 10)",
        **several,
    )
    add_counter(parser)
    add_price(parser)
    parser.add_argument(
        "--spec",
        type=Path,
        metavar="FILE",
        help="read the settings from this TOML file; flags override it",
    )
    parser.add_argument(
        "--fail-under",
        type=share,
        metavar="SHARE",
        help="exit with 1 if a strategy scores lower than this (0 to 1), makes a faulty prompt or "
        "ends a run early. The score is quality, or for logs the share of values kept",
    )
    if parser.prog.endswith("replay"):
        add_max_rereads(parser, "exit with 1 if a strategy has more")
    parser.add_argument("--name", default="", help="a name to find the sweep by later")
    add_workers(parser)
    add_db(parser)
    add_json(parser)
