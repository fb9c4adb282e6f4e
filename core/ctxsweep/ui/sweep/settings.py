"""From a configuration or a stored sweep back to the settings of the sliders that would show it."""

import re
from dataclasses import replace

from ctxsweep.agent.scenarios.registry import available_scenarios
from ctxsweep.report.charts.curves import without_budget
from ctxsweep.report.names import budget_of, memory_of, spec_of
from ctxsweep.runs.spec import SimulationSpec
from ctxsweep.runtime.history.counters import AUTO
from ctxsweep.runtime.parameters import parse_assignments
from ctxsweep.runtime.strategies.base import AXES
from ctxsweep.runtime.strategies.registry import parse_strategy
from ctxsweep.runtime.strategies.spec import Spec
from ctxsweep.sweeps.store.sweeps import Sweep
from ctxsweep.ui.controls import fault_in
from ctxsweep.ui.selection import HOW_IT_IS_READ, Changes, Selection
from ctxsweep.ui.strategy_controls import strategy_names


def with_sliders_on_series(selection: Selection) -> Selection:
    """The selection with its sliders moved to the configuration that another page chose."""
    series = selection.series
    if not series or not _is_offered(spec_of(series)):
        return selection
    spec, settings = Spec(spec_of(series)), selection.settings
    changes: dict[str, object] = {"bold_memory": memory_of(series)}
    if budget := budget_of(series):
        changes["max_tokens"] = budget
        if str(budget) in (further := settings.get("budgets", ())) and "max_tokens" in settings:
            # The two change places, so that the same curves are drawn.
            changes["budgets"] = [
                *(n for n in further if n != str(budget)),
                *settings["max_tokens"],
            ]
    (part, *chained), name = spec.parts, spec.names[0]
    if chained or name not in strategy_names():
        has_one_budget = len(set(re.findall(r"max_tokens=\d+", spec.text))) == 1
        changes["strategy"] = without_budget(spec.text) if has_one_budget else spec.text
    else:
        own = parse_assignments(part.settings, name)
        changes |= dict.fromkeys(key for key in settings if key.startswith(f"{name}."))
        changes |= {f"{name}.{key}": value for key, value in own.items() if key not in AXES}
        changes |= {"strategy": name} | ({"window": own["size"]} if "size" in own else {})
    return selection.changed(changes)


def with_settings_of(sweep: Sweep, selection: Selection) -> Selection:
    """The selection with the sliders that would run a stored sweep again."""
    spec = sweep.spec
    bold = budget_of(selection.series or "")
    budget = bold if bold in spec.max_tokens else spec.max_tokens[0]
    settings: dict[str, object] = {
        "max_tokens": budget,
        "budgets": [other for other in spec.max_tokens if other != budget] or None,
        "window": spec.window[0],
        "pin": _at_each_window(sweep),
        "counter": None if spec.counter == AUTO else spec.counter,
    }
    if isinstance(spec, SimulationSpec):
        settings |= _of_scenario(sweep.scenario_name, spec)
    else:
        settings |= {"data": "logs", "traces": sweep.id}
    kept = {name: texts for name, texts in selection.settings.items() if name in HOW_IT_IS_READ}
    price = selection.price or spec.own_price
    return replace(selection, sweep=None, price=price, settings=kept).changed(settings)


def beyond_sliders(sweep: Sweep) -> list[str]:
    """What in the sweep no page can run again, in words."""
    scenario = available_scenarios().get(sweep.scenario_name)
    files = [p.name for p in scenario.describe() if p.trusted_only] if scenario else []
    return [
        *(["its real model"] if sweep.spec.live else []),
        *(f"its {name}" for name in files if sweep.kind.options.get(name)),
        *(text for text in sweep.spec.strategies if not _is_offered(text)),
    ]


def _of_scenario(name: str, spec: SimulationSpec) -> Changes:
    options = parse_assignments(spec.scenario.partition(":")[2], name) | spec.options
    shared = ("lengths", "seeds", "first_seed", "reader", "context_limit")
    return {
        "data": "scenario",
        "scenario": name,
        "memory": spec.memory or None,
        **{f"{name}.{key}": value for key, value in options.items()},
        **{key: getattr(spec, key) for key in shared},
    }


def _at_each_window(sweep: Sweep) -> list[str]:
    """A sweep's strategies, for controls that have only one size of window."""
    offered = [t for t in sweep.spec.strategies if _is_offered(t) and not Spec(t).is_baseline]
    windows = [Spec(text) for text in offered if "window" in Spec(text).names]
    sized = (own.varied(size=size) for own in windows for size in sweep.spec.window[1:])
    return list(dict.fromkeys([*offered, *map(str, sized)]))


def _is_offered(text: str) -> bool:
    return fault_in(text, parse_strategy) is None
