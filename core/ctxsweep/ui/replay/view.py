"""What a replay kept, lost and cost."""

from collections import Counter
from typing import Any

import pandas as pd
import streamlit as st

from ctxsweep.analysis.advice.today import with_today
from ctxsweep.analysis.by_history import by_history, needs_by_turn
from ctxsweep.analysis.results import Results
from ctxsweep.analysis.summary import Row, Run, faults_of, measured, of_series
from ctxsweep.report.charts.curves import budget_curves, history_curves
from ctxsweep.report.charts.rereads import has_rereads
from ctxsweep.report.headline import headline, recorded_against_modelled
from ctxsweep.runs.measures.measure import (
    COST,
    COST_WITH_REREADS,
    REREADS,
    RETENTION,
    TURNS,
    UNCACHED,
)
from ctxsweep.sweeps.store.sweeps import Status, Sweep
from ctxsweep.ui import data
from ctxsweep.ui.controls import toggle
from ctxsweep.ui.navigation import link_to
from ctxsweep.ui.rereads_view import show_both_costs
from ctxsweep.ui.sweep_view import clickable_chart, monthly_control, show_deltas
from ctxsweep.ui.tables import download_csv, name_column, rows_table
from ctxsweep.ui.text import plain
from ctxsweep.ui.widgets import (
    cell_control,
    chart,
    evidence_note,
    flag_warnings,
    priced,
    series_control,
)

_QUICK_TRACES = 100
_MONTHLY = {"with caching": COST, "with re-reads": COST_WITH_REREADS, "without caching": UNCACHED}


def show_replay(results: Results) -> None:
    sweep, rows = results.sweep, results.rows
    if not rows:
        return
    sentence = st.container()
    with st.container(border=True):
        st.markdown("**Against the budget**")
        kept, cost = st.columns(2)
        with kept:
            if any(row[sweep.kind.main] is not None for row in rows):
                clickable_chart(budget_curves(rows, sweep.kind.main), "retention")
            else:
                st.info(f"{sweep.kind.main.why_none.capitalize()}.")
        with cost:
            beside, key = (REREADS, "rereads") if has_rereads(rows) else (COST, "cost")
            clickable_chart(budget_curves(rows, beside), key)
        st.caption(
            "A need is an id, path or figure that a tool call copies from an earlier message."
        )
        evidence_note(sweep.kind, results.prices)
    flag_warnings(rows)
    if has_rereads(rows):
        show_both_costs(rows, results.runs)
    # Its needs come from the baseline's runs, which may not all be there before the end.
    history = st.container()
    _show_bill(results)
    focus = _show_one(results)
    if sweep.status == Status.DONE:
        with history:
            _show_by_history(results, focus)
    sentence.markdown(f"**{plain(headline(results.runs, focus))}**")
    with st.expander("All figures"):
        rows_table(rows, results.runs, "replay.csv")


def _show_by_history(results: Results, focus: str) -> None:
    """At the bold one's budget: the lines of every budget would hide each other."""
    budget = next((row.max_tokens for row in results.rows if row.series == focus), None)
    budget = budget or results.sweep.spec.max_tokens[0]
    rows = [row for row in results.rows if row.max_tokens in (None, budget)]
    is_quick = len(results.sweep.kind.traces) <= _QUICK_TRACES
    if not (is_quick or toggle("Against the length of the history", "by_history", False)):
        return
    series = tuple(row.series for row in rows)
    bands = _by_history(results, series, data.version_of(results.sweep), results.price)
    if bands.empty:
        return
    with st.container(border=True):
        st.markdown(f"**Against the length of the history**, at {budget:,} tokens")
        for column, measure in zip(st.columns(2), (RETENTION, COST), strict=True):
            with column:
                chart(history_curves(bands, rows, measure), f"{measure.key}_by_history")
        st.caption(priced(results.runs))


@st.cache_resource(max_entries=16, show_spinner=False)
def _by_history(
    _results: Results, series: tuple[str, ...], version: tuple[Any, ...], price: str | None
) -> pd.DataFrame:
    runs = [run for run in measured(_results.runs) if run.series in series]
    keys = {run.trace: (run.key, run.id) for run in runs if run.spec.is_baseline}
    runs = [run for run in runs if run.trace in keys and run[TURNS]]
    if not runs:
        return pd.DataFrame()
    needs = {trace: _needs(_results.sweep, *key) for trace, key in keys.items()}
    return by_history(runs, data.turns_of(runs), _lost_needs(runs), needs)


@st.cache_resource(max_entries=256, show_spinner=False)
def _needs(_sweep: Sweep, run_key: str, run_id: int) -> Counter[int | None]:
    return needs_by_turn(data.run_of(_sweep, run_key))


def _lost_needs(runs: list[Run]) -> pd.DataFrame:
    items = data.items_of(runs)
    return items[items["kind"] == "need"]


def _show_bill(results: Results) -> None:
    rows = [row for row in results.rows if row[COST] is not None]
    baseline = next((row for row in rows if row.spec.is_baseline), None)
    if baseline is None:
        return
    advice = data.advice_of(results)
    saved = {
        other.row.series: (other.saving.mean or 0) * other.today.mean
        for other in (advice.recommendation.finalists if advice else [])
        if other.row.sound and not other.is_baseline
    }
    with st.container(border=True):
        st.markdown("**The monthly bill**")
        count = monthly_control(width=220)
        dollars = st.column_config.NumberColumn(format="dollar")
        st.dataframe(
            [_monthly(row, saved.get(row.series), count) for row in with_today(rows)],
            hide_index=True,
            placeholder="n/a",
            column_config=dict.fromkeys([*_MONTHLY, "saved"], dollars)
            | {"retention": st.column_config.NumberColumn(format="%.3f")}
            | {"configuration": name_column(row.series for row in rows)},
        )
        like = f"If they are like the mean {plain(results.sweep.evidence)} conversation here."
        st.caption(
            like + " The saving is with re-reads." * has_rereads(rows) + f" {priced(results.runs)}"
        )
        if sentence := recorded_against_modelled(results.runs):
            st.caption(plain(sentence))


def _monthly(row: Row, saved: float | None, count: int) -> dict[str, Any]:
    return {
        "configuration": row.series,
        "retention": row[RETENTION],
        **{title: (each := row[measure]) and each * count for title, measure in _MONTHLY.items()},
        "saved": None if saved is None else saved * count,
        "flags": faults_of(row),
    }


def _show_one(results: Results) -> str:
    """One configuration on one trace. Returns its series."""
    sweep = results.sweep
    advice = data.advice_of(results)
    best = next((c.row for c in advice.recommendation.shortlist), None) if advice else None
    best = best if best and best.series in sweep.series else None
    configuration, trace = st.columns(2)
    with configuration:
        series = series_control(sweep, "Look closer at", best.series if best else None, quiet=True)
    with trace:
        runs = cell_control(sweep, measured(of_series(results.runs, series)), quiet=True)
    if not runs:
        return series
    show_deltas(results, runs)
    with st.container(border=True):
        lost = _lost_needs(runs)
        gone = int((~lost["correct"].astype(bool)).sum())
        st.markdown(f"**What it lost: {gone:,} of {runs[0].needs or 0:,} needs**")
        table = pd.DataFrame(
            {
                "value": lost["answer"],
                "lost": lost["correct"].map({True: "its context", False: "the value"}),
                "needed on turn": lost["turn"],
                "dropped on turn": lost["dropped_turn"],
                "by the tool": lost["question"],
                "where it stood": lost["fact"],
            }
        )
        if len(table):
            st.dataframe(table, hide_index=True)
            download_csv(table.assign(evidence=sweep.evidence), "lost-needs.csv")
        link_to("inspect", "Inspect this run turn by turn")
    return series
