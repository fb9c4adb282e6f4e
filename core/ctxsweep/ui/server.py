"""The arguments of `st.App`, and what the server does once, as it starts and stops."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from starlette.middleware import Middleware

from ctxsweep.runs.garbage import collect_rarely
from ctxsweep.ui.hosting.gate import Gate

ENTRY_SCRIPT = Path(__file__).with_name("entry.py")


def app_options() -> dict[str, Any]:
    return {"lifespan": lifespan, "middleware": [Middleware(Gate)], "on_script_error": _show_fault}


def _show_fault(error: Exception) -> bool:
    from ctxsweep.ui.guard import show_fault

    return show_fault(error)


@asynccontextmanager
async def lifespan(app: object) -> AsyncIterator[None]:
    collect_rarely()
    from ctxsweep.sweeps import launch
    from ctxsweep.sweeps.workers import stop_workers, warm_up

    # First, so that the workers' imports overlap with the guard's.
    warm_up()
    from ctxsweep.ui.guard import on_start

    on_start()
    yield
    launch.interrupt_all()
    stop_workers()
