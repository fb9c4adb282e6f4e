"""The built-in strategies: every one that a file of this folder defines."""

import sys
from functools import cache

from ctxsweep.runtime.discovery import named_subclasses
from ctxsweep.runtime.strategies.base import Strategy


@cache
def builtin_strategies() -> dict[str, type[Strategy]]:
    return named_subclasses(sys.modules[__name__], Strategy)
