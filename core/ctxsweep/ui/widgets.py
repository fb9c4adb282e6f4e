"""Small pieces that several pages share."""

from collections.abc import Iterable, Mapping, Sequence, Sized
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from ctxsweep.analysis.summary import Row, Run, faults_by_series, notes_of, prices_of
from ctxsweep.pricing.prices import DEFAULT_PRICE, parse_price
from ctxsweep.runs.kinds import Kind
from ctxsweep.runtime.budgets import parse_budgets
from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.strategies.spec import BASELINE
from ctxsweep.sweeps.catalogue import Stored
from ctxsweep.sweeps.store.sweeps import Sweep
from ctxsweep.ui import data
from ctxsweep.ui.controls import choice, following
from ctxsweep.ui.navigation import link_to, selection, settle
from ctxsweep.ui.sliders import with_replay_controls, with_settings_of
from ctxsweep.ui.text import plain

CHART_CONFIG = {
    "displaylogo": False,
    "modeBarButtonsToRemove": ["lasso2d", "select2d", "zoomIn2d", "zoomOut2d", "autoScale2d"],
}

_MOST_LISTED = 40

_PRICES = (
    DEFAULT_PRICE,
    "gpt-6-luna",
    "gpt-5.4-mini",
    "claude-opus-5-5",
    "claude-sonnet-5-5",
    "claude-haiku-5-5",
    "gemini-3.8-flash",
)


def chart(figure: go.Figure, key: str) -> None:
    st.plotly_chart(figure, key=key, config=CHART_CONFIG)


def evidence_note(kind: Kind, prices: Sequence[str] = ()) -> None:
    priced = f" Prices: {plain(', '.join(prices))}." if prices else ""
    st.caption(f":blue-badge[{kind.evidence}] {kind.caveat}{priced}")


def priced(runs: Iterable[Run]) -> str:
    """Markdown, for the caption of any dollar figure."""
    return f"Prices: {plain(', '.join(prices_of(runs)) or 'none known')}."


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
    chosen = selection().price
    st.selectbox(
        "Prices",
        list(dict.fromkeys(filter(None, [*_PRICES, chosen]))),
        index=None,
        placeholder=f"The run's own model, else {DEFAULT_PRICE}",
        accept_new_options=True,
        **following("price", chosen),
        help="Type any model that genai-prices knows, or your own dollars per million tokens: "
        "`my-model:input=2,output=8,cache_read=0.5`.",
    )
    if chosen:
        parse_price(chosen)
    return chosen


def typed_budgets(values: Sequence[object]) -> tuple[int, ...]:
    """From a multiselect that lets users type their own; likewise `typed_lengths`."""
    return tuple(sorted({n for value in values for n in parse_budgets(str(value))}))


def typed_lengths(values: Sequence[object]) -> tuple[int, ...]:
    try:
        return tuple(sorted({int(part) for value in values for part in str(value).split(",")}))
    except ValueError:
        raise InputError(f"Lengths must be whole numbers, not {list(values)}") from None


def sweep_title(sweep: Sweep) -> str:
    """Plain text."""
    stops = sweep.spec.max_tokens
    budgets = ", ".join(map(str, stops)) if len(stops) <= 4 else f"{min(stops)} to {max(stops)}"
    described = sweep.name or f"{sweep.kind.subject} at {budgets}"
    return f"{described} · {sweep.evidence} · {sweep.created_at:%b %d %H:%M} · {sweep.id[:6]}"


def protocol_key(chosen: Iterable[Stored]) -> str:
    """What each tag among the labels stands for, as Markdown."""
    described = {}
    for stored in chosen:
        sweep = stored.sweeps[0]
        live, reader = sweep.spec.live, sweep.conditions.get("reader", {})
        settings = [f"{key}={value}" for key, value in sweep.kind.options.items()]
        who = live.model if live else reader.get("name")
        words = ", ".join(filter(None, [sweep.kind.subject, *settings, who]))
        described[stored.protocol] = f"**{plain(stored.protocol[:4])}**: {plain(words)}"
    return "; ".join(described.values())


def stop_without(sweeps: Sized, state: str = "stored") -> None:
    if not sweeps:
        st.info(f"Nothing is {state} yet. Open the Sweep page, and it runs a first sweep.")
        link_to("sweep", "Go to Sweep", sweep=None)
        st.stop()


def selected_sweep() -> Sweep:
    """The selection's, else the newest. With none, the page ends."""
    linked = selection().sweep
    if linked is None:
        sweeps = data.visible_sweeps()
        stop_without(sweeps)
        linked = min(sweeps, key=lambda sweep: sweep.is_trial).id
    try:
        sweep = data.get_sweep(linked)
    except InputError:
        settle(sweep=None, via=None, series=None, curve=None)  # So that the top bar is a way out.
        raise
    settle(sweep=sweep.id)
    if sweep.kind.traces and not selection().via:
        settle(**vars(with_settings_of(sweep, selection())))
    elif sweep.kind.traces and selection().explores_logs:
        settle(**vars(with_replay_controls(sweep, selection())))
    return sweep


def sweep_picker() -> Sweep:
    sweep = selected_sweep()
    sweeps = {s.id: s for s in data.visible_sweeps() if not s.is_trial} | {sweep.id: sweep}

    def what_carries_over(sweep_id: str) -> dict[str, object]:
        old, new = selection(), sweeps[sweep_id]
        return {
            "series": old.series if old.series in new.series else None,
            "length": old.length if old.length in new.kind.lengths else None,
        }

    titles = {sweep_id: sweep_title(own) for sweep_id, own in sweeps.items()}
    choice("Sweep", "sweep", list(titles), also=what_carries_over, format_func=titles.get)
    return sweep


def series_control(
    sweep: Sweep, label: str = "Configuration", first: str | None = None, *, quiet: bool = False
) -> str:
    names = sorted(sweep.series, key=lambda name: name.startswith(str(BASELINE)))
    series = choice(label, "series", names, first, quiet=quiet)
    settle(series=series)
    return series


def cell_control(sweep: Sweep, runs: Sequence[Run], *, quiet: bool = False) -> list[Run]:
    """The runs on one log or task, or at one length: at first, the longest."""
    if not sweep.trace_names:
        length = length_control("Length", sweep.kind.lengths, help=sweep.length_unit)
        return [run for run in runs if run.length == length]
    sizes = {run.trace_name: run.history_tokens for run in runs}
    names = list(dict.fromkeys(sweep.trace_names.values()))
    names = few_enough(names, sizes)
    longest = max(names, key=lambda name: sizes.get(name) or 0)
    name = choice(sweep.kind.case_noun.capitalize(), "trace", names, longest, quiet=quiet)
    if runs:
        settle(trace=name)
    own = [run for run in runs if run.trace_name == name]
    return [run for run in own if run.trace == own[0].trace]


def few_enough(names: list[str], sizes: Mapping[str | None, int]) -> list[str]:
    """Of many traces: the longest of those that match a search, and the one in the link."""
    if len(names) <= _MOST_LISTED:
        return names
    hint = f"Part of a name. The list has the {_MOST_LISTED} longest that match."
    wanted = st.text_input(f"Find one of {len(names):,}", key="trace_search", help=hint).casefold()
    found = [name for name in names if wanted.strip() in name.casefold()]
    if not found:
        st.caption("No name has that in it.")
    found = sorted(found or names, key=lambda name: -(sizes.get(name) or 0))[:_MOST_LISTED]
    return list(dict.fromkeys(found + [name for name in names if name == selection().trace]))


def length_control(label: str, lengths: Sequence[int], **more: Any) -> int:
    length = choice(label, "length", sorted(set(lengths), reverse=True), **more)
    settle(length=length)
    return length
