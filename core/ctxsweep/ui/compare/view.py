"""Stored configurations side by side: whether they really differ, their curves, and their code."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import streamlit as st

from ctxsweep.analysis.advice.recommendation import ranking_cost
from ctxsweep.analysis.evaluation import against_baseline
from ctxsweep.analysis.summary import Row, Run, is_sound, prices_of, summarise
from ctxsweep.report.charts.curves import against_cost, length_curves
from ctxsweep.report.names import series_title
from ctxsweep.report.snippets import graph_snippet, snippet
from ctxsweep.runs.measures.measure import Measure
from ctxsweep.sweeps.catalogue import StoredConfiguration, protocol_differences
from ctxsweep.sweeps.store.sweeps import Sweep
from ctxsweep.ui.compare.choice import runs_by_name
from ctxsweep.ui.compare.differences import for_download, references_control, show_differences
from ctxsweep.ui.controls import choice, warn
from ctxsweep.ui.navigation import go_to, selection
from ctxsweep.ui.tables import rows_table
from ctxsweep.ui.widgets import chart, clicked_point, evidence_note, flag_warnings, length_control


def show_comparison(
    chosen: Mapping[str, StoredConfiguration], sweep: Sweep | None, price: str | None
) -> None:
    """`chosen` is by the names to show. `sweep` is the one that the user came from."""
    runs = runs_by_name(chosen, sweep, price)
    rows = [row for own in runs.values() for row in summarise(own)]
    if not rows:
        st.info("These configurations have no finished run yet.")
        return
    if lacking := [series_title(name) for name in chosen if name not in runs]:
        warn(f"These have no finished run yet, so they are left out: {'; '.join(lacking)}")
    _warn_of_other_setups(chosen, runs)
    flag_warnings([row for own in _by_protocol(chosen, runs) for row in _with_notes(own)])
    bold = next((name for name in runs if chosen[name].series == selection().series), None)
    references: dict[str, str] = {}
    for kind in dict.fromkeys(own[0].kind.name for own in runs.values()):
        alike = {name: own for name, own in runs.items() if own[0].kind.name == kind}
        references |= _show_alike(chosen, alike, [row for row in rows if row.series in alike], bold)
    every = [run for own in runs.values() for run in own]
    _show_snippet(chosen, runs, bold)
    with st.expander("All figures"):
        paired = [for_download(row, runs, references[row.series]) for row in rows]
        rows_table(rows, every, "comparison.csv", pd.DataFrame(paired, dtype=object))
    for own_kind in dict.fromkeys(row.kind for row in rows):
        evidence_note(own_kind, prices_of(run for run in every if run.kind == own_kind))


def _by_protocol(
    chosen: Mapping[str, StoredConfiguration], runs: Mapping[str, list[Run]]
) -> list[list[Run]]:
    groups: dict[str, list[Run]] = {}
    for name, own in runs.items():
        groups.setdefault(chosen[name].protocol, []).extend(own)
    return list(groups.values())


def _with_notes(runs: list[Run]) -> list[Row]:
    return against_baseline(summarise(runs, list(dict.fromkeys(r.series for r in runs))), runs)


def _warn_of_other_setups(
    chosen: Mapping[str, StoredConfiguration], runs: Mapping[str, list[Run]]
) -> None:
    if differences := protocol_differences([stored.sweeps[0] for stored in chosen.values()]):
        warn(
            f"These were not run under the same conditions: they differ in their "
            f"{', '.join(differences)}. A gap between them may not be caused by the strategy."
        )
    elif len({frozenset(run.cell for run in own) for own in runs.values()}) > 1:
        warn(
            "These were not all run on the same cases. The curves use every run, and the "
            "differences use only the cases that both sides have."
        )


def _show_alike(
    chosen: Mapping[str, StoredConfiguration],
    runs: dict[str, list[Run]],
    rows: list[Row],
    bold: str | None,
) -> dict[str, str]:
    """Compare configurations of one kind of run. Returns what each was compared with."""
    main = next(r.kind.main for r in rows if all(r.kind.main in other.figures for other in rows))
    kind, length = rows[0].kind, None
    unit = " or ".join(dict.fromkeys(chosen[name].sweeps[0].length_unit for name in runs))
    with st.container(border=True, key=f"{kind.name}_differences"):
        left, right = st.columns(2)
        with left:
            references = references_control({name: chosen[name] for name in runs}, kind.name)
        if kind.lengths:
            with right:
                length = length_control([row.length or 0 for row in rows], unit)
        at = {name: [run for run in own if run.length == length] for name, own in runs.items()}
        at_length = [row for row in rows if row.length == length]
        cost = ranking_cost(at_length)
        show_differences(at, references, main, cost)
    columns: list[Any] = list(st.columns(2 if kind.lengths else 1, border=True))
    if kind.lengths:
        with columns[0]:
            _show_curves(chosen, rows, unit, main, bold)
    with columns[-1]:
        st.markdown("**What each keeps, against what it costs.** Up and to the left is better.")
        chart(against_cost(at_length, main, cost), f"{kind.name}_against_cost")
    return references


def _show_curves(
    chosen: Mapping[str, StoredConfiguration],
    rows: list[Row],
    unit: str,
    main: Measure,
    bold: str | None,
) -> None:
    st.markdown("**Quality as the run gets longer.** Bands are 95% confidence intervals.")
    if point := clicked_point(length_curves(rows, unit, main, bold), "curves"):
        stored, length = chosen[point[0]], point[1]
        holders = [sweep for sweep in stored.sweeps if length in sweep.kind.lengths]
        sweep = min(holders, key=lambda own: (own.id != selection().sweep, own.is_trial))
        kept = selection().curve
        go_to("inspect", sweep=sweep.id, series=stored.series, length=length, curve=kept)


def _show_snippet(
    chosen: Mapping[str, StoredConfiguration], runs: Mapping[str, list[Run]], bold: str | None
) -> None:
    with st.container(border=True):
        names = sorted(runs, key=lambda name: runs[name][0].spec.is_baseline)
        label = "**Code to use a configuration in your agent**"
        name = choice(label, "snippet", names, bold, quiet=True, format_func=series_title)
        run, sweep = runs[name][0], chosen[name].sweeps[0]
        counter, is_deep = sweep.spec.counter, sweep.kind.is_deep_agent
        if not is_sound(runs[name]):
            st.caption("Its runs had problems, so it is not recommended.")
        agent, graph = st.tabs(["create_deep_agent" if is_deep else "create_agent", "StateGraph"])
        agent.code(snippet(run.spec, counter, deep_agent=is_deep, memory=run.memory))
        graph.code(graph_snippet(run.spec, counter, memory=run.memory))
