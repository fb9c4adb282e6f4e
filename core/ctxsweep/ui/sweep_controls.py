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
from ctxsweep.ui.live_controls import LiveChoice, live_controls
from ctxsweep.ui.strategy_controls import (
    counter_control,
    parameter_controls,
    strategy_names,
    strategy_settings,
)
from ctxsweep.ui.text import plain
from ctxsweep.ui.widgets import IN_URL, price_control, typed_budgets, typed_lengths

_MIX = ("middle", "early")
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
            name = st.selectbox("Scenario", names, key="scenario", bind=IN_URL)
            scenario = available_scenarios()[name]
            st.caption(plain(scenario.summary))
            options = parameter_controls(
                [p for p in scenario.describe() if p.name not in _MIX], name
            )
            budgets = _further_budgets()
            values["counter"] = counter_control()
            live = live_controls(replay=False)
        with usual:
            values |= _scenario_controls(scenario, options)
            price = price_control()
    values |= {"max_tokens": (values["max_tokens"], *budgets), "live": live.spec if live else None}
    spec = SweepSpec.checked(values, "These settings cannot be run")
    memory = next(reversed(spec.memory or scenario.default_memory), None)
    return Choices(spec, series_name(focus, memory), price, live)


def _strategy_controls() -> tuple[dict[str, Any], str]:
    budget = st.slider(
        "max_tokens",
        *(500, 16_000, DEFAULT_MAX_TOKENS, 500),
        key="max_tokens",
        bind=IN_URL,
        help="The budget of a view, for trimming and every other strategy that has one.",
    )
    name = st.select_slider(
        "Strategy",
        strategy_names(),
        key="strategy",
        bind=IN_URL,
        help="The curve in bold, whose per-turn costs are shown. Trimming and selective stay.",
    )
    st.caption(available_strategies()[name].summary)
    size_place = st.container()
    with st.expander(f"Settings of {plain(name)}"):
        chosen = strategy_settings(name)
    unit = st.session_state.get("window.unit", "messages")
    with size_place:
        size = st.slider(
            f"Window size ({unit})",
            *(1, 60, DEFAULT_WINDOW),
            key="window",
            bind=IN_URL,
            on_change=lambda: st.query_params.update(show="window"),
            help="Moving it brings in the `window` curve, which keeps only so many.",
        )
    focus = parse_strategy(chosen, max_tokens=budget, size=size).spec
    pins = _pins(focus)
    name_of_scenario = st.session_state.get("scenario", st.query_params.get("scenario", "report"))
    usual = available_scenarios().get(name_of_scenario, Scenario).default_strategies
    shown = [chosen if spec == name else spec for spec in usual]
    if name != "window" and (size != DEFAULT_WINDOW or st.query_params.get("show") == "window"):
        shown.append(f"window:unit={unit}")
    strategies = tuple(dict.fromkeys([*shown, chosen, *pins]))
    return {"strategies": strategies, "max_tokens": budget, "window": size}, focus


def _pins(focus: str) -> list[str]:
    def pin() -> None:
        st.session_state["pin"] = list(dict.fromkeys([*st.session_state.get("pin", []), focus]))

    def clear() -> None:
        st.session_state["pin"], st.session_state["window"] = [], DEFAULT_WINDOW
        st.query_params.pop("show", None)

    with st.container(horizontal=True):
        st.button("Pin", icon=":material/keep:", on_click=pin, help="Keep the bold curve in view.")
        st.button("Clear", on_click=clear, help="Remove the pinned curves and the window.")
    return st.multiselect(
        "Pinned",
        [],
        accept_new_options=True,
        placeholder="Or type one: masking+summary",
        label_visibility="collapsed",
        key="pin",
        bind=IN_URL,
    )


def _further_budgets() -> tuple[int, ...]:
    typed = st.multiselect(
        "Further budgets",
        [1000, 2000, 8000, 16000, 32000, 64000],
        accept_new_options=True,
        key="budgets",
        bind=IN_URL,
        help="Run these beside the slider's `max_tokens`.",
    )
    return typed_budgets(typed)


def _scenario_controls(scenario: type[Scenario], options: dict[str, Any]) -> dict[str, Any]:
    lengths = st.multiselect(
        f"Lengths ({scenario.length_unit})",
        sorted({*_LENGTHS, *scenario.default_lengths}),
        scenario.default_lengths,
        accept_new_options=True,
        key="lengths",
        bind=IN_URL,
    )
    values: dict[str, Any] = {
        "scenario": scenario.name,
        "lengths": typed_lengths(lengths),
    }
    values["seeds"] = st.slider(
        "Seeds",
        *(1, 40, DEFAULT_SEEDS),
        key="seeds",
        bind=IN_URL,
        help="Five do for a curve; telling 0.05 apart takes about twenty.",
    )
    if scenario.memories:
        values["memory"] = st.multiselect(
            "Memory",
            scenario.memories,
            scenario.default_memory,
            key="memory",
            bind=IN_URL,
            help="`thread` is a checkpointer; `store` adds facts that outlive a thread; `dual` "
            "also cuts the state to 10 messages once it passes 15; `dual-rounds`, rounds.",
        )
    if mix := [p for p in scenario.describe() if p.name in _MIX]:
        changed = parameter_controls(mix, scenario.name)
        middle, early = (changed.get(p.name, p.default) for p in mix)
        st.caption(f"Mix: {100 - middle - early}% recent, {middle}% middle, {early}% early items.")
        options = options | changed
    readers = list(available_readers())
    values["reader"] = st.selectbox(
        "Reader",
        readers,
        readers.index(DEFAULT_READER),
        key="reader",
        bind=IN_URL,
        help="The published curve of accuracy against context length that the simulated model "
        "reads by. `perfect` shows only what a strategy threw away.",
    )
    return values | {"options": options}
