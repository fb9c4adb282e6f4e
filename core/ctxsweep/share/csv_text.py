"""CSV in which text stays text: a spreadsheet would run a cell that opens like a formula."""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from ctxsweep.measures.summary import Row, faults_of

# Where the list separator is a semicolon or a tab, a spreadsheet starts a cell after those too.
_FORMULA_START = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[ "]{0,64}[=+\-@＝＋－＠])|^(?=\s)""")


def rows_frame(rows: Sequence[Row], shared: dict[str, str]) -> pd.DataFrame:
    """Every figure of the rows, after the `shared` columns."""
    records = [
        shared | row.as_json() | {"faults": faults_of(row), "evidence": row.kind.evidence}
        for row in rows
    ]
    # As objects, or a column of whole numbers with one gap would be written as 4000.0.
    frame = pd.DataFrame(records, columns=None if rows else list(shared), dtype=object)
    return frame.drop(columns=["endings", "reasons"], errors="ignore")


def csv_text(frame: pd.DataFrame) -> str:
    rows = [list(map(_inert, row)) for row in frame.itertuples(index=False)]
    inert = pd.DataFrame(rows, columns=list(map(_inert, frame.columns)), dtype=object)
    return inert.to_csv(index=False, lineterminator="\r\n")


def _inert(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    return _FORMULA_START.sub("'", cell.encode(errors="replace").decode())
