"""Widgets made from parameters, so that a new strategy or scenario needs no code here."""

from collections.abc import Collection, Iterable
from typing import Any

import streamlit as st

from ctxsweep.runtime.history.counters import COUNTER_CHOICES, ESTIMATES
from ctxsweep.runtime.parameters import Parameter
from ctxsweep.runtime.strategies.base import AXES
from ctxsweep.runtime.strategies.registry import available_strategies, builtin_strategies
from ctxsweep.runtime.strategies.spec import Part
from ctxsweep.ui import controls
from ctxsweep.ui.guard import current_access

_FIRST = (
    "baseline",
    "trimming",
    "selective",
    "window",
    "batched",
    "workset",
    "masking",
    "summary",
    "retrieval",
    "ledger",
)
_WIDEST_SLIDER = 200
_TITLES = {
    "middle": "Facts needed a section later (%)",
    "early": "Facts from the start needed at the end (%)",
    "subtopics": "Sections in the report",
    "items": "Facts that are checked",
    "document_tokens": "Tokens in an irrelevant document",
    "language": "Language",
    "shapes": "Kinds of fact",
    "pin_task": "Always keep the task (`pin_task`)",
}
"""Labels for parameters whose names do not explain them. The others go by their names in a spec."""


def strategy_names() -> list[str]:
    """The strategies on offer, the common ones first. Only the owner gets their own code."""
    known = available_strategies() if current_access().is_owner else builtin_strategies()
    return [name for name in dict.fromkeys([*_FIRST, *known]) if name in known]


def strategy_settings(name: str, skip: Collection[str] = AXES) -> str:
    """Draw a strategy's parameters, and return its spec without those in `skip`."""
    described = [p for p in available_strategies()[name].describe() if p.name not in skip]
    changed = parameter_controls(described, name)
    settings = ",".join(f"{key}={value}" for key, value in changed.items())
    return str(Part(name, settings))


def counter_control() -> str:
    counters = COUNTER_CHOICES if current_access().is_owner else ESTIMATES
    return controls.choice(
        "Token counter",
        "counter",
        counters,
        help="`auto` estimates the provider's tokens, and uses a log's recorded usage to correct "
        "the estimate. `approximate` is four characters a token. `tiktoken` downloads its "
        "vocabulary once.",
    )


def parameter_controls(parameters: Iterable[Parameter], prefix: str) -> dict[str, Any]:
    """The values that differ from their defaults. Each is in the URL as `prefix.name`."""
    values = {p: _control(p, f"{prefix}.{p.name}") for p in parameters if not p.trusted_only}
    return {p.name: value for p, value in values.items() if value not in (p.default, None)}


def _control(parameter: Parameter, key: str) -> Any:
    name, default = _TITLES.get(parameter.name, f"`{parameter.name}`"), parameter.default
    least, most = parameter.minimum, parameter.maximum
    meaning = parameter.description or None
    if parameter.choices:
        return controls.choice(name, key, parameter.choices, default, help=meaning)
    if isinstance(default, bool):
        return controls.toggle(name, key, default, help=meaning)
    if isinstance(default, int | float):
        kind: Any = type(default)
        low, high = (None if bound is None else kind(bound) for bound in (least, most))
        is_narrow = low is not None and high is not None and high - low <= _WIDEST_SLIDER
        widget = st.slider if is_narrow else st.number_input
        return controls.number(name, key, default, low, high, widget=widget, help=meaning)
    text = default if isinstance(default, str) else ""
    return controls.text(name, key, text, max_chars=200, help=meaning) or None
