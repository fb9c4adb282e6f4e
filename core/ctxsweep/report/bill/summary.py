"""The bill as the HTML and Markdown reports show it, without any text from the logs."""

from collections.abc import Callable
from dataclasses import dataclass

from ctxsweep.analysis.bill.bill import Bill
from ctxsweep.report.bill import sentences, tables


@dataclass(frozen=True)
class BillSummary:
    """A bill in words and tables. Only `remarks` holds users' text: models' and prices' names."""

    bill: Bill
    answer: str
    tables: list[tables.Table]
    levers: list[tuple[str, str, str]]
    """For each lever: its name, its saving, and how to make the change."""
    remarks: list[str]


def summary_of(bill: Bill, redact: Callable[[str], str]) -> BillSummary:
    """Summarise a bill. `redact` removes the paths and addresses that a model's name may hold."""
    levers = [
        (
            tables.LEVER_NAMES[saving.lever],
            tables.saving_text(saving),
            sentences.how(bill, saving.lever, log_text=False),
        )
        for saving in bill.levers
    ]
    shown = [t for t in (tables.parts_table(bill), tables.misses_table(bill)) if t.rows]
    remarks = [sentences.scope(bill), *sentences.notes(bill)]
    return BillSummary(bill, sentences.answer(bill), shown, levers, list(map(redact, remarks)))
