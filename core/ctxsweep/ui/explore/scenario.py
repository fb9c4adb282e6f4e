"""The Sweep page on a scenario."""

from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from ctxsweep.agent.models.readers import DEFAULT_READER, available_readers
from ctxsweep.agent.scenarios.base import Scenario
from ctxsweep.agent.scenarios.registry import available_scenarios
from ctxsweep.runs.records import series_name
from ctxsweep.runs.spec import (
    DEFAULT_MAX_TOKENS,
    DEFAULT_SEEDS,
    SimulationSpec,
)
from ctxsweep.runtime.budgets import STOPS, stops_between
from ctxsweep.sweeps.plan import make_plan
from ctxsweep.ui import controls, data
from ctxsweep.ui.explore.sliders import open_slider, strategy_sliders
from ctxsweep.ui.live_controls import LiveChoice, live_controls
from ctxsweep.ui.navigation import selection, settle
from ctxsweep.ui.progress import sweep_for
from ctxsweep.ui.strategy_controls import (
    counter_control,
    parameter_controls,
)
from ctxsweep.ui.sweep_view import Areas, Shown
from ctxsweep.ui.tables import download_spec
from ctxsweep.ui.text import plain
from ctxsweep.ui.widgets import price_control, typed_budgets, typed_lengths

_MIX = ("middle", "early")
_SELDOM_SET = (("first_seed", "First seed", 0), ("context_limit", "The model's context limit", 1))
_ITS_OWN = dict.fromkeys(("lengths", "memory"))
"""Another scenario starts from its own defaults for these."""
_LENGTHS = (0, 5, 10, 25, 50, 100, 200, 500)


def explore_scenario(areas: Areas) -> Shown | None:
    with areas.status:
        spec, focus, price, live = _controls(areas.sliders, areas.settings)
        plan = make_plan(spec)
        # A link can put any of the curves in bold, until a slider moves.
        asked, names = selection(), [series_name(c.spec, c.memory) for c in plan.configurations]
        focus = asked.series if asked.series in names else focus
        length = asked.length if asked.length in plan.kind.lengths else None
        sweep = data.sweep_of(plan)
        # All at once, since each change draws the top bar again.
        settle(
            via="sweep",
            series=focus,
            length=length,
            trace=None,
            curve=None,
            sweep=sweep and sweep.id,
        )
        sweep = sweep or sweep_for(plan, None, live)
    with areas.settings:
        download_spec(plan.spec, price)
    return Shown(sweep, focus, price) if sweep else None


def _controls(
    for_strategy: DeltaGenerator, for_scenario: DeltaGenerator
) -> tuple[SimulationSpec, str, str | None, LiveChoice | None]:
    values: dict[str, Any] = {}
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
                default = SimulationSpec.model_fields[key].default
                values[key] = controls.number(label, key, default, least, 10**9)
            live = live_controls(replay=False)
        with usual:
            values |= _scenario_controls(scenario, options)
            price = price_control()
    opening, each = scenario.rough_tokens
    longest = opening + each * max(values["lengths"] or scenario.default_lengths)
    with for_strategy, st.container(border=True):
        stops = stops_between(STOPS[0], round(1.2 * longest))
        sliders = strategy_sliders(stops, DEFAULT_MAX_TOKENS, scenario.default_strategies)
    values |= {"strategies": sliders.strategies, "window": sliders.window}
    values |= {"max_tokens": (sliders.max_tokens, *budgets), "live": live.spec if live else None}
    spec = SimulationSpec.checked(values, "These settings cannot be run")
    memory = next(reversed(spec.memory or scenario.default_memory), None)
    return spec, series_name(sliders.focus, memory), price, live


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
    values["seeds"] = open_slider(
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
