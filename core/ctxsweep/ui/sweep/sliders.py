"""The sliders that a simulation and logs have in common. Each lives in the URL."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from ctxsweep.report.names import spec_of
from ctxsweep.runs.spec import DEFAULT_WINDOW
from ctxsweep.runtime.budgets import MOST_ON_A_SLIDER, parse_budgets
from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.strategies.registry import available_strategies, parse_strategy
from ctxsweep.runtime.strategies.spec import BASELINE, Spec
from ctxsweep.ui import controls
from ctxsweep.ui.navigation import change, mistakes, selection
from ctxsweep.ui.selection import Changes
from ctxsweep.ui.strategy_controls import strategy_names, strategy_settings
from ctxsweep.ui.widgets import named

_TYPED = "typed_budget"
_THOUSANDS_COMMA = re.compile(r"(?<=\d),(?=\d{3}(,|$))")


@dataclass(frozen=True)
class Sliders:
    """What the sliders ask for."""

    strategies: tuple[str, ...]
    pins: tuple[str, ...]
    """Those of the strategies that are there only because they were pinned."""
    max_tokens: int
    window: int
    bold: str
    """The strategy in bold, as it stands in `strategies`."""

    @property
    def focus(self) -> str:
        """The spec in bold, with the budget and the window filled in."""
        return self.filled(self.bold)

    def filled(self, strategy: str) -> str:
        return parse_strategy(strategy, max_tokens=self.max_tokens, size=self.window).spec


def budget_slider(stops: Sequence[int], budget: int, changes: Callable[[int], Changes]) -> None:
    """A slider whose stops are evenly spaced, however far apart their values are."""
    options = sorted({*stops, budget})
    if len(options) == 1:
        st.caption(f"This was run at one token budget only: {budget:,}.")
        return
    st.select_slider(
        "Token budget (max_tokens)",
        options,
        value=budget,
        format_func="{:,}".format,
        help="The most tokens of history that a strategy may send to the model on one turn.",
        **controls.following("max_tokens", budget, instead=changes),
    )


def strategy_sliders(
    place: DeltaGenerator,
    settings_place: DeltaGenerator,
    stops: Sequence[int],
    budget: int,
    usual: Sequence[str],
    strategy: str,
    *,
    pins_every_budget: bool = False,
) -> Sliders:
    """Draw the sliders, with `budget` and `strategy` as defaults. `usual` is always drawn."""
    with place, st.container(border=True, gap="xsmall", height="stretch"):
        budget = _budget_controls(stops, budget)
        name = _strategy_slider(strategy)
        unit = controls.asked("window.unit") or "messages"
        size = open_slider(
            f"Window size ({unit})",
            *("window", DEFAULT_WINDOW, 60),
            also=lambda _: {"show": "window"},
            help=f"Move it to add the `window` strategy, which keeps only the last so many {unit}.",
        )
        buttons = st.container(horizontal=True, gap="xsmall")
    with settings_place:
        pins = controls.choices(
            "Pinned curves",
            "pin",
            [],
            check=parse_strategy,
            placeholder="Type a strategy to add",
            help="Pinned curves stay on the chart while you move the sliders. You can type any "
            "strategy, such as `ledger:max_tokens=8k`, or a chain, such as `masking+summary`.",
        )
        chosen = name
        if name in strategy_names() and not Spec(name).is_baseline:
            with st.expander(f"Settings of {named(name)}"):
                chosen = strategy_settings(name)
    with buttons:
        _pin_buttons(chosen if pins_every_budget else None, pins)
    drawn = [chosen if spec == name else spec for spec in usual]
    others = {chosen}
    if name != "window" and (size != DEFAULT_WINDOW or controls.asked("show") == "window"):
        others.add(f"window:unit={unit}")
    # In a fixed order, so that the same curves are the same sweep whichever of them is bold.
    strategies = tuple(dict.fromkeys([*drawn, *sorted({*others, *pins} - {str(BASELINE)})]))
    only_pinned = tuple(pin for pin in pins if pin not in {*drawn, *others})
    return Sliders(strategies, only_pinned, budget, size, chosen)


def open_slider(label: str, name: str, default: int, most: int, **more: Any) -> int:
    """A slider from 1 to `most`, or further where a link asks for more."""
    linked = controls.asked(name) or ""
    most = max(most, int(linked[:6]) if linked.isdecimal() else 0)
    return controls.number(label, name, default, 1, most, widget=st.slider, **more)


def further_budgets() -> set[int]:
    typed = controls.choices(
        "Further budgets",
        "budgets",
        [1000, 2000, 8000, 16000, 32000, 64000],
        check=parse_budgets,
        placeholder="Choose or type",
        help="These budgets are run as well as the slider's.",
    )
    return {budget for text in typed for budget in parse_budgets(text)}


def _strategy_slider(default: str) -> str:
    """A chain that another page chose gets a stop of its own, at the end."""
    names, linked = strategy_names(), controls.asked("strategy")
    if linked and linked not in names and not controls.fault_in(linked, parse_strategy):
        names.append(linked)
    name = controls.choice(
        "Strategy",
        "strategy",
        names,
        default,
        widget=st.select_slider,
        format_func=lambda option: option if option.isidentifier() else named(option),
        help="The strategy whose curve is drawn in bold, and whose turns are shown below it.",
    )
    known = available_strategies().get(name)
    st.caption(known.summary if known else "Applies these strategies one after the other.")
    return name


def _budget_controls(stops: Sequence[int], default: int) -> int:
    def take_typed() -> None:
        typed = st.session_state[_TYPED].strip()
        if typed and (mistake := controls.fault_in(typed, _one_budget)):
            mistakes()[_TYPED] = mistake
            return
        mistakes().pop(_TYPED, None)
        if typed:
            st.session_state[_TYPED] = ""
            change({"max_tokens": _one_budget(typed)})

    linked = controls.asked("max_tokens")
    fault = controls.fault_in(linked, _one_budget) if linked else None
    budget = _one_budget(linked) if linked and not fault else default
    budget_slider(stops, budget, lambda new: {"max_tokens": new})
    st.text_input(
        "Type a budget",
        key=_TYPED,
        on_change=take_typed,
        placeholder="Type an exact budget, such as 32k",
        label_visibility="collapsed",
    )
    controls.show_mistake(_TYPED)
    if fault:
        controls.warn(fault)
    return budget


def _one_budget(text: str) -> int:
    """In a field for a single budget, `16,384` can only be one number."""
    budget, *others = parse_budgets(_THOUSANDS_COMMA.sub("", text))
    if others:
        raise InputError(f"{text!r} is more than one budget. Add the others under More.")
    if budget > MOST_ON_A_SLIDER:
        raise InputError(f"The budget can be at most {MOST_ON_A_SLIDER:,} tokens, not {budget:,}.")
    return budget


def _pin_buttons(curve: str | None, pins: list[str]) -> None:
    """`curve` is what to pin, where that is not the bold configuration at its own budget."""

    def pin() -> None:
        added = curve or spec_of(selection().series or "")
        change({"pin": list(dict.fromkeys(filter(None, [*pins, added])))})

    hint = "Keep the bold curve on the chart while you move the sliders."
    st.button("Pin this curve", icon=":material/keep:", on_click=pin, help=hint)
    if pins or controls.asked("show") or controls.asked("window"):
        cleared = dict.fromkeys(("pin", "window", "show"))
        hint = "Remove the pinned curves and the window's curve."
        st.button("Clear", on_click=change, args=[cleared], help=hint)
