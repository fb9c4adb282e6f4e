"""The re-reads of one run, on the Inspect page."""

import streamlit as st

from ctxsweep.analysis.rereads import reread_table
from ctxsweep.analysis.summary import Run, prices_of, summarise
from ctxsweep.report.charts.rereads import BOTH_COSTS, has_rereads
from ctxsweep.runs.measures.measure import (
    COST,
)
from ctxsweep.runs.records import RunResult
from ctxsweep.ui import data
from ctxsweep.ui.tables import download_csv
from ctxsweep.ui.text import plain
from ctxsweep.ui.widgets import WHAT_A_REREAD_IS, priced


def show_rereads(chosen: Run, run: RunResult) -> None:
    """Each re-read of one run."""
    if run.rereads is None:
        st.caption(plain(summarise([chosen])[0].notes[0]))
        return
    with st.container(border=True, key="rereads"):
        count = f"{run.rereads:,} re-read{'s' * (run.rereads != 1)}"
        if has_rereads(summarise([chosen])):
            without, with_them = (COST.unit.text(chosen[cost] or 0) for cost in BOTH_COSTS)
            count += f": {with_them} with them, {without} without" * bool(run.rereads)
        st.markdown(
            f"**{plain(count)}**" + f" &nbsp; :gray[{priced([chosen])}]" * bool(run.rereads)
        )
        if run.rereads:
            table = reread_table(run, data.turns_of([chosen]))
            dollars = st.column_config.NumberColumn(format="$%.4f")
            config = dict.fromkeys(("extra call", "turn with it", "turn without"), dollars)
            config["tokens fetched"] = st.column_config.NumberColumn(format="%d")
            text = {"missing": st.column_config.TextColumn(width="medium")}
            st.dataframe(table, hide_index=True, placeholder="", column_config=config | text)
            st.caption(
                f"{WHAT_A_REREAD_IS} What is fetched stays in the history, so from the first "
                "re-read on, these cuts can differ from those in the map below."
            )
            download_csv(
                table.assign(evidence=chosen.kind.evidence, prices=", ".join(prices_of([chosen]))),
                "rereads.csv",
            )
