"""The controls that the Sweep page has whatever its data. Each lives in the URL."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import streamlit as st

from ctxsweep.runs.spec import DEFAULT_WINDOW
from ctxsweep.runtime.budgets import MOST_ON_A_SLIDER
from ctxsweep.runtime.strategies.registry import available_strategies, parse_strategy
from ctxsweep.ui import controls, data
from ctxsweep.ui.navigation import change, selection
from ctxsweep.ui.selection import REPLAY_CONTROLS, Changes
from ctxsweep.ui.sliders import spec_of
from ctxsweep.ui.strategy_controls import strategy_names, strategy_settings
from ctxsweep.ui.text import plain


class Source(StrEnum):
    LOGS = "Use your own logs"
    SCENARIO = "A simulated scenario"
    STORED = "A stored sweep"


@dataclass(frozen=True)
class Sliders:
    strategies: tuple[str, ...]
    max_tokens: int
    window: int
    bold: str
    """Its spec as in `strategies`; `focus` has the budget and the window filled in."""

    @property
    def focus(self) -> str:
        return parse_strategy(self.bold, max_tokens=self.max_tokens, size=self.window).spec


def source_control() -> Source:
    is_logs = controls.asked("data") == "logs"
    source = Source.STORED if selection().sweep else Source.LOGS if is_logs else Source.SCENARIO

    def changes(chosen: str) -> Changes:
        sweep = None
        if chosen == Source.STORED:
            stored = (own.id for own in data.visible_sweeps() if not own.is_trial)
            sweep = selection().sweep or next(stored, None)
        # A budget or a pin that suits one kind of data seldom suits another.
        gone = dict.fromkeys(() if sweep else ("max_tokens", "strategy", "pin", "series", "trace"))
        gone |= dict.fromkeys(REPLAY_CONTROLS if is_logs else ())
        logs = "logs" if chosen == Source.LOGS else None
        return gone | {"data": logs, "sweep": sweep, "via": None}

    shown = controls.following("source", source.value, instead=changes)
    shown["default"] = source.value
    options = [own.value for own in Source]
    st.segmented_control("Data", options, required=True, label_visibility="collapsed", **shown)
    return source


def budget_slider(stops: Sequence[int], budget: int, changes: Callable[[int], Changes]) -> None:
    """The stops are evenly spaced, so the slider is logarithmic where they are."""
    shown = controls.following("max_tokens", budget, instead=changes)
    options = sorted({*stops, budget})
    st.select_slider(
        "max_tokens",
        options * (2 if len(options) == 1 else 1),
        value=budget,
        format_func="{:,}".format,
        disabled=len(options) == 1,
        help="The budget of a view, for every strategy that has one.",
        **shown,
    )


def strategy_sliders(
    stops: Sequence[int],
    budget: int,
    usual: Sequence[str],
    strategy: str | None = None,
    *,
    pins_curves: bool = False,
) -> Sliders:
    """`budget` and `strategy` are the defaults. With `pins_curves`, a pin holds every budget."""
    budget = _typed_or_slid(stops, budget)
    names = strategy_names()
    name = controls.choice(
        "Strategy",
        "strategy",
        names,
        strategy if strategy in names else None,
        widget=st.select_slider,
        help="The curve in bold, whose per-turn costs are shown.",
    )
    st.caption(available_strategies()[name].summary)
    size_place = st.container()
    with st.expander(f"Settings of {plain(name)}"):
        chosen = strategy_settings(name)
    unit = controls.asked("window.unit") or "messages"
    with size_place:
        size = open_slider(
            f"Window size ({unit})",
            *("window", DEFAULT_WINDOW, 60),
            also=lambda _: {"show": "window"},
            help="Moving it brings in the `window` curve, which keeps only so many.",
        )
    pins = _pins(chosen if pins_curves else None)
    shown = [chosen if spec == name else spec for spec in usual]
    if name != "window" and (size != DEFAULT_WINDOW or controls.asked("show") == "window"):
        shown.append(f"window:unit={unit}")
    return Sliders(tuple(dict.fromkeys([*shown, chosen, *pins])), budget, size, chosen)


def open_slider(label: str, name: str, default: int, most: int, **more: Any) -> int:
    """From 1. It reaches further where a link asks for more."""
    linked = controls.asked(name) or ""
    most = max(most, int(linked[:6]) if linked.isdecimal() else 0)
    return controls.number(label, name, default, 1, most, widget=st.slider, **more)


def _typed_or_slid(stops: Sequence[int], default: int) -> int:
    def take_typed() -> None:
        if typed := st.session_state["typed_budget"].strip():
            st.session_state["typed_budget"] = ""
            change({"max_tokens": typed})

    budget = controls.one_budget(controls.asked("max_tokens"), default)
    if budget > MOST_ON_A_SLIDER:
        controls.warn(f"The slider goes up to {MOST_ON_A_SLIDER:,} tokens, not {budget:,}.")
        budget = MOST_ON_A_SLIDER
    budget_slider(stops, budget, lambda new: {"max_tokens": new})
    st.text_input(
        "Or type a budget",
        key="typed_budget",
        on_change=take_typed,
        placeholder="Or type one: 32k",
        label_visibility="collapsed",
    )
    return budget


def _pins(curve: str | None) -> list[str]:
    def pin() -> None:
        pins = [*selection().settings.get("pin", ()), curve or spec_of(selection().series or "")]
        change({"pin": list(dict.fromkeys(filter(None, pins)))})

    def clear() -> None:
        change(dict.fromkeys(("pin", "window", "show", "series")))

    with st.container(horizontal=True):
        st.button("Pin", icon=":material/keep:", on_click=pin, help="Keep the bold curve in view.")
        st.button("Clear", on_click=clear, help="Remove the pinned curves and the window.")
    return controls.choices(
        "Pinned",
        "pin",
        [],
        typed=True,
        placeholder="Or type one: masking+summary",
        label_visibility="collapsed",
    )
