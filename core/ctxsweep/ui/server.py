"""The arguments of `st.App`, and what the server does once, as it starts and stops."""

import os
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import streamlit as st
from starlette.middleware import Middleware
from starlette.routing import Route
from streamlit.config import is_manually_set
from streamlit.web.server.server_util import get_display_address, get_url

from ctxsweep.sweeps import launch
from ctxsweep.sweeps.workers import stop_workers, warm_up
from ctxsweep.ui.downloads import DOWNLOADS, respond
from ctxsweep.ui.guard import on_start, show_fault
from ctxsweep.ui.hosting.gate import Gate, check_attached
from ctxsweep.ui.hosting.sign_ins import owner_token

ENTRY_SCRIPT = Path(__file__).with_name("entry.py")


def app_options() -> dict[str, Any]:
    return {
        "lifespan": lifespan,
        "middleware": [Middleware(Gate)],
        "routes": [Route(f"/{{base:path}}{DOWNLOADS}/{{ticket}}", respond)],
        "on_script_error": show_fault,
    }


@asynccontextmanager
async def lifespan(app: object) -> AsyncIterator[None]:
    check_attached()
    warm_up()
    on_start()
    announce()
    yield
    launch.interrupt_all()
    stop_workers()


def announce() -> None:
    """Print the owner link, and open it in a browser unless the server is headless."""
    address = _address()
    link = f"{address}?token={owner_token()}"
    print(
        f"\nContext Sweep is running.\n\n  Owner link:   {link}\n  For visitors: {address}\n\n"
        "Whoever opens the owner link can use your logs, your files and your API keys.\n",
        flush=True,
    )
    listens_on = st.get_option("server.address")
    if listens_on not in ("127.0.0.1", "localhost", "::1") and address.startswith("http:"):
        print(
            f"It listens on {listens_on or 'every address'}, without encryption. If you reach it "
            "over a network, do so through an HTTPS proxy or an SSH tunnel.\n",
            flush=True,
        )
    # Streamlit takes any Linux without a display for headless, but remote editors set BROWSER.
    has_browser = "BROWSER" in os.environ and not is_manually_set("server.headless")
    if has_browser or not st.get_option("server.headless"):
        threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()


def _address() -> str:
    host = get_display_address(st.get_option("server.address") or "localhost")
    if is_manually_set("browser.serverAddress"):
        host = st.get_option("browser.serverAddress")
    return get_url(f"[{host}]" if ":" in host else host) + "/"
