"""Context Sweep: measure how an agent should manage its history.

The names in `__all__` are the public API. Each is imported on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ctxsweep.evaluating import evaluate
    from ctxsweep.logs.saving import save_logs
    from ctxsweep.runtime.errors import InputError
    from ctxsweep.runtime.history.history import History
    from ctxsweep.runtime.shipping.agent_middleware import middleware
    from ctxsweep.runtime.shipping.manager import HistoryManager, ManagedState
    from ctxsweep.runtime.strategies.base import Context, Strategy

__all__ = [
    "Context",
    "History",
    "HistoryManager",
    "InputError",
    "ManagedState",
    "Strategy",
    "evaluate",
    "middleware",
    "save_logs",
]

_HOMES = {
    "Context": "runtime.strategies.base",
    "History": "runtime.history.history",
    "HistoryManager": "runtime.shipping.manager",
    "InputError": "runtime.errors",
    "ManagedState": "runtime.shipping.manager",
    "Strategy": "runtime.strategies.base",
    "evaluate": "evaluating",
    "middleware": "runtime.shipping.agent_middleware",
    "save_logs": "logs.saving",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
