"""The commands' results, as tables or JSON on standard output."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ctxsweep.report.terminal import print_remarks, printable

if TYPE_CHECKING:
    from ctxsweep.analysis.results import Results
    from ctxsweep.analysis.summary import Row
    from ctxsweep.report.table import Column
    from ctxsweep.sweeps.store.database import Store

_NEVER_REACHED = 100_000
"""The console's width. At the terminal's own, Rich would cut specs and figures short."""


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]], left: int = 1) -> None:
    """The first `left` columns are text, and the rest are figures."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    def plain(cell: str) -> Text:
        return Text(printable(cell).replace("\n", " "))

    table = Table(box=None, pad_edge=False)
    for number, title in enumerate(header):
        table.add_column(plain(title), justify="left" if number < left else "right", no_wrap=True)
    for row in rows:
        table.add_row(*map(plain, row))
    console = Console(width=_NEVER_REACHED)
    with console.capture() as captured:
        console.print(table)
    print(captured.get(), end="")


def print_results(store: "Store", results: "Results", *, as_json: bool) -> None:
    """Print the recommendation from a sweep, and then the figures behind it."""
    from ctxsweep.report.advice_json import advice_as_json
    from ctxsweep.report.advice_report import stored_advice

    advice = stored_advice(store, results)
    if as_json:
        print_json(results.as_json() | {"advice": advice and advice_as_json(advice)})
    else:
        sweep, prices = results.sweep, ", ".join(results.prices) or "none known"
        title = f"Sweep {sweep.id} ({sweep.name})" if sweep.name else f"Sweep {sweep.id}"
        print(printable(f"{title}: {sweep.evidence}, {sweep.status}. Prices: {prices}."))
        if advice:
            print(f"\n{printable(advice.summary())}")
        _print_figures(results, advice.rows if advice else results.rows)
    print_remarks(results.rows)


def _print_figures(results: "Results", rows: "list[Row]") -> None:
    from ctxsweep.analysis.advice.today import with_today
    from ctxsweep.report import table
    from ctxsweep.report.headline import recorded_against_modelled

    if differences := table.columns_of_differences(results.rows):
        print(f"\n{table.DIFFERENCES}:")
        _print_columns(differences, left=2)
    columns = table.columns_of_rows(with_today(rows))
    print(f"\n{table.AVERAGES}:")
    _print_columns(columns)
    print()
    for title, meaning in table.key_to(columns, results.sweep.kind).items():
        print(f"  {title}: {meaning}")
    if sentence := recorded_against_modelled(results.runs):
        print(f"\n{printable(sentence)}")


def _print_columns(columns: Sequence["Column"], left: int = 1) -> None:
    cells = zip(*(column.texts() for column in columns), strict=True)
    print_table([column.title for column in columns], list(cells), left)
