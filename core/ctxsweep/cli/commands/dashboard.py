"""The `dashboard` command, which starts Streamlit on the installed app."""

import argparse
import os
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ctxsweep.cli import flags

_UI = Path(__file__).parents[2] / "ui"


def register(commands: flags.Commands) -> None:
    parser = flags.add_command(
        commands, "dashboard", "Start the dashboard and open it in a browser.", run
    )
    flags.add_db(parser)
    parser.add_argument(
        "--port", type=flags.whole_number(1, 65535), help="the port to listen on (default: 8501)"
    )
    parser.add_argument(
        "--host", metavar="ADDRESS", help="the address to listen on (default: 127.0.0.1)"
    )
    parser.add_argument("--no-browser", action="store_true", help="do not open a browser")
    parser.add_argument(
        "--strategy",
        action="append",
        default=[],
        metavar="FILE.py:NAME",
        help="add your own strategy to the dashboard. Repeat the flag to add several",
    )


def run(arguments: argparse.Namespace) -> None:
    from ctxsweep.runtime.strategies.registry import available_strategies
    from ctxsweep.sweeps.store.database import Store
    from ctxsweep.sweeps.store.sweeps import list_sweeps

    if arguments.strategy:
        named = [os.environ.get("CTXSWEEP_STRATEGIES", ""), *arguments.strategy]
        os.environ["CTXSWEEP_STRATEGIES"] = ",".join(filter(None, named))
    # Faults in either are better told here than on a page.
    available_strategies()
    list_sweeps(store := Store(arguments.db))
    os.environ["CTXSWEEP_DB"] = str(store.path)
    settings = dict(_flattened(tomllib.loads((_UI / "streamlit.toml").read_text(encoding="utf-8"))))
    # Streamlit's own variables, which a host may set, overrule the defaults but not the flags.
    for name in ("address", "port"):
        settings[f"server.{name}"] = os.environ.get(
            f"STREAMLIT_SERVER_{name.upper()}", settings.get(f"server.{name}")
        )
    chosen = {"address": arguments.host, "port": arguments.port, "headless": arguments.no_browser}
    settings |= {f"server.{name}": value for name, value in chosen.items() if value}
    options = [
        f"--{name}={item}"
        for name, value in settings.items()
        for item in (value if isinstance(value, list) else [value])
        if item is not None
    ]
    command = [sys.executable, "-m", "streamlit", "run", str(_UI / "app.py"), *options]
    os.execv(sys.executable, command)


def _flattened(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
