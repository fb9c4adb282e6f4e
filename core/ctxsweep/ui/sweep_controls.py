"""The Sweep page's controls. Each lives in the URL, so that a link reopens the same chart."""

from dataclasses import dataclass
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from ctxsweep.models.readers import DEFAULT_READER, available_readers
from ctxsweep.records import series_name
from ctxsweep.runs.spec import (
    DEFAULT_MAX_TOKENS,
    DEFAULT_SEEDS,
    DEFAULT_WINDOW,
    SweepSpec,
)
from ctxsweep.scenarios.base import Scenario
from ctxsweep.scenarios.registry import available_scenarios
from ctxsweep.strategies.registry import available_strategies, parse_strategy
from ctxsweep.ui import controls
from ctxsweep.ui.live_controls import LiveChoice, live_controls
from ctxsweep.ui.navigation import change, selection
from ctxsweep.ui.sliders import spec_of
from ctxsweep.ui.strategy_controls import (
    counter_control,
    parameter_controls,
    strategy_names,
    strategy_settings,
)
from ctxsweep.ui.text import plain
from ctxsweep.ui.widgets import price_control, typed_budgets, typed_lengths

_MIX = ("middle", "early")
_SELDOM_SET = (("first_seed", "First seed", 0), ("context_limit", "The model's context limit", 1))
_ITS_OWN = dict.fromkeys(("lengths", "memory"))
"""Another scenario starts from its own defaults for these."""
_BUDGETS = range(500, 16_001, 500)
_LENGTHS = (0, 5, 10, 25, 50, 100, 200, 500)


@dataclass(frozen=True)
class Choices:
    spec: SweepSpec
    focus: str
    """The series that the strategy slider points at."""
    price: str | None
    live: LiveChoice | None


def sweep_controls(for_strategy: DeltaGenerator, for_scenario: DeltaGenerator) -> Choices:
    with for_strategy, st.container(border=True):
        values, focus = _strategy_controls()
    with for_scenario, st.container(border=True):
        usual, more = st.container(), st.expander("More")
        with more:
            names = sorted(available_scenarios(), key=lambda name: name != "report")
            name = controls.choice("Scenario", "scenario", names, also=lambda _: _ITS_OWN)
            scenario = available_scenarios()[name]
            st.caption(plain(scenario.summary))
            options = parameter_controls(
                [p for p in scenario.describe() if p.name not in _MIX], name
            )
            budgets = _further_budgets()
            values["counter"] = counter_control()
            for key, label, least in _SELDOM_SET:
                default = SweepSpec.model_fields[key].default
                values[key] = controls.number(label, key, default, least, 10**9)
            live = live_controls(replay=False)
        with usual:
            values |= _scenario_controls(scenario, options)
            price = price_control()
    values |= {"max_tokens": (values["max_tokens"], *budgets), "live": live.spec if live else None}
    spec = SweepSpec.checked(values, "These settings cannot be run")
    memory = next(reversed(spec.memory or scenario.default_memory), None)
    return Choices(spec, series_name(focus, memory), price, live)


def _strategy_controls() -> tuple[dict[str, Any], str]:
    budget = controls.one_budget(controls.asked("max_tokens"), DEFAULT_MAX_TOKENS)
    st.select_slider(
        "max_tokens",
        sorted({*_BUDGETS, budget}),
        **controls.following("max_tokens", budget),
        help="The budget of a view, for trimming and every other strategy that has one.",
    )
    name = controls.choice(
        "Strategy",
        "strategy",
        strategy_names(),
        widget=st.select_slider,
        help="The curve in bold, whose per-turn costs are shown. Trimming and selective stay.",
    )
    st.caption(available_strategies()[name].summary)
    size_place = st.container()
    with st.expander(f"Settings of {plain(name)}"):
        chosen = strategy_settings(name)
    unit = controls.asked("window.unit") or "messages"
    with size_place:
        size = _open_slider(
            f"Window size ({unit})",
            *("window", DEFAULT_WINDOW, 60),
            also=lambda _: {"show": "window"},
            help="Moving it brings in the `window` curve, which keeps only so many.",
        )
    focus = parse_strategy(chosen, max_tokens=budget, size=size).spec
    pins = _pins()
    name_of_scenario = controls.asked("scenario") or "report"
    usual = available_scenarios().get(name_of_scenario, Scenario).default_strategies
    shown = [chosen if spec == name else spec for spec in usual]
    if name != "window" and (size != DEFAULT_WINDOW or controls.asked("show") == "window"):
        shown.append(f"window:unit={unit}")
    strategies = tuple(dict.fromkeys([*shown, chosen, *pins]))
    return {"strategies": strategies, "max_tokens": budget, "window": size}, focus


def _open_slider(label: str, name: str, default: int, most: int, **more: Any) -> int:
    """From 1. It reaches further where a link asks for more."""
    linked = controls.asked(name) or ""
    most = max(most, int(linked[:6]) if linked.isdecimal() else 0)
    return controls.number(label, name, default, 1, most, widget=st.slider, **more)


def _pins() -> list[str]:
    def pin() -> None:
        pins = [*selection().settings.get("pin", ()), spec_of(selection().series or "")]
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


def _further_budgets() -> tuple[int, ...]:
    typed = controls.choices(
        "Further budgets",
        "budgets",
        [1000, 2000, 8000, 16000, 32000, 64000],
        typed=True,
        help="Run these beside the slider's `max_tokens`.",
    )
    return typed_budgets(typed)


def _scenario_controls(scenario: type[Scenario], options: dict[str, Any]) -> dict[str, Any]:
    lengths = controls.choices(
        f"Lengths ({scenario.length_unit})",
        "lengths",
        sorted({*_LENGTHS, *scenario.default_lengths}),
        scenario.default_lengths,
        typed=True,
    )
    values: dict[str, Any] = {
        "scenario": scenario.name,
        "lengths": typed_lengths(lengths),
    }
    values["seeds"] = _open_slider(
        "Seeds",
        *("seeds", DEFAULT_SEEDS, 40),
        help="Five do for a curve; telling 0.05 apart takes about twenty.",
    )
    if scenario.memories:
        values["memory"] = controls.choices(
            "Memory",
            "memory",
            scenario.memories,
            scenario.default_memory,
            help="`thread` is a checkpointer; `store` adds facts that outlive a thread; `dual` "
            "also cuts the state to 10 messages once it passes 15; `dual-rounds`, rounds.",
        )
    if mix := [p for p in scenario.describe() if p.name in _MIX]:
        changed = parameter_controls(mix, scenario.name)
        middle, early = (changed.get(p.name, p.default) for p in mix)
        st.caption(f"Mix: {100 - middle - early}% recent, {middle}% middle, {early}% early items.")
        options = options | changed
    values["reader"] = controls.choice(
        "Reader",
        "reader",
        list(available_readers()),
        DEFAULT_READER,
        help="The published curve of accuracy against context length that the simulated model "
        "reads by. `perfect` shows only what a strategy threw away.",
    )
    return values | {"options": options}
