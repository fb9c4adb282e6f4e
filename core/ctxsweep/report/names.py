"""Readable names for configurations and sweeps, for legends, pickers and sentences."""

import re
from collections import Counter
from collections.abc import Iterable

from ctxsweep.runs.spec import SimulationSpec
from ctxsweep.runtime.strategies.spec import Part, Spec
from ctxsweep.runtime.wording import some_of
from ctxsweep.sweeps.store.sweeps import Sweep

_MEMORY = re.compile(r" \[memory=([\w-]+)\]$")
_MOST_LISTED = 4
_SCENARIO_SETTINGS = {
    "reader": "simulated model",
    "context_limit": "context limit",
    "counter": "token counter",
}


def spec_of(series: str) -> str:
    """A configuration's spec, without its kind of memory."""
    return _MEMORY.sub("", series)


def memory_of(series: str) -> str | None:
    found = _MEMORY.search(series)
    return found[1] if found else None


def budget_of(series: str) -> int | None:
    text = Spec(spec_of(series)).value("max_tokens") or ""
    return int(text) if text.isdecimal() else None


def series_title(series: str) -> str:
    """`trimming:max_tokens=4000` as "trimming, 4,000 tokens". Different series never share one."""
    if " · " in series:  # The Compare page has put it in words already.
        return series
    title = " + ".join(map(_part_title, Spec(spec_of(series)).parts))
    memory = memory_of(series)
    return f"{title}, memory: {memory}" if memory else title


def _part_title(part: Part) -> str:
    words, others = [part.name], []
    unit = part.value("unit") or "messages"
    is_window = part.name == "window" and part.value("size") is not None
    for setting in filter(None, part.settings.split(",")):
        name, _, value = setting.partition("=")
        if name == "max_tokens" and value.isdecimal():
            words.append(f"{int(value):,} tokens")
        elif is_window and name == "size":
            words.append(f"{value} {unit}")
        elif not (is_window and name == "unit"):
            others.append(setting)
    return ", ".join(words) + (f" ({', '.join(others)})" if others else "")


def data_title(sweep: Sweep) -> str:
    """What a sweep ran on, such as "report scenario" or "monday.json and 2 more"."""
    if sweep.kind.traces:
        # The conversations of one file are named `file#thread`.
        first, *others = dict.fromkeys(n.partition("#")[0] for n in sweep.trace_names.values())
        title, count = (
            f"{first} and {len(others):,} more" if others else first,
            len(sweep.trace_names),
        )
        return f"{title} ({count:,} conversations)" if count > 1 + len(others) else title
    if not isinstance(sweep.spec, SimulationSpec):
        return sweep.kind.subject
    changed = [f"{name}={value}" for name, value in sweep.spec.options.items()]
    changed = [setting for setting in changed if setting != "shapes=mixed"]
    for name, words in _SCENARIO_SETTINGS.items():
        if (value := getattr(sweep.spec, name)) != SimulationSpec.model_fields[name].default:
            changed.append(f"{words}: {value}")
    return f"{sweep.kind.subject} scenario" + (f" ({', '.join(changed)})" if changed else "")


def sweep_title(sweep: Sweep) -> str:
    """The name that its owner gave it, or else what it ran and on what."""
    if sweep.name:
        return sweep.name
    specs = [Spec(spec_of(series)) for series in sweep.series]
    names = list(dict.fromkeys("+".join(spec.names) for spec in specs if not spec.is_baseline))
    title = f"{data_title(sweep)}: {some_of(names, _MOST_LISTED) or 'baseline only'}"
    if budgets := sorted(set(filter(None, map(budget_of, sweep.series)))):
        title += f" at {budgets[0]:,}"
        title += f" to {budgets[-1]:,} tokens" if len(budgets) > 1 else " tokens"
    return f"{title}, on {sweep.spec.live.model}" if sweep.spec.live else title


def picker_titles(sweeps: Iterable[Sweep]) -> dict[str, str]:
    """By id, titles that tell the sweeps apart. Only those that would be alike show their id."""
    titles = {
        sweep.id: f"{sweep_title(sweep)} · {sweep.evidence}, {sweep.created_at:%b %d %H:%M} UTC"
        for sweep in sweeps
    }
    counts = Counter(titles.values())
    return {
        sweep_id: f"{title} · {sweep_id[:6]}" if counts[title] > 1 else title
        for sweep_id, title in titles.items()
    }
