"""The choice of data at the top of the Sweep page."""

from enum import StrEnum

import streamlit as st

from ctxsweep.ui import controls, data
from ctxsweep.ui.navigation import selection, settle
from ctxsweep.ui.selection import Changes
from ctxsweep.ui.sweep.log_sources import earlier_logs

_OF_THE_SLIDERS = ("max_tokens", "budgets", "strategy", "pin", "series", "figure", "facts")
"""What suits one kind of data seldom suits another."""


class Source(StrEnum):
    """Where the page's data comes from. The value is `data` in the URL."""

    SCENARIO = "scenario"
    LOGS = "logs"
    STORED = "stored"


_LABELS = {
    Source.SCENARIO: "A simulation",
    Source.LOGS: "Your own logs",
    Source.STORED: "Stored sweeps",
}


def source_control() -> Source:
    source = _selected_source()
    if source is not Source.STORED:
        settle(settings={**selection().settings, "data": (source.value,)})
    st.segmented_control(
        "Data",
        [option.value for option in Source],
        default=source.value,
        required=True,
        format_func=lambda value: _LABELS[Source(value)],
        label_visibility="collapsed",
        **controls.following("source", source.value, instead=_switch_to),
    )
    return source


def _selected_source() -> Source:
    """An address with no choices in it opens on the user's newest logs, if they have any."""
    shown, linked = selection(), controls.asked("data")
    if shown.sweep:
        return Source.STORED
    if linked in list(Source):
        return Source(linked)
    if shown.query.keys() <= {"price"}:
        settle(traces=_newest_logs())
    return Source.LOGS if selection().traces else Source.SCENARIO


def _switch_to(source: str) -> Changes:
    shown = selection()
    if source == Source.STORED:
        return {"data": source, "via": None, "sweep": shown.sweep}
    changes: dict[str, object] = dict.fromkeys((*_OF_THE_SLIDERS, "sweep", "via"))
    if source == Source.LOGS:
        changes["traces"] = shown.traces or _newest_logs()
    return changes | {"data": source}


def _newest_logs() -> str | None:
    return next((sweep.id for sweep in earlier_logs() if data.is_own(sweep)), None)
