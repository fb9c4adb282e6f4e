"""A replayed run's re-reads: what the agent would have had to fetch again, and at what cost."""

from typing import Any

import streamlit as st

from ctxsweep.analysis.rereads import reread_table
from ctxsweep.analysis.summary import Run, prices_of, summarise
from ctxsweep.report.bill.sentences import money
from ctxsweep.runs.measures.measure import COST, COST_WITH_REREADS
from ctxsweep.runs.records import RunResult
from ctxsweep.runtime.wording import counted
from ctxsweep.ui import data
from ctxsweep.ui.tables import download_csv
from ctxsweep.ui.text import plain
from ctxsweep.ui.widgets import WHAT_A_REREAD_IS, priced

_number = st.column_config.NumberColumn
_COLUMNS: dict[str, Any] = {
    "turn": _number("Turn"),
    "missing": st.column_config.TextColumn("What was missing", width="medium"),
    "kind": "Kind",
    "for the tool": "Needed for the tool",
    "from message": "From message",
    "dropped on turn": "Dropped on turn",
    "tokens cut then": "Tokens cut on that turn",
    "tokens fetched": _number("Tokens fetched", format="%d"),
    "extra call": _number("Cost of the re-read", format="$%.4f"),
    "turn with it": _number("Turn's cost with it", format="$%.4f"),
    "turn without": _number("Turn's cost without it", format="$%.4f"),
}


def show_rereads(chosen: Run, run: RunResult) -> None:
    if run.rereads is None:
        st.caption(plain(summarise([chosen])[0].notes[0]))
    if not run.rereads:
        return
    with st.container(border=True, key="rereads"):
        st.markdown(f"**The agent would have needed {counted(run.rereads, 're-read')}.**")
        with_them, without = chosen[COST_WITH_REREADS], chosen[COST]
        if with_them is not None and without is not None:
            costs = f"{money(with_them)} with them, and {money(without)} without."
            st.markdown(f"This conversation costs {plain(costs)}")
        table = reread_table(run, data.turns_of([chosen]))
        st.dataframe(table, hide_index=True, placeholder="", column_config=_COLUMNS)
        st.caption(
            f"{WHAT_A_REREAD_IS} What it fetches stays in the history, so later cuts can differ "
            f"from those in the chart below, which leaves re-reads out. {priced([chosen])}"
        )
        prices = ", ".join(prices_of([chosen]))
        download_csv(table.assign(evidence=chosen.kind.evidence, prices=prices), "rereads.csv")
