"""Scenarios by name, in the notation that strategies use."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from ctxsweep.agent import scenarios
from ctxsweep.agent.scenarios.base import Scenario
from ctxsweep.runtime.discovery import named_subclasses
from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.parameters import parse_assignments


@cache
def available_scenarios() -> dict[str, type[Scenario]]:
    return named_subclasses(scenarios, Scenario)


def parse_scenario(
    spec: str, options: Mapping[str, Any] | None = None, *, trusted: bool = False
) -> Scenario:
    """The scenario that a spec names. `options` holds values that a spec cannot express."""
    name, _, assignments = (part.strip() for part in spec.partition(":"))
    known = available_scenarios()
    if name not in known:
        raise InputError(f"unknown scenario {name!r} (known: {', '.join(known)})")
    what = f"scenario {name}"
    values = {**(options or {}), **parse_assignments(assignments, what)}
    return known[name].checked(values, what, trusted=trusted)
