"""From a stored sweep back to the settings of the controls that would run it again."""

from dataclasses import replace

from ctxsweep.agent.scenarios.registry import available_scenarios
from ctxsweep.runs.spec import SimulationSpec
from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.history.counters import AUTO
from ctxsweep.runtime.parameters import parse_assignments
from ctxsweep.runtime.strategies.base import AXES
from ctxsweep.runtime.strategies.registry import parse_strategy
from ctxsweep.runtime.strategies.spec import Spec
from ctxsweep.sweeps.store.sweeps import Sweep
from ctxsweep.ui.selection import OF_ITS_RESULTS, REPLAY_CONTROLS, Selection
from ctxsweep.ui.strategy_controls import strategy_names

_FOR_READING = ("figure", "monthly", "min_quality", "max_rereads", *OF_ITS_RESULTS)
"""Settings that say how results are read, and not what is run."""


def with_settings_of(sweep: Sweep, selection: Selection) -> Selection:
    spec = sweep.spec
    kept = {name: texts for name, texts in selection.settings.items() if name in _FOR_READING}
    if isinstance(spec, SimulationSpec):
        settings = _of_scenario(sweep, spec, selection.series)
    else:
        settings = _of_replay(sweep)
    settings["counter"] = None if spec.counter == AUTO else spec.counter
    return replace(selection, settings=kept).changed(settings)


def with_replay_controls(sweep: Sweep, selection: Selection) -> Selection:
    """So that the Replay page shows that sweep. All other settings stay."""
    settings = _of_replay(sweep)
    return selection.changed({name: settings[name] for name in REPLAY_CONTROLS})


def beyond_sliders(sweep: Sweep) -> list[str]:
    """What in the sweep no page can run again, in words."""
    scenario = available_scenarios().get(sweep.scenario_name)
    files = [p.name for p in scenario.describe() if p.trusted_only] if scenario else []
    return [
        *(["its real model"] if sweep.spec.live else []),
        *(f"its {name}" for name in files if sweep.kind.options.get(name)),
        *(text for text in sweep.spec.strategies if not _is_offered(text)),
    ]


def spec_of(series: str) -> str:
    return series.partition(" [memory=")[0]


def _of_replay(sweep: Sweep) -> dict[str, object]:
    spec = sweep.spec
    return {
        "traces": sweep.id,
        "strategies": _at_each_window(sweep),
        "replay_budgets": spec.max_tokens,
        "replay_window": spec.window[0],
    }


def _of_scenario(sweep: Sweep, spec: SimulationSpec, series: str | None) -> dict[str, object]:
    name = sweep.scenario_name
    bold = Spec(spec_of(series or ""))
    budget = int(bold.value("max_tokens") or 0)
    budget = budget if budget in spec.max_tokens else spec.max_tokens[0]
    options = parse_assignments(spec.scenario.partition(":")[2], name) | spec.options
    settings: dict[str, object] = {f"{name}.{key}": value for key, value in options.items()}
    shared = ("lengths", "seeds", "first_seed", "reader", "context_limit")
    settings |= {key: getattr(spec, key) for key in shared}
    settings |= {"scenario": name, "memory": spec.memory or None, "window": spec.window[0]}
    settings |= {"max_tokens": budget, "pin": _at_each_window(sweep)}
    settings["budgets"] = [other for other in spec.max_tokens if other != budget] or None
    if len(bold.parts) == 1 and bold.names[0] in strategy_names() and _is_offered(str(bold)):
        own = parse_assignments(bold.parts[0].settings, bold.names[0])
        settings["strategy"] = bold.names[0]
        settings |= {f"{bold.names[0]}.{key}": own[key] for key in own if key not in AXES}
    return settings


def _at_each_window(sweep: Sweep) -> list[str]:
    """Its strategies, for controls that have only one size of window."""
    offered = [t for t in sweep.spec.strategies if _is_offered(t) and not Spec(t).is_baseline]
    windows = [Spec(text) for text in offered if "window" in Spec(text).names]
    sized = (own.varied(size=size) for own in windows for size in sweep.spec.window[1:])
    return list(dict.fromkeys([*offered, *map(str, sized)]))


def _is_offered(text: str) -> bool:
    try:
        parse_strategy(text)
    except InputError:
        return False
    return True
