"""Which strategies to replay, and at which budgets."""

from collections.abc import Sequence

import streamlit as st

from ctxsweep.logs.trace import Trace
from ctxsweep.runs.fingerprint import digest_of
from ctxsweep.runs.log_tools import guess_tools, nameable_tools, with_tools
from ctxsweep.runs.spec import DEFAULT_WINDOW, ReplaySpec
from ctxsweep.runtime.strategies.spec import Spec
from ctxsweep.ui.controls import asked, choices, number, warn
from ctxsweep.ui.live_controls import LiveChoice, live_controls
from ctxsweep.ui.strategy_controls import counter_control, strategy_names, strategy_settings
from ctxsweep.ui.widgets import typed_budgets


def replay_controls(traces: Sequence[Trace]) -> tuple[ReplaySpec, LiveChoice | None]:
    names = strategy_names()
    chosen = choices(
        "Strategies",
        "strategies",
        names,
        [name for name in ("trimming", "selective", "ledger") if name in names],
        typed=True,
        help="Or type one with its settings, or a chain: `masking+summary`.",
    )
    budgets = choices(
        "max_tokens",
        "replay_budgets",
        [1000, 2000, 3000, 4000, 8000, 16000, 32000, 64000],
        [4000, 8000, 16000],
        typed=True,
    )
    size = DEFAULT_WINDOW
    if any("window" in Spec(text).names for text in chosen):
        unit = asked("window.unit") or "messages"
        size = number(f"Window size ({unit})", "replay_window", size, 1, 200, widget=st.slider)
    tools = _tool_controls(traces) if "selective" in chosen else ""
    with st.expander("More"):
        specs = [_with_settings(name, tools) if name in names else name for name in chosen]
        values: dict[str, object] = {"window": size, "counter": counter_control()}
        live = live_controls(replay=True)
    values |= {"max_tokens": typed_budgets(budgets) or (4000,)}
    values["strategies"] = with_tools(specs, traces, warn)
    values |= {"live": live.spec if live else None}
    return ReplaySpec.checked(values, "These settings cannot be run"), live


def _with_settings(name: str, tools: str) -> str:
    st.caption(f"Settings of `{name}`")
    spec = strategy_settings(name, skip=("max_tokens", "size", "read_tool", "write_tool"))
    if name != "selective" or not tools:
        return spec
    return f"{spec}{',' if ':' in spec else ':'}{tools}"


def _tool_controls(traces: Sequence[Trace]) -> str:
    """`selective`'s two tools, from those in the traces, as `read_tool=...,write_tool=...`."""
    tools, settings = nameable_tools(traces), []
    for parameter, title in (("read_tool", "Tools that read"), ("write_tool", "Tools that write")):
        picked = choices(
            title,
            # Other traces have other tools, and start from a fresh guess.
            f"{parameter}s.{digest_of(sorted(tools))[:4]}",
            tools,
            guess_tools(parameter, tools),
            help="`selective` deletes what was read once a write has named it.",
        )
        settings += [f"{parameter}={'|'.join(picked)}"] if picked else []
    return ",".join(settings)
