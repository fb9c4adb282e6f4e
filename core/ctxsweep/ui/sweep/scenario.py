"""The Sweep page on a simulated scenario."""

from functools import partial
from typing import Any

import streamlit as st

from ctxsweep.agent.models.readers import DEFAULT_READER, available_readers
from ctxsweep.agent.scenarios.base import Scenario
from ctxsweep.agent.scenarios.registry import available_scenarios
from ctxsweep.runs.records import series_name
from ctxsweep.runs.spec import DEFAULT_MAX_TOKENS, DEFAULT_SEEDS, SimulationSpec
from ctxsweep.runtime.budgets import STOPS, stops_between
from ctxsweep.runtime.errors import InputError
from ctxsweep.sweeps.plan import make_plan
from ctxsweep.ui import controls
from ctxsweep.ui.guard import current_access
from ctxsweep.ui.hosting import limits
from ctxsweep.ui.live_controls import live_controls
from ctxsweep.ui.navigation import settle
from ctxsweep.ui.strategy_controls import counter_control, parameter_controls
from ctxsweep.ui.sweep.layout import Areas, ShownSweep
from ctxsweep.ui.sweep.sliders import Sliders, further_budgets, open_slider, strategy_sliders
from ctxsweep.ui.sweep.starting import sweep_for
from ctxsweep.ui.tables import download_spec
from ctxsweep.ui.text import plain
from ctxsweep.ui.widgets import price_control

_OF_A_SCENARIO = dict.fromkeys(("lengths", "memory", "bold_memory", "facts"))
"""Another scenario starts from its own defaults for these."""
_LENGTHS = (0, 5, 10, 25, 50, 100, 200, 500)


def explore_scenario(areas: Areas) -> ShownSweep | None:
    with areas.settings:
        first, sliders_settings, last = st.container(), st.container(), st.container()
    with first:
        names = sorted(available_scenarios(), key=lambda name: name != "report")
        name = controls.choice(
            "Scenario",
            "scenario",
            names,
            also=lambda _: _OF_A_SCENARIO,
            help="The task that the simulated agent is given.",
        )
        scenario, price = available_scenarios()[name], price_control()
    areas.about.markdown(describe(scenario))
    with last, st.expander("More"):
        values, budgets = _scenario_controls(scenario), further_budgets()
        live, download = live_controls(replay=False), st.container()
    memories = values.get("memory") or scenario.default_memory
    with first:
        memory = _memory_in_bold(memories)

    opening, each = scenario.rough_tokens
    longest = opening + each * max(values["lengths"] or scenario.default_lengths)
    stops = stops_between(STOPS[0], max(round(1.2 * longest), DEFAULT_MAX_TOKENS))
    usual = [strategy for strategy in scenario.default_strategies if ":" not in strategy]
    sliders = strategy_sliders(
        areas.sliders, sliders_settings, stops, DEFAULT_MAX_TOKENS, usual, usual[0]
    )
    values |= {"strategies": _without_repeats(sliders), "window": sliders.window}
    values |= {"max_tokens": sorted({sliders.max_tokens, *budgets}), "live": live and live.spec}
    plan = make_plan(SimulationSpec.checked(values, "These settings cannot be run"))
    with download:
        download_spec(plan.spec, price)
    focus = series_name(sliders.focus, memory)
    with areas.status:
        sweep = sweep_for(plan, live=live)
    settle(sweep=sweep and sweep.id, series=focus)
    return ShownSweep(sweep, focus, price) if sweep else None


def describe(scenario: type[Scenario]) -> str:
    """Markdown that says what the agent does, what quality is, and what the baseline is."""
    return (
        f"{plain(scenario.summary)} **Quality** is the share of facts that it gets right. "
        "The **baseline** keeps the whole history."
    )


def _without_repeats(sliders: Sliders) -> list[str]:
    """The strategies, without pins that are drawn anyway: pinning a curve must run nothing."""
    pins = set(sliders.pins)
    drawn = {sliders.filled(text) for text in sliders.strategies if text not in pins}
    return [text for text in sliders.strategies if text not in pins & drawn]


def _memory_in_bold(memories: tuple[str, ...]) -> str | None:
    if len(memories) < 2:
        return next(iter(memories), None)
    return controls.choice(
        "Memory of the bold curve",
        "bold_memory",
        memories,
        memories[-1],
        quiet=True,
        help="Each strategy is run with each kind of memory that is chosen under More.",
    )


def _scenario_controls(scenario: type[Scenario]) -> dict[str, Any]:
    """The fields of the spec that say what is simulated."""
    read_lengths = partial(_lengths_in, scenario)
    typed = controls.choices(
        f"Lengths of run ({scenario.length_unit})",
        "lengths",
        sorted({*_LENGTHS, *scenario.default_lengths}),
        scenario.default_lengths,
        check=read_lengths,
        help="Each length is one point on a curve.",
    )
    values: dict[str, Any] = {"scenario": scenario.name}
    values["lengths"] = sorted({length for text in typed for length in read_lengths(text)})
    values["seeds"] = open_slider(
        "Runs per point",
        *("seeds", DEFAULT_SEEDS, 40),
        help="Each run has different made-up facts, and more runs give narrower bands. It takes "
        "about 20 to tell apart qualities that differ by 0.05. `--seeds`",
    )
    if scenario.memories:
        values["memory"] = controls.choices(
            "Kinds of memory",
            "memory",
            scenario.memories,
            scenario.default_memory,
            help="`thread` keeps each conversation in a checkpointer. `store` also keeps facts "
            "from one conversation to the next. `dual` and `dual-rounds` have both, and cut the "
            "saved conversation to its last 10 messages or rounds once it passes 15.",
        )
    values["reader"] = controls.choice(
        "Simulated model",
        "reader",
        list(available_readers()),
        DEFAULT_READER,
        help="Real models miss more facts as the prompt grows. The simulated model misses them "
        "at the rate that this model did in a published benchmark. `perfect` misses none, and so "
        "shows only what a strategy threw away. `--reader`",
    )
    values["options"] = parameter_controls(scenario.describe(), scenario.name)
    values["counter"] = counter_control()
    for key, label, least, meaning in (
        ("first_seed", "First random seed", 0, "Change it to get other made-up facts."),
        ("context_limit", "Context window (tokens)", 1, "A run fails if a prompt is larger."),
    ):
        default = SimulationSpec.model_fields[key].default
        values[key] = controls.number(label, key, default, least, 10**9, help=meaning)
    return values


def _lengths_in(scenario: type[Scenario], text: str) -> list[int]:
    parts = [part.strip() for part in text.split(",")]
    if not all(part.isdecimal() and len(part) < 10 for part in parts):
        raise InputError(f"{text!r} is not a length. Type a whole number, such as 25.")
    lengths, most = list(map(int, parts)), scenario.max_length
    if not current_access().is_owner and max(lengths) > limits.MAX_LENGTH:
        raise InputError(
            f"The length {max(lengths):,} is past a visitor's limit of {limits.MAX_LENGTH}."
        )
    if max(lengths) > most:
        raise InputError(f"The length {max(lengths):,} is past this scenario's limit of {most}.")
    return lengths
