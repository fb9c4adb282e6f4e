"""Small pieces that several pages share: charts, notes, and the pickers of what to show."""

from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

import plotly.graph_objects as go
import streamlit as st

from ctxsweep.analysis.summary import (
    Row,
    Run,
    faults_by_series,
    is_sound,
    notes_of,
    prices_of,
)
from ctxsweep.pricing.prices import DEFAULT_PRICE, parse_price
from ctxsweep.report.names import picker_titles, series_title
from ctxsweep.runs.kinds import Kind
from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.strategies.spec import BASELINE
from ctxsweep.sweeps.store.sweeps import Sweep
from ctxsweep.ui import data
from ctxsweep.ui.controls import choice, fault_in, following, show_mistake, warn
from ctxsweep.ui.navigation import link_to, selection, settle
from ctxsweep.ui.selection import SLIDERS, Changes
from ctxsweep.ui.text import plain

CHART_CONFIG = {
    "displaylogo": False,
    "modeBarButtonsToRemove": ["lasso2d", "select2d", "zoomIn2d", "zoomOut2d", "autoScale2d"],
}
WHAT_A_REREAD_IS = (
    "A re-read is an extra model call to fetch something again: an id, a path or a passage that "
    "the agent went on to use, but that the strategy had dropped from its prompt."
)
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


def clicked_point(figure: go.Figure, key: str) -> tuple[str, int | None] | None:
    """Draw a chart of rows, and return the series and the length of a point that was clicked."""
    event = st.plotly_chart(
        figure, key=key, on_select="rerun", selection_mode="points", config=CHART_CONFIG
    )
    points = (point for point in event["selection"]["points"] if "customdata" in point)
    return next(((point["customdata"][0], point["customdata"][1]) for point in points), None)


def named(series: str) -> str:
    """A configuration's name in words, as Markdown."""
    return plain(series_title(series))


def evidence_note(kind: Kind, prices: Sequence[str] = ()) -> None:
    """Say whether figures are simulated, replayed, live or evaluated, and what that means."""
    priced = f" Prices: {plain(', '.join(prices))}." if prices else ""
    st.caption(f":blue-badge[{kind.evidence}] {kind.caveat}{priced}")


def priced(runs: Iterable[Run]) -> str:
    """Markdown that names the prices, for the caption of any dollar figure."""
    return f"Prices: {plain(', '.join(prices_of(runs)) or 'none known')}."


def flag_warnings(rows: Sequence[Row]) -> None:
    """Say what makes these rows' figures unsafe to rely on, if anything does."""
    lines = [
        f"- **{named(series)}**: {plain(why)}" for series, why in faults_by_series(rows).items()
    ]
    if lines:
        opening = "These had problems, so a lower cost is not a real saving. Charts mark them ×."
        st.warning("\n".join([opening, *lines]), icon=":material/flag:")
    if notes := notes_of(rows):
        st.info("\n\n".join(map(plain, notes)), icon=":material/info:")


def price_control() -> str | None:
    """The prices to apply, or None for those of each run's own model."""
    linked = selection().price
    fault = fault_in(linked, parse_price) if linked else None
    chosen = None if fault else linked
    st.selectbox(
        "Model prices",
        list(dict.fromkeys(filter(None, [*_PRICES, chosen]))),
        index=None,
        placeholder="The run's own model",
        accept_new_options=True,
        **following("price", chosen, check=lambda text: text and parse_price(text)),
        help=f"Runs that name no model are priced as {DEFAULT_PRICE}. Choose a model, type the "
        "name of another, or type your own prices in dollars per million tokens: "
        "`my-model:input=2,output=8,cache_read=0.5`.",
    )
    show_mistake("price")
    if fault:
        warn(fault)
        settle(price=None)
    return chosen


def stop_with_nothing(reason: str) -> NoReturn:
    """End a page that has nothing to show, with a link to the Sweep page."""
    st.info(reason)
    link_to("sweep", ":primary[Go to the Sweep page]")
    st.stop()


def selected_sweep() -> Sweep:
    """The sweep that is selected, or else the newest. With none, the page ends."""
    linked = selection().sweep
    if linked is None and selection().via == SLIDERS:
        stop_with_nothing(
            "The settings on the Sweep page have not been run yet, so there is nothing to show."
        )
    if linked is None:
        if not (sweeps := data.listed_sweeps()):
            stop_with_nothing("Nothing has been run yet. The Sweep page runs a first sweep.")
        linked = sweeps[0].id
    try:
        sweep = data.get_sweep(linked)
    except InputError:
        settle(**vars(selection().without_sweep(linked)))  # So that the top bar is a way out.
        raise
    settle(sweep=sweep.id)
    return sweep


def sweep_picker(**look: Any) -> Sweep:
    sweep = selected_sweep()
    sweeps = {listed.id: listed for listed in data.listed_sweeps()} | {sweep.id: sweep}

    def what_carries_over(sweep_id: str) -> Changes:
        old, new = selection(), sweeps[sweep_id]
        return {
            "series": old.series if old.series in new.series else None,
            "length": old.length if old.length in new.kind.lengths else None,
        }

    titles = picker_titles(sweeps.values())
    choice("Sweep", "sweep", list(titles), also=what_carries_over, format_func=titles.get, **look)
    return sweep


def first_series(sweep: Sweep) -> str:
    """The configuration to show until another is chosen: the first that is not a baseline."""
    return min(sweep.series, key=lambda name: name.startswith(str(BASELINE)))


def series_control(sweep: Sweep) -> str:
    series = choice(
        "Configuration", "series", sweep.series, first_series(sweep), format_func=series_title
    )
    settle(series=series)
    return series


def worst_first(runs: Iterable[Run]) -> list[Run]:
    """Runs with problems, then those with the most re-reads, the lowest score or the most lost."""

    def rank(run: Run) -> tuple[float, ...]:
        lost = (run.needs or 0) - (run.needs_kept or 0)
        return is_sound([run]), -(run.rereads or 0), run.quality or 0, -lost, -run.history_tokens

    return sorted(runs, key=rank)


def cell_control(sweep: Sweep, runs: Sequence[Run], **look: Any) -> list[Run]:
    """The runs at one length, or on one conversation or task. At first, the longest or worst."""
    if not sweep.trace_names:
        length = length_control(sweep.kind.lengths, sweep.length_unit, **look)
        return [run for run in runs if run.length == length]
    ranked = [str(run.trace_name) for run in worst_first(runs)]
    names = _few_enough(list(dict.fromkeys([*ranked, *sweep.trace_names.values()])))
    label = "Task" if sweep.kind.tasks else "Conversation"
    name = choice(label, "trace", names, **look)
    if runs:
        settle(trace=name)
    own = [run for run in runs if run.trace_name == name]
    return [run for run in own if run.trace == own[0].trace]


def _few_enough(names: list[str]) -> list[str]:
    """Of many names, the first that match a search, and the one that is selected."""
    if len(names) <= _MOST_LISTED:
        return names
    hint = f"Type part of a name. The list shows the {_MOST_LISTED} worst that match."
    wanted = st.text_input(f"Search {len(names):,} names", key="trace_search", help=hint)
    found = [name for name in names if wanted.strip().casefold() in name.casefold()]
    if not found:
        st.caption("No name contains that text.")
    selected = [name for name in names if name == selection().trace]
    return list(dict.fromkeys((found or names)[:_MOST_LISTED] + selected))


def length_control(lengths: Sequence[int], unit: str, **look: Any) -> int:
    options = sorted(set(lengths), reverse=True)
    length = choice(
        "Length of the run", "length", options, format_func=f"{{}} {unit}".format, **look
    )
    settle(length=length)
    return length
