"""Stored configurations side by side: curves, paired differences, and quality against cost."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import streamlit as st

from ctxsweep.charts.curves import against_cost, evidence_of, length_curves
from ctxsweep.charts.rereads import has_rereads
from ctxsweep.measures.intervals import Estimate
from ctxsweep.measures.measure import COST, COST_WITH_REREADS, Measure
from ctxsweep.measures.paired import paired_difference, pairs, verdict
from ctxsweep.measures.summary import Row, Run, is_sound, prices_of, summarise
from ctxsweep.shipping.snippets import graph_snippet, snippet
from ctxsweep.sweep.catalogue import Stored, protocol_differences
from ctxsweep.ui import data
from ctxsweep.ui.navigation import go_to
from ctxsweep.ui.rereads_view import compare_both_costs
from ctxsweep.ui.sweep_view import clicked_point
from ctxsweep.ui.tables import rows_table
from ctxsweep.ui.text import plain
from ctxsweep.ui.widgets import IN_URL, chart, evidence_note, flag_warnings, length_control


def show_comparison(chosen: Mapping[str, Stored], price: str | None) -> None:
    """`chosen` is by label."""
    if len({stored.protocol for stored in chosen.values()}) == 1:
        chosen = {stored.series: stored for stored in chosen.values()}
    runs = _runs_by_name(chosen, price)
    rows = [row for own in runs.values() for row in summarise(own)]
    if not rows:
        st.info("These configurations have no finished run yet.")
        return
    _warn_of_protocols(chosen, runs)
    flag_warnings(rows)
    for on_traces in (False, True):
        if alike := {n: own for n, own in runs.items() if own[0].kind.on_traces == on_traces}:
            _show_alike(chosen, alike, [row for row in rows if row.series in alike])
    for kind in dict.fromkeys(row.kind for row in rows):
        evidence_note(kind, prices_of(r for own in runs.values() for r in own if r.kind == kind))
    with st.container(border=True):
        st.markdown("**All figures**")
        rows_table(rows, "comparison.csv")
    _show_snippet(chosen, runs)


def _runs_by_name(chosen: Mapping[str, Stored], price: str | None) -> dict[str, list[Run]]:
    loaded: dict[tuple[str, str], list[Run]] = {}
    for protocol in dict.fromkeys(stored.protocol for stored in chosen.values()):
        group = [stored for stored in chosen.values() if stored.protocol == protocol]
        sweeps = {sweep.id: sweep for stored in group for sweep in stored.sweeps}
        series = [stored.series for stored in group]
        # The one that holds most of them comes first, since its own price applies.
        ranked = sorted(sweeps.values(), key=lambda sweep: -len(set(sweep.series) & set(series)))
        for run in data.runs_of(ranked, series, price):
            loaded.setdefault((protocol, run.series), []).append(run)
    named = {}
    for name, stored in chosen.items():
        # A user's strategy may have been edited between sweeps: only its latest runs count.
        own = loaded.get((stored.protocol, stored.series), [])
        latest = max(own, key=lambda run: run.id).identity if own else None
        named[name] = [replace(run, series=name) for run in own if run.identity == latest]
    return {name: own for name, own in named.items() if own}


def _warn_of_protocols(chosen: Mapping[str, Stored], runs: Mapping[str, list[Run]]) -> None:
    differences = protocol_differences([stored.sweeps[0] for stored in chosen.values()])
    if differences:
        st.warning(
            f"These runs did not share a protocol. They differ in their {', '.join(differences)}, "
            "so a gap between two curves may not be the strategy's doing.",
            icon=":material/warning:",
        )
    elif len({frozenset(run.cell for run in own) for own in runs.values()}) > 1:
        st.warning(
            "These runs did not share all their lengths and seeds. The curves use every run; "
            "the paired differences use only those in common.",
            icon=":material/warning:",
        )


def _show_alike(chosen: Mapping[str, Stored], runs: dict[str, list[Run]], rows: list[Row]) -> None:
    """Scenario runs, or else replays: the two have no axis in common."""
    main = next(r.kind.main for r in rows if all(r.kind.main in other.figures for other in rows))
    kind, length = "replay" if rows[0].kind.on_traces else "scenario", None
    if kind == "scenario":
        unit = " or ".join(dict.fromkeys(chosen[n].sweeps[0].length_unit for n in runs))
        with st.container(border=True):
            if point := clicked_point(length_curves(rows, unit, main), "curves"):
                stored = chosen[point[0]]
                sweep = next(s for s in stored.sweeps if point[1] in s.spec.lengths)
                go_to("inspect", sweep=sweep.id, series=stored.series, length=point[1])
    with st.container(border=True):
        left, right = st.columns(2)
        names = sorted(runs, key=lambda n: not runs[n][0].spec.is_baseline)
        reference = left.selectbox("Against", names, key=f"{kind}_reference", bind=IN_URL)
        if kind == "scenario":
            with right:
                length = length_control("At length", [row.length or 0 for row in rows])
        at = {n: [run for run in own if run.length == length] for n, own in runs.items()}
        differences = [_difference(n, at[n], at[reference], main) for n in at if n != reference]
        st.markdown(f"**Paired differences from {plain(reference)}** ({evidence_of(rows)})")
        st.dataframe(differences, hide_index=True, placeholder="n/a")
        st.markdown(f"**{main.title.title()} against cost**: up and to the left is better")
        at_length = [row for row in rows if row.length == length]
        if has_rereads(rows):
            compare_both_costs(runs, rows, main)
        else:
            chart(against_cost(at_length, main), f"{kind}_against_cost")


def _difference(title: str, own: list[Run], reference: list[Run], main: Measure) -> dict[str, Any]:
    gain, cost = (paired_difference(own, reference, figure) for figure in (main, COST))
    sound = is_sound(own) and is_sound(reference)

    def with_interval(difference: Estimate, form: str) -> str | None:
        values = (difference.mean, difference.low, difference.high)
        mean, low, high = (None if value is None else form.format(value) for value in values)
        return mean and (f"{mean} ({low} to {high})" if low else mean)

    found = {
        "configuration": title,
        "pairs": len(pairs(own, reference)),
        f"{main.title} (95%)": with_interval(gain, "{:+.3f}"),
        f"on {main.title}": verdict(gain, "better", "worse"),
        "dollars per run (95%)": with_interval(cost, "{:+.4f}"),
    }
    judged = "on cost"
    if (looped := paired_difference(own, reference, COST_WITH_REREADS)).mean is not None:
        found["with re-reads (95%)"] = with_interval(looped, "{:+.4f}")
        cost, judged = looped, "on cost with re-reads"
    return found | {judged: verdict(cost, "dearer", "cheaper") if sound else "flagged: no saving"}


def _show_snippet(chosen: Mapping[str, Stored], runs: Mapping[str, list[Run]]) -> None:
    with st.container(border=True):
        st.markdown("**Use it in your agent**")
        names = sorted(runs, key=lambda name: runs[name][0].spec.is_baseline)
        name = st.selectbox("Configuration", names, key="snippet", bind=IN_URL)
        spec, counter = runs[name][0].spec, chosen[name].sweeps[0].spec.counter
        if not is_sound(runs[name]):
            st.caption("Its runs were flagged or ended early, so it is not recommended.")
        for tab, write in zip(
            st.tabs(["create_agent", "StateGraph"]), (snippet, graph_snippet), strict=True
        ):
            tab.code(write(spec, counter))
