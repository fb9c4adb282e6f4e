"""The fields of a live sweep. Each help text names its flag, which messages refer to."""

from typing import Any

import streamlit as st

from ctxsweep.agent.models.readers import save_reader
from ctxsweep.report.names import picker_titles
from ctxsweep.runs.spec import LiveSpec
from ctxsweep.runtime.errors import InputError
from ctxsweep.sweeps.reading_curve import default_name, has_curve, measure_curve
from ctxsweep.ui import data
from ctxsweep.ui.text import plain

_MODES = {"reader": "answers the questions", "agent": "drives the agent"}
_LIMITS: tuple[tuple[str, str, Any, Any, str], ...] = (
    ("max_cost", "Cap in dollars", 0.0001, None, "The sweep pauses before it passes this."),
    ("max_total_tokens", "Cap in tokens", 1, None, "Needed where the model has no price."),
    ("max_output_tokens", "Most tokens in a reply", 1, None, "Reasoning tokens count towards it."),
    ("concurrency", "Calls at a time", 1, 64, "Lower it for a small server or a rate limit."),
    (
        "deadline",
        "Time limit for a call (seconds)",
        0.1,
        86_400.0,
        "For one call with all its retries.",
    ),
)


def model_fields(replay: bool) -> dict[str, Any]:
    values: dict[str, Any] = {}
    values["base_url"] = st.text_input(
        "Base URL",
        key="live_base_url",
        placeholder="http://localhost:11434/v1",
        help="For any OpenAI-compatible server. Leave it empty for the provider's own.",
    )
    if replay:
        values["turns"] = st.number_input(
            "Turns to test in each conversation",
            *(1, 10_000, LiveSpec.model_fields["turns"].default),
            key="live_turns",
            help="On each of these turns, the model is scored on whether it makes the same tool "
            "call as in the log.",
        )
    else:
        values["mode"] = st.radio(
            "The model",
            list(_MODES),
            format_func=_MODES.__getitem__,
            key="live_mode",
            help="Answering (`--live reader`) needs no tool calling. Driving (`--live agent`) "
            "also shows loops and repeated reads.",
        )
    if values.get("mode") == "reader":
        values["batch"] = st.number_input(
            "Questions in one call",
            *(1, 100, LiveSpec.model_fields["batch"].default),
            key="live_batch",
            help="Asking more at once is cheaper. Use 1 for very small models. `--batch`",
        )
    price = st.text_input(
        "What it charges",
        key="live_price",
        placeholder="its known price",
        help="Dollars per million tokens, as `mine:input=0.5,output=1.5`, or the name of a model "
        "with the same prices. `--price`",
    )
    return values | {"price": price.strip() or None}


def key_field(prefix: str) -> str | None:
    # Loading them puts the top-level secrets in the environment, where each provider looks.
    st.secrets.load_if_toml_exists()
    typed = st.text_input(
        "API key",
        type="password",
        key=f"{prefix}_key",
        autocomplete="off",
        placeholder="from the environment or the secrets",
        help="It stays in the server's memory, and is never stored.",
    )
    return typed.strip() or None


def limit_fields(prefix: str, given: LiveSpec) -> dict[str, Any]:
    limits = {}
    for name, label, least, most, text in _LIMITS:
        value, kind = getattr(given, name), type(least)
        limits[name] = st.number_input(
            label,
            least if value is None else min(least, kind(value)),
            most,
            None if value is None else kind(value),
            step=kind(1),
            format="%g" if kind is float else None,
            key=f"{prefix}_{name}",
            help=f"{text} `--{name.replace('_', '-')}`",
        )
    return limits


def reader_saver() -> None:
    sweeps = {sweep.id: sweep for sweep in data.visible_sweeps() if has_curve(sweep)}
    if not (sweeps and st.toggle("Simulate a model that you measured", key="live_saving")):
        return
    with st.container(border=True):
        st.caption(
            "The simulation then misses facts as often as your model did, and costs nothing."
        )
        titles = picker_titles(sweeps.values())
        sweep = sweeps[st.selectbox("Live sweep", list(sweeps), format_func=titles.__getitem__)]
        name = st.text_input("Name to save it under", default_name(sweep))
        replace = st.checkbox("Replace one of that name")
        if st.button("Save the simulated model"):
            try:
                path = save_reader(name, measure_curve(data.store(), sweep), replace=replace)
            except InputError as error:
                st.error(plain(error))
            else:
                name = plain(path.stem)
                st.success(f"Saved. Clear Real model, and choose {name} under Simulated model.")
