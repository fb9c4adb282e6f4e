"""Stored configurations side by side: curves, paired differences, and quality against cost."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd
import streamlit as st

from ctxsweep.analysis.evaluation import against_baseline
from ctxsweep.analysis.intervals import Estimate
from ctxsweep.analysis.paired import paired_difference, pairs, verdict
from ctxsweep.analysis.summary import Row, Run, is_sound, of_series, prices_of, summarise
from ctxsweep.report.charts.curves import against_cost, evidence_of, length_curves
from ctxsweep.report.charts.rereads import has_rereads
from ctxsweep.report.snippets import graph_snippet, snippet
from ctxsweep.runs.measures.measure import COST, COST_WITH_REREADS, Measure
from ctxsweep.runtime.strategies.spec import Spec
from ctxsweep.sweeps.catalogue import Stored, protocol_differences
from ctxsweep.sweeps.store.sweeps import Sweep
from ctxsweep.ui import data
from ctxsweep.ui.controls import choice, following, warn
from ctxsweep.ui.navigation import go_to, selection
from ctxsweep.ui.rereads_view import compare_both_costs
from ctxsweep.ui.sliders import spec_of
from ctxsweep.ui.sweep_view import clicked_point
from ctxsweep.ui.tables import name_column, rows_table
from ctxsweep.ui.text import plain
from ctxsweep.ui.widgets import (
    chart,
    evidence_note,
    flag_warnings,
    length_control,
    priced,
)


def show_comparison(chosen: Mapping[str, Stored], sweep: Sweep | None, price: str | None) -> None:
    """`chosen` is by label. `sweep` is the one that the user came from."""
    if len({stored.protocol for stored in chosen.values()}) == 1:
        chosen = {stored.series: stored for stored in chosen.values()}
    runs = _runs_by_name(chosen, sweep, price)
    rows = [row for own in runs.values() for row in summarise(own)]
    if not rows:
        st.info("These configurations have no finished run yet.")
        return
    if lacking := [name for name in chosen if name not in runs]:
        warn(f"Left out, since they have no finished run yet: {', '.join(lacking)}")
    _warn_of_protocols(chosen, runs)
    bold = next((name for name in runs if chosen[name].series == selection().series), None)
    differences: dict[tuple[str, int | None], dict[str, Any]] = {}
    flag_warnings([row for own in _by_protocol(chosen, runs) for row in _with_notes(own)])
    for group in ("scenario", "replay", "evaluation"):
        if alike := {n: own for n, own in runs.items() if own[0].kind.name == group}:
            own_rows = [row for row in rows if row.series in alike]
            reference = _show_alike(chosen, alike, own_rows, bold)
            differences |= {(r.series, r.length): _paired(r, alike, reference) for r in own_rows}
    for kind in dict.fromkeys(row.kind for row in rows):
        evidence_note(kind, prices_of(r for own in runs.values() for r in own if r.kind == kind))
    with st.container(border=True):
        st.markdown("**All figures**")
        paired = pd.DataFrame([differences[row.series, row.length] for row in rows], dtype=object)
        rows_table(rows, [run for own in runs.values() for run in own], "comparison.csv", paired)
    _show_snippet(chosen, runs, bold)


def _by_protocol(chosen: Mapping[str, Stored], runs: Mapping[str, list[Run]]) -> list[list[Run]]:
    groups: dict[str, list[Run]] = {}
    for name, own in runs.items():
        groups.setdefault(chosen[name].protocol, []).extend(own)
    return list(groups.values())


def _with_notes(runs: list[Run]) -> list[Row]:
    return against_baseline(summarise(runs, list(dict.fromkeys(r.series for r in runs))), runs)


def _runs_by_name(
    chosen: Mapping[str, Stored], sweep: Sweep | None, price: str | None
) -> dict[str, list[Run]]:
    named: dict[str, list[Run]] = {}
    for protocol in dict.fromkeys(stored.protocol for stored in chosen.values()):
        group = {name: stored for name, stored in chosen.items() if stored.protocol == protocol}
        named |= _like_with_like(group, sweep, price)
    return {name: named[name] for name in chosen if name in named}


def _like_with_like(
    group: Mapping[str, Stored], selected: Sweep | None, price: str | None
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
            f"These did not all run on the same cases. Each figure is over the {len(shared):,} "
            f"that they share, of {len(set.union(*cells)):,}.",
            icon=":material/info:",
        )
    return {name: [run for run in own if run.cell in shared] for name, own in runs.items()}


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


def _show_alike(
    chosen: Mapping[str, Stored], runs: dict[str, list[Run]], rows: list[Row], bold: str | None
) -> str:
    """The runs of one group. Returns the reference."""
    main = next(r.kind.main for r in rows if all(r.kind.main in other.figures for other in rows))
    kind, length = rows[0].kind.name, None
    if kind == "scenario":
        unit = " or ".join(dict.fromkeys(chosen[n].sweeps[0].length_unit for n in runs))
        with st.container(border=True):
            if point := clicked_point(length_curves(rows, unit, main, bold), "curves"):
                stored = chosen[point[0]]
                holders = [s for s in stored.sweeps if point[1] in s.kind.lengths]
                sweep = min(holders, key=lambda s: (s.id != selection().sweep, s.is_trial))
                go_to("inspect", sweep=sweep.id, series=stored.series, length=point[1])
    with st.container(border=True):
        left, right = st.columns(2)
        with left:
            reference = _reference_control({name: chosen[name] for name in runs}, kind)
        if kind == "scenario":
            with right:
                length = length_control("At length", [row.length or 0 for row in rows])
        at = {n: [run for run in own if run.length == length] for n, own in runs.items()}
        differences = [_difference(n, at[n], at[reference], main) for n in at if n != reference]
        st.markdown(f"**Paired differences from {plain(reference)}** ({evidence_of(rows)})")
        config = {"configuration": name_column(at)}
        st.dataframe(differences, hide_index=True, placeholder="n/a", column_config=config)
        st.caption(priced(run for own in runs.values() for run in own))
        st.markdown(f"**{main.title.title()} against cost**: up and to the left is better")
        at_length = [row for row in rows if row.length == length]
        if has_rereads(rows):
            compare_both_costs(runs, rows, main)
        else:
            chart(against_cost(at_length, main), f"{kind}_against_cost")
    return reference


def _reference_control(chosen: Mapping[str, Stored], kind: str) -> str:
    """At first the baseline, else the first. A link can name it with or without its tag."""
    names = sorted(chosen, key=lambda name: not Spec(spec_of(chosen[name].series)).is_baseline)
    known = {chosen[name].series: name for name in reversed(names)}
    known |= {chosen[name].label: name for name in names} | {name: name for name in names}
    linked = selection().reference or ()
    reference = next((known[text] for text in linked if text in known), names[0])
    others = [text for text in linked if text not in known]

    def beside_the_other_kinds(name: str) -> dict[str, object]:
        return {"reference": [chosen[name].label, *others[:2]]}

    linking = following("reference", reference, beside_the_other_kinds, f"{kind}_reference")
    st.selectbox("Against", names, names.index(reference), **linking)
    return reference


def _paired(row: Row, runs: Mapping[str, list[Run]], reference: str) -> dict[str, Any]:
    """A row's differences from the reference, for the download."""
    own, other = ([r for r in runs[n] if r.length == row.length] for n in (row.series, reference))
    found: dict[str, Any] = {"reference": reference, "pairs": len(pairs(own, other))}
    for measure in (row.kind.main, COST, COST_WITH_REREADS):
        if measure in row.figures:
            gap, name = paired_difference(own, other, measure), f"{measure.key}_difference"
            found |= {name: gap.mean, f"{name}_low": gap.low, f"{name}_high": gap.high}
    return found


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


def _show_snippet(
    chosen: Mapping[str, Stored], runs: Mapping[str, list[Run]], bold: str | None
) -> None:
    with st.container(border=True):
        st.markdown("**Use it in your agent**")
        names = sorted(runs, key=lambda name: runs[name][0].spec.is_baseline)
        name = choice("Configuration", "snippet", names, bold, quiet=True)
        spec, sweep = runs[name][0].spec, chosen[name].sweeps[0]
        counter, is_deep = sweep.spec.counter, sweep.kind.is_deep_agent
        if not is_sound(runs[name]):
            st.caption("Its runs were flagged or ended early, so it is not recommended.")
        agent, graph = st.tabs(["create_deep_agent" if is_deep else "create_agent", "StateGraph"])
        agent.code(snippet(spec, counter, deep_agent=is_deep))
        graph.code(graph_snippet(spec, counter))
