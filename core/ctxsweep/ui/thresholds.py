"""The limits on forgetting that a recommendation must keep. They live in the URL."""

import streamlit as st

from ctxsweep.analysis.floor import DEFAULT_FLOOR, DEFAULT_REREADS, Floor, floors_for
from ctxsweep.runs.kinds import Kind
from ctxsweep.runs.measures.measure import QUALITY, REREADS
from ctxsweep.ui.controls import following, linked_number
from ctxsweep.ui.widgets import WHAT_A_REREAD_IS


def chosen_floors(kind: Kind) -> tuple[Floor, ...]:
    """The thresholds that were asked for. With none, the default ones apply."""
    least = linked_number("min_quality", float, 0.0, 1.0)
    most = linked_number("max_rereads", float, 0.0, None) if kind.reports(REREADS) else None
    return floors_for(kind, least and round(least, 6), most)


def floor_controls(kind: Kind, width: int) -> tuple[Floor, ...]:
    floors = chosen_floors(kind)
    bounds = {floor.measure: floor.bound for floor in floors}
    usual = f"{DEFAULT_FLOOR}, or the baseline's" if kind.main is QUALITY else str(DEFAULT_FLOOR)
    st.number_input(
        "Lowest quality you accept" if kind.main is QUALITY else "Lowest share of values kept",
        min_value=0.0,
        max_value=1.0,
        value=None,
        placeholder="any" if floors else usual,
        help="From 0 to 1. Nothing that falls below it is recommended.",
        format="%.3f",
        step=0.01,
        width=width,
        **following("min_quality", bounds.get(kind.main)),
    )
    if kind.reports(REREADS):
        st.number_input(
            "Most re-reads in 100 turns",
            min_value=0.0,
            value=None,
            placeholder="any" if floors else str(DEFAULT_REREADS),
            help=WHAT_A_REREAD_IS,
            format="%.2f",
            step=0.5,
            width=width,
            **following("max_rereads", bounds.get(REREADS)),
        )
    return floors
