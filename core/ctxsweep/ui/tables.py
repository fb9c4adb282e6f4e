"""Tables of rows, and the pages' downloads."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd
import streamlit as st

from ctxsweep.analysis.advice.today import with_today
from ctxsweep.analysis.summary import Row, Run, faults_of, of_series, prices_of
from ctxsweep.logs.trace import Reading
from ctxsweep.report.exports.export import csv_text, rows_frame
from ctxsweep.report.table import Column, columns_of_rows
from ctxsweep.runs.spec import SweepSpec
from ctxsweep.runs.spec_file import spec_as_toml
from ctxsweep.ui.downloads import download
from ctxsweep.ui.widgets import priced


def name_column(names: Iterable[str]) -> Any:
    """A column as wide as its longest name, whose end can be its budget."""
    return st.column_config.TextColumn(width=24 + 7 * max(map(len, ["configuration", *names])))


def rows_table(
    rows: Sequence[Row], runs: Sequence[Run], file_name: str, more: pd.DataFrame | None = None
) -> None:
    """A table of the main figures. Its download has every figure, and the columns of `more`."""
    listed = with_today(rows)
    name, *others = columns_of_rows(listed)
    evidence = Column("evidence", [row.kind.evidence for row in listed])
    columns = [name, evidence, *others, Column("problems", list(map(faults_of, listed)))]
    config = {
        c.title: st.column_config.NumberColumn(format=f"{c.unit.prefix}%,.{c.unit.digits}f")
        for c in columns
        if c.unit
    }
    config[name.title] = name_column(row.series for row in rows)
    frame = pd.DataFrame({column.title: column.cells for column in columns})
    st.dataframe(frame, hide_index=True, column_config=config, placeholder="n/a")
    st.caption(priced(runs))
    prices = [", ".join(prices_of(of_series(runs, row.series) or runs)) for row in rows]
    download_csv(pd.concat([rows_frame(rows, {}).assign(prices=prices), more], axis=1), file_name)


def download_csv(frame: pd.DataFrame, file_name: str) -> None:
    download("Download as CSV", file_name, lambda: csv_text(frame))


def download_spec(spec: SweepSpec, price: str | None, reading: Reading | None = None) -> None:
    paths, settings = (reading.files, reading.settings) if reading else ((), None)
    command = "replay" if paths else "sweep"
    beside = " Put it beside the logs, or edit its `paths`." if paths else ""
    download(
        "Download these settings",
        f"{command}.toml",
        lambda: spec_as_toml(spec.model_copy(update={"price": price}), paths, settings),
        type="tertiary",
        help=f"A TOML file. Run the same sweep from the command line with "
        f"`ctxsweep {command} --spec {command}.toml`.{beside}",
    )
