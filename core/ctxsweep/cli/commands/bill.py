"""The `bill` command: where the cost of some logs goes, and which change would save most."""

import argparse
import shutil
import sys
import textwrap
from typing import TYPE_CHECKING

from ctxsweep.cli import flags
from ctxsweep.cli.output import print_json, print_table
from ctxsweep.cli.traces import LOGS_HELP, add_reading, read_named
from ctxsweep.report.terminal import printable, say
from ctxsweep.runtime.errors import InputError

if TYPE_CHECKING:
    from ctxsweep.analysis.bill.against import Comparison
    from ctxsweep.analysis.bill.bill import Bill
    from ctxsweep.report.bill.tables import Table

_MOST_TOOLS = 3


def register(commands: flags.Commands) -> None:
    summary = "Show where the money goes in your agent's logs, and which change would save most."
    parser = flags.add_command(commands, "bill", summary, _bill)
    parser.add_argument("paths", nargs="*", metavar="LOGS", help=LOGS_HELP)
    parser.add_argument(
        "--sample", action="store_true", help="use the built-in, made-up sample logs"
    )
    parser.add_argument(
        "--against",
        nargs="+",
        action="extend",
        metavar="OLD_LOGS",
        help="show how the cost per conversation and per call changed since these older logs",
    )
    flags.add_price(parser)
    flags.add_json(parser)
    add_reading(parser)


def _bill(arguments: argparse.Namespace) -> None:
    from ctxsweep.analysis.bill.against import compare_bills
    from ctxsweep.analysis.bill.bill import bill_of
    from ctxsweep.logs.sample import sample_traces
    from ctxsweep.pricing.price_list import PriceList
    from ctxsweep.pricing.prices import parse_price
    from ctxsweep.report.bill.as_json import bill_as_json, comparison_as_json

    if arguments.price:
        parse_price(arguments.price)  # A mistyped price is refused before the logs are read.
    traces = read_named(arguments.paths, arguments)
    if arguments.sample:
        traces += sample_traces()
    if not traces:
        raise InputError("name a log or a folder of logs, or try --sample")
    prices = PriceList(arguments.price)
    bill, comparison = bill_of(traces, prices), None
    if arguments.against:
        say("The old logs:")
        old = bill_of(read_named(arguments.against, arguments), prices)
        comparison = compare_bills(old, bill)
    if arguments.json:
        against = {"against": comparison_as_json(comparison)} if comparison else {}
        print_json(bill_as_json(bill) | against)
    elif comparison:
        _print_comparison(comparison)
    else:
        _print_bill(bill)


def _print_bill(bill: "Bill") -> None:
    from ctxsweep.report.bill import sentences, tables

    _print_wrapped(sentences.answer(bill))
    for misses in bill.misses:
        if misses.difference:
            print(sentences.first_difference(misses.cause))
            print(printable(f"  before: {misses.difference.before!r}"))
            print(printable(f"  after:  {misses.difference.after!r}"))
    _print_table(tables.parts_table(bill))
    _print_table(tables.misses_table(bill))
    _print_table(tables.tools_table(bill, _MOST_TOOLS))
    if bill.levers:
        print("\nWhat each change would save, if made alone:")
    for number, saving in enumerate(bill.levers, 1):
        figures = tables.saving_text(saving).capitalize()
        _print_wrapped(f"{number}. {figures}: {sentences.how(bill, saving.lever)}", indent="   ")
    print()
    for line in [sentences.scope(bill), *sentences.notes(bill)]:
        _print_wrapped(line)


def _print_comparison(comparison: "Comparison") -> None:
    from ctxsweep.report.bill import sentences, tables

    for line in [sentences.change_answer(comparison), *sentences.mismatch_warnings(comparison)]:
        _print_wrapped(line)
    _print_table(tables.changes_table(comparison, per_call=False))
    _print_table(tables.changes_table(comparison, per_call=True))
    print()
    old, new = comparison.old, comparison.new
    _print_wrapped(f"Old logs. {sentences.scope(old)}")
    _print_wrapped(f"New logs. {sentences.scope(new)}")
    _print_wrapped(f"In the new logs, {sentences.answer(new)}")
    for note in dict.fromkeys(sentences.notes(old) + sentences.notes(new)):
        _print_wrapped(note)


def _print_table(table: "Table") -> None:
    if table.rows:
        print()
        print_table(table.header, table.rows)


def _print_wrapped(text: str, indent: str = "") -> None:
    """Lines are broken only on a terminal, so that a script can search the output."""
    if sys.stdout.isatty():
        width = min(shutil.get_terminal_size().columns, 100)
        text = textwrap.fill(text, width, subsequent_indent=indent, break_on_hyphens=False)
    print(printable(text))
