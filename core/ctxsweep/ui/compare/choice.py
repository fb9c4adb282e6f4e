"""The choice of configurations to compare, and their runs on the cases that they share."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import streamlit as st

from ctxsweep.analysis.summary import Run, of_series
from ctxsweep.report.charts.curves import MOST_IN_A_LEGEND
from ctxsweep.report.names import budget_of, data_title, series_title
from ctxsweep.sweeps.catalogue import StoredConfiguration, catalogue
from ctxsweep.sweeps.store.sweeps import Sweep
from ctxsweep.ui import data
from ctxsweep.ui.controls import choices
from ctxsweep.ui.navigation import change, selection
from ctxsweep.ui.widgets import named


def configurations_control(sweep: Sweep | None) -> dict[str, StoredConfiguration]:
    """The chosen configurations, by the names to show them under. At first, from `sweep`."""
    others = [other for other in data.visible_sweeps() if not (sweep and other.id == sweep.id)]
    stored = catalogue([sweep, *others] if sweep else others)
    own = {each.series: label for label, each in stored.items() if sweep and each.is_in(sweep)}
    setups = _setup_titles(stored.values())

    def title(label: str) -> str:
        each = stored[label]
        setup = "" if label in own.values() else f" · {setups[each.protocol]}"
        return series_title(each.series) + setup

    labels = choices(
        "Configurations to compare",
        "curve",
        list(stored),
        [own[series] for series in _first_choice(list(own))],
        format_func=title,
        help="Everything that you have tried on the Sweep page is listed. Those that were run on "
        "other data or with other settings say so after their name.",
    )
    bold = selection().series
    if bold in own and own[bold] not in labels:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(
                f"The Sweep page's bold curve, {named(bold)}, is not among these.", width="content"
            )
            added = {"curve": [*labels, own[bold]]}
            st.button(
                "Add it", type="tertiary", icon=":material/add:", on_click=change, args=[added]
            )
    chosen = [stored[label] for label in labels]
    if len({each.protocol for each in chosen}) == 1:
        return {each.series: each for each in chosen}
    return {f"{series_title(each.series)} · {setups[each.protocol]}": each for each in chosen}


def _first_choice(names: list[str]) -> list[str]:
    """All of a sweep's configurations, or of many, those at the bold one's budget."""
    if len(names) <= MOST_IN_A_LEGEND:
        return names
    budgets = [budget for name in names if (budget := budget_of(name))]
    bold = budget_of(selection().series or "")
    budget = bold if bold in budgets else next(iter(budgets), None)
    return [name for name in names if budget_of(name) in (None, budget)]


def _setup_titles(stored: Iterable[StoredConfiguration]) -> dict[str, str]:
    """For each protocol, what it ran on. Those that would read the same are numbered."""
    sweeps = {each.protocol: each.sweeps[0] for each in stored}
    alike: dict[str, list[str]] = {}
    for protocol, sweep in sorted(sweeps.items()):
        model = f" on {sweep.spec.live.model}" if sweep.spec.live else ""
        alike.setdefault(data_title(sweep) + model, []).append(protocol)
    return {
        protocol: f"{title}, setup {number}" if len(protocols) > 1 else title
        for title, protocols in alike.items()
        for number, protocol in enumerate(protocols, 1)
    }


def runs_by_name(
    chosen: Mapping[str, StoredConfiguration], sweep: Sweep | None, price: str | None
) -> dict[str, list[Run]]:
    """Each configuration's runs, with its name as their series. Those with none are left out."""
    found: dict[str, list[Run]] = {}
    for protocol in dict.fromkeys(stored.protocol for stored in chosen.values()):
        group = {name: stored for name, stored in chosen.items() if stored.protocol == protocol}
        found |= _like_with_like(group, sweep, price)
    return {name: found[name] for name in chosen if name in found}


def _like_with_like(
    group: Mapping[str, StoredConfiguration], selected: Sweep | None, price: str | None
) -> dict[str, list[Run]]:
    """One sweep gives the lengths, the seeds and the price, so that its figures stay its own."""
    series = [stored.series for stored in group.values()]
    sweeps = {sweep.id: sweep for stored in group.values() for sweep in stored.sweeps}

    def rank(sweep: Sweep) -> tuple[Any, ...]:
        held = len(set(sweep.series) & set(series))
        return (not selected or sweep.id != selected.id, sweep.is_trial, -held, sweep.created_at)

    ranked = sorted(sweeps.values(), key=rank)
    first = selected if selected and selected.protocol == ranked[0].protocol else ranked[0]
    loaded, planned = data.runs_of(ranked, series, price), set(first.kind.cells())
    runs = {}
    for name, stored in group.items():
        if own := of_series(loaded, stored.series):
            # A user's strategy may have been edited between sweeps: only its latest runs count.
            latest = max(own, key=lambda run: run.id).identity
            own = [replace(run, series=name) for run in own if run.identity == latest]
            runs[name] = [run for run in own if run.cell in planned] or own
    cells = [{run.cell for run in own} for own in runs.values()]
    if not cells or not (shared := set.intersection(*cells)):
        return runs
    if shared != set.union(*cells):
        st.info(
            f"These were not all run on the same cases, so each figure covers only the "
            f"{len(shared):,} of {len(set.union(*cells)):,} cases that they share.",
            icon=":material/info:",
        )
    return {name: [run for run in own if run.cell in shared] for name, own in runs.items()}
