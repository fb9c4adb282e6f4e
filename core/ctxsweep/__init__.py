"""Context Sweep: measure how an agent should manage its history.

The names in `__all__` are the public API. Each is imported on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ctxsweep.errors import InputError
    from ctxsweep.evaluating import evaluate
    from ctxsweep.history.history import History
    from ctxsweep.shipping.agent_middleware import middleware
    from ctxsweep.shipping.manager import HistoryManager, ManagedState
    from ctxsweep.strategies.base import Context, Strategy
    from ctxsweep.traces.saving import save_logs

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
    "Context": "strategies.base",
    "History": "history.history",
    "HistoryManager": "shipping.manager",
    "InputError": "errors",
    "ManagedState": "shipping.manager",
    "Strategy": "strategies.base",
    "evaluate": "evaluating",
    "middleware": "shipping.agent_middleware",
    "save_logs": "traces.saving",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
