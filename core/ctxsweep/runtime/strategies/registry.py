"""From a spec to a strategy: built in, named by the environment, or users' code."""

import logging
import os
import re
from functools import cache

from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.parameters import parse_assignments
from ctxsweep.runtime.strategies.base import Strategy
from ctxsweep.runtime.strategies.builtin import builtin_strategies as builtin_strategies
from ctxsweep.runtime.strategies.chain import Chain
from ctxsweep.runtime.strategies.references import is_reference
from ctxsweep.runtime.strategies.spec import Spec

ENVIRONMENT_VARIABLE = "CTXSWEEP_STRATEGIES"
ENTRY_POINT_GROUP = "ctxsweep.strategies"
MAX_CHAIN = 5


def available_strategies() -> dict[str, type[Strategy]]:
    """What a page may offer: every name here parses without `trusted`."""
    available = dict(builtin_strategies())
    for name, reference in _named_references().items():
        try:
            available[name] = _users_class(reference, name)
        except InputError as error:
            _warn_once(f"The strategy {name} is left out: {error}")
    return available


def parse_strategy(
    spec: Spec | str,
    *,
    max_tokens: int | None = None,
    size: int | None = None,
    trusted: bool = False,
) -> Strategy:
    """Read a spec. `max_tokens` and `size` fill those parameters where the spec leaves them out.

    Only a `trusted` spec, one from the command line or the user's own program, may name code.
    """
    written, parts = Spec(str(spec)).parts, []
    if len(written) > MAX_CHAIN:
        raise InputError(f"a chain has at most {MAX_CHAIN} strategies, not {len(written)}")
    for part in written:
        kind = _class_of(part.name, trusted)
        axes = {
            axis: value
            for axis, value in (("max_tokens", max_tokens), ("size", size))
            if value is not None and axis in kind.model_fields
        }
        what = f"strategy {kind.name}"
        made = kind.checked(axes | parse_assignments(part.settings, what), what, trusted=trusted)
        parts.append(made.resolved())
    return parts[0] if len(parts) == 1 else Chain(parts=tuple(parts))


def _class_of(name: str, trusted: bool) -> type[Strategy]:
    if name in builtin_strategies():
        return builtin_strategies()[name]
    if name in (named := _named_references()):
        return _users_class(named[name], name)
    if not is_reference(name):
        known = ", ".join([*builtin_strategies(), *named])
        hint = (
            f"; name what to use from it, as in {name}:my_function" if name.endswith(".py") else ""
        )
        raise InputError(f"unknown strategy {name!r}{hint or f' (known: {known})'}")
    if not trusted:
        raise InputError(
            f"unknown strategy {name.partition(':')[0]!r}: code can only be named on the command "
            f"line or in {ENVIRONMENT_VARIABLE}"
        )
    return _users_class(name)


def environment_references() -> dict[str, str]:
    """Names for users' code, from `[name=]file.py:name,...` in the environment."""
    named = {}
    for entry in filter(None, map(str.strip, os.environ.get(ENVIRONMENT_VARIABLE, "").split(","))):
        aliased = re.fullmatch(r"([\w-]+)=(.+)", entry)
        name, reference = aliased.groups() if aliased else (entry.rpartition(":")[2], entry)
        named[name] = reference
    return named


@cache
def entry_point_references() -> dict[str, str]:
    from importlib.metadata import entry_points

    return {e.name: f"{e.module}:{e.attr}" for e in entry_points(group=ENTRY_POINT_GROUP)}


def _named_references() -> dict[str, str]:
    named = entry_point_references() | environment_references()
    for name in named.keys() & builtin_strategies().keys():
        _warn_once(f"{named.pop(name)} is left out: {name} is the name of a built-in strategy")
    return named


def _users_class(reference: str, alias: str | None = None) -> type[Strategy]:
    from ctxsweep.runtime.strategies.loading import load
    from ctxsweep.runtime.strategies.users.adapters import strategy_class
    from ctxsweep.runtime.strategies.users.guard import time_limit

    if not is_reference(reference):
        raise InputError(f"expected file.py:name or module:name, not {reference!r}")
    time_limit(live=False)  # A bad setting is bad input, and should not fail run after run.
    return strategy_class(load(reference), alias)


@cache
def _warn_once(message: str) -> None:
    logging.getLogger("ctxsweep").warning(message)
