"""Tables of rows, and the pages' downloads."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from ctxsweep.measures.summary import Row, faults_of
from ctxsweep.measures.table import Column, columns_of_rows
from ctxsweep.runs.spec import SweepSpec
from ctxsweep.runs.spec_file import spec_as_toml
from ctxsweep.share.export import csv_text, rows_frame
from ctxsweep.ui.downloads import download


def rows_table(rows: Sequence[Row], file_name: str) -> None:
    """The download has every figure; the page, the main ones."""
    name, *others = columns_of_rows(rows)
    evidence = Column("evidence", [row.kind.evidence for row in rows])
    columns = [name, evidence, *others, Column("flags", list(map(faults_of, rows)))]
    config = {
        c.title: st.column_config.NumberColumn(format=f"{c.unit.prefix}%,.{c.unit.digits}f")
        for c in columns
        if c.unit
    }
    frame = pd.DataFrame({column.title: column.cells for column in columns})
    st.dataframe(frame, hide_index=True, column_config=config, placeholder="n/a")
    download_csv(rows_frame(rows, {}), file_name)


def download_csv(frame: pd.DataFrame, file_name: str) -> None:
    download("Download as CSV", file_name, lambda: csv_text(frame))


def download_spec(spec: SweepSpec, price: str | None, paths: Sequence[str] = ()) -> None:
    command = "replay" if paths else "sweep"
    beside = " Put it beside the logs, or edit its `paths`." if paths else ""
    download(
        "Spec as TOML",
        f"{command}.toml",
        lambda: spec_as_toml(spec.model_copy(update={"price": price}), paths),
        type="tertiary",
        help=f"Run it with `ctxsweep {command} --spec {command}.toml`.{beside}",
    )
