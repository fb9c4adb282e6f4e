"""The top of the Costs page for logs: where the bill goes, and which change would save most."""

import pandas as pd
import streamlit as st

from ctxsweep.analysis.bill.bill import Bill
from ctxsweep.report.bill import sentences, tables
from ctxsweep.report.charts.bill import parts_chart
from ctxsweep.ui.navigation import link_to
from ctxsweep.ui.text import plain
from ctxsweep.ui.widgets import chart


def show_bill(bill: Bill) -> None:
    st.markdown(f"**{plain(sentences.answer(bill))}**")
    parts, levers = st.columns(2, border=True)
    with parts:
        st.markdown("**Where the bill goes**")
        chart(parts_chart(bill), "bill_parts")
    with levers:
        st.markdown("**What each change would save, if made alone**")
        _show_levers(bill)
    st.caption(" ".join(map(plain, [sentences.scope(bill), *sentences.notes(bill)])))
    if bill.misses or bill.tools:
        with st.expander("Cache misses and tool results"):
            _show_details(bill)


def _show_levers(bill: Bill) -> None:
    lines = [
        f"{number}. **{tables.LEVER_NAMES[saving.lever]}: {plain(tables.saving_text(saving))}.** "
        + plain(sentences.how(bill, saving.lever))
        for number, saving in enumerate(bill.levers, 1)
    ]
    st.markdown("\n".join(lines) or "No change to caching, tools or history would save anything.")
    link_to("sweep", ":primary[See what a strategy would really save, on the Sweep page]")
    for misses in bill.misses:
        if difference := misses.difference:
            st.caption(sentences.first_difference(misses.cause))
            excerpts = f"before: {difference.before!r}\nafter:  {difference.after!r}"
            st.code(excerpts, language=None, wrap_lines=True)


def _show_details(bill: Bill) -> None:
    shown = [t for t in (tables.misses_table(bill), tables.tools_table(bill)) if t.rows]
    for column, table in zip(st.columns(len(shown)), shown, strict=True):
        column.dataframe(pd.DataFrame(table.rows, columns=list(table.header)), hide_index=True)
