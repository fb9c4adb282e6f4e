"""Small pieces that several pages share."""

from collections.abc import Iterable, Sequence, Sized
from functools import partial
from typing import Any, Literal

import plotly.graph_objects as go
import streamlit as st

from ctxsweep.budgets import parse_budgets
from ctxsweep.errors import InputError
from ctxsweep.measures.kinds import Kind
from ctxsweep.measures.prices import DEFAULT_PRICE, parse_price
from ctxsweep.measures.summary import Row, Run, faults_by_series, notes_of
from ctxsweep.store.sweeps import Sweep
from ctxsweep.strategies.spec import BASELINE
from ctxsweep.sweep.catalogue import Stored
from ctxsweep.ui import data
from ctxsweep.ui.navigation import link_to
from ctxsweep.ui.text import plain

IN_URL: Literal["query-params"] = "query-params"
CHART_CONFIG = {"displaylogo": False, "modeBarButtonsToRemove": ["lasso2d", "select2d"]}

_PRICES = (
    DEFAULT_PRICE,
    "gpt-4o-mini",
    "gpt-4.1",
    "gpt-5",
    "claude-sonnet-4-5",
    "claude-haiku-4-5",
)


def chart(figure: go.Figure, key: str) -> None:
    st.plotly_chart(figure, key=key, config=CHART_CONFIG)


def evidence_note(kind: Kind, prices: Sequence[str] = ()) -> None:
    priced = f" Prices: {plain(', '.join(prices))}." if prices else ""
    st.caption(f":blue-badge[{kind.evidence}] {kind.caveat}{priced}")


def flag_warnings(rows: Sequence[Row]) -> None:
    """Wherever figures are, so is what makes them unsafe to read."""
    lines = [
        f"- **{plain(series)}**: {plain(why)}" for series, why in faults_by_series(rows).items()
    ]
    if lines:
        opening = "Marked × in the charts. A lower cost is no saving for these:"
        st.warning("\n".join([opening, *lines]), icon=":material/flag:")
    if notes := notes_of(rows):
        st.info("\n\n".join(map(plain, notes)), icon=":material/info:")


def price_control() -> str | None:
    """None for each run's own model."""
    chosen = st.selectbox(
        "Prices",
        _PRICES,
        index=None,
        placeholder="The run's own model, else gpt-4o",
        accept_new_options=True,
        key="price",
        bind=IN_URL,
        help="Type any model that genai-prices knows, or your own dollars per million tokens: "
        "`gpt-4o:input=2,output=8,cache_read=0.5`.",
    )
    if chosen:
        parse_price(chosen)
    return chosen or None


def typed_budgets(values: Sequence[object]) -> tuple[int, ...]:
    """From a multiselect that lets users type their own; likewise `typed_lengths`."""
    return tuple(sorted({n for value in values for n in parse_budgets(str(value), warn)}))


def typed_lengths(values: Sequence[object]) -> tuple[int, ...]:
    try:
        return tuple(sorted({int(part) for value in values for part in str(value).split(",")}))
    except ValueError:
        raise InputError(f"Lengths must be whole numbers, not {list(values)}") from None


def warn(text: str) -> None:
    st.warning(plain(text), icon=":material/warning:")


def subject_of(sweep: Sweep) -> str:
    names = list(sweep.trace_names.values())
    if names:
        return names[0] if len(names) == 1 else f"{len(names)} traces"
    return sweep.scenario_name


def sweep_title(sweep: Sweep) -> str:
    """Plain text."""
    budgets = ", ".join(map(str, sweep.spec.max_tokens))
    described = sweep.name or f"{subject_of(sweep)} at {budgets}"
    return f"{described} · {sweep.evidence} · {sweep.created_at:%b %d %H:%M} · {sweep.id[:6]}"


def protocol_key(chosen: Iterable[Stored]) -> str:
    """What each tag among the labels stands for, as Markdown."""
    described = {}
    for stored in chosen:
        sweep = stored.sweeps[0]
        live, reader = sweep.spec.live, sweep.conditions.get("reader", {})
        settings = [f"{key}={value}" for key, value in sweep.spec.options.items()]
        who = live.model if live else reader.get("name")
        words = ", ".join(filter(None, [subject_of(sweep), *settings, who]))
        described[stored.protocol] = f"**{plain(stored.protocol[:4])}**: {plain(words)}"
    return "; ".join(described.values())


def remember(sweep: Sweep) -> None:
    """Make it the sweep that other pages open with."""
    st.session_state["current_sweep"] = sweep.id


def stop_without(sweeps: Sized, state: str = "stored") -> None:
    if not sweeps:
        st.info(f"Nothing is {state} yet. Open the Sweep page, and it runs a first sweep.")
        link_to("sweep", "Go to Sweep")
        st.stop()


def sweep_picker() -> Sweep:
    """The sweep in the URL, else the one last seen, else the newest. With none, the page ends."""
    sweeps = {sweep.id: sweep for sweep in data.visible_sweeps()}
    if (linked := st.query_params.get("sweep")) and linked not in sweeps:
        sweeps[linked] = data.get_sweep(linked)
    stop_without(sweeps)
    wanted = linked or st.session_state.get("current_sweep")
    st.session_state["sweep_picker"] = wanted if wanted in sweeps else next(iter(sweeps))

    def follow() -> None:
        st.query_params["sweep"] = st.session_state["sweep_picker"]

    titles = {sweep_id: sweep_title(sweep) for sweep_id, sweep in sweeps.items()}
    chosen = st.selectbox(
        "Sweep", list(titles), format_func=titles.__getitem__, key="sweep_picker", on_change=follow
    )
    st.query_params["sweep"] = chosen
    remember(sweeps[chosen])
    return sweeps[chosen]


def series_control(sweep: Sweep, label: str = "Configuration") -> str:
    names = sorted(sweep.series, key=lambda name: name.startswith(str(BASELINE)))
    return linked_choice(label, "series", names)


def cell_control(sweep: Sweep, runs: Sequence[Run]) -> list[Run]:
    """The runs on one trace or at one length: at first, the longest."""
    if sweep.kind.on_traces:
        sizes = {run.trace_name: run.history_tokens for run in runs}
        names = list(dict.fromkeys(sweep.trace_names.values()))
        longest = max(names, key=lambda name: sizes.get(name) or 0)
        name = linked_choice("Trace", "trace", names, longest)
        return [run for run in runs if run.trace_name == name][:1]
    length = length_control("Length", sweep.spec.lengths, help=sweep.length_unit)
    return [run for run in runs if run.length == length]


def length_control(label: str, lengths: Sequence[int], **more: Any) -> int:
    options = [str(length) for length in sorted(set(lengths), reverse=True)]
    return int(linked_choice(label, "length", options, **more))


def linked_choice(
    label: str, name: str, options: list[str], first: str = "", buttons: bool = False, **more: Any
) -> str:
    """A choice that follows the URL's `name`.

    It is not bound to it: a bound widget keeps its last value over a link that names its default,
    and forbids `switch_page` to set that name.
    """
    key, linked = f"choice_{name}", st.query_params.get(name)
    st.session_state[key] = linked if linked in options else first or options[0]

    def follow() -> None:
        st.query_params[name] = st.session_state[key]

    control: Any = partial(st.pills, required=True) if buttons else st.selectbox
    return str(control(label, options, key=key, on_change=follow, **more))
