"""The per-turn account of one configuration against its baseline."""

import pandas as pd
import streamlit as st

from ctxsweep.analysis.deltas import payoff_turn
from ctxsweep.analysis.paired import with_baseline
from ctxsweep.analysis.results import Results
from ctxsweep.analysis.summary import Run, is_sound, prices_of, summarise
from ctxsweep.report.charts.style import colour_of
from ctxsweep.report.charts.turns import (
    dollar_deltas,
    history_and_view,
    history_by_kind,
    token_deltas,
)
from ctxsweep.runs.measures.measure import COST, COST_WITH_REREADS, INPUT_TOKENS, UNCACHED
from ctxsweep.ui import data
from ctxsweep.ui.tables import download_csv
from ctxsweep.ui.text import plain
from ctxsweep.ui.widgets import WHAT_A_REREAD_IS, chart, evidence_note, flag_warnings, named

_TOTALS = (
    ("Input tokens per run", INPUT_TOKENS, "running_tokens"),
    ("Cost per run, with caching", COST, "running_usd"),
    ("With caching and re-reads", COST_WITH_REREADS, "running_with_rereads_usd"),
    ("Without caching", UNCACHED, "running_uncached_usd"),
)
_WHY_THEY_DIFFER = (
    "Providers charge much less for the start of a prompt that they have just seen. The baseline "
    "only adds to its prompt, so nearly all of it is cached. A strategy that drops old messages "
    "changes the start of the prompt, and pays the full price for what follows. So it can send "
    "fewer tokens and still cost more."
)
_DELTAS = (
    (
        "running",
        "Running total against the baseline",
        "The differences of all turns so far. The strategy has paid off once it stays below zero.",
    ),
    (
        "delta",
        "Each turn against the baseline",
        "The strategy's turn minus the baseline's. Below zero, the strategy uses less.",
    ),
    (
        "cut",
        "What was left out of each prompt",
        "The part of this run's history that was not sent, and what sending it would have cost.",
    ),
)


def show_costs(results: Results, runs: list[Run]) -> None:
    """Show one configuration's runs, which are at one length or on one conversation."""
    matched = with_baseline(runs, results.runs)
    if not matched:
        st.info("This configuration has no finished run here yet. Choose another, or wait.")
        return
    deltas, evidence = data.deltas_of(results, runs), results.sweep.evidence
    own, base = [run for run, _ in matched], [run for _, run in matched]
    colour = colour_of(own[0].strategy)
    flag_warnings(summarise({run.id: run for run in own + base}.values()))
    st.markdown(f"**{named(own[0].series)}, compared with the baseline (which keeps everything)**")
    _show_totals(own, base, deltas)
    evidence_note(own[0].kind, prices_of(own))
    sizes, kinds = st.columns(2, border=True)
    with sizes:
        st.markdown("**How much of the history is sent to the model**")
        chart(history_and_view(deltas, evidence, colour), "history_and_view")
    with kinds:
        st.markdown("**What fills the history**")
        chart(history_by_kind(deltas, evidence), "history_by_kind")
    for which, title, meaning in _DELTAS:
        with st.container(border=True):
            st.markdown(f"**{title}**")
            st.caption(meaning)
            tokens, dollars = st.columns(2)
            with tokens:
                chart(token_deltas(deltas, evidence, colour, which), f"{which}_tokens")
            with dollars:
                chart(dollar_deltas(deltas, evidence, colour, which), f"{which}_dollars")
    with st.expander("The figures, turn by turn"):
        st.caption(
            "Sizes are averaged over the runs that reached the turn, and differences over all runs."
        )
        table = deltas.assign(
            evidence=evidence, series=own[0].series, prices=", ".join(prices_of(own))
        )
        st.dataframe(table, hide_index=True)
        download_csv(table, "turns.csv")


def _show_totals(own: list[Run], base: list[Run], deltas: pd.DataFrame) -> None:
    row, base_row = summarise(own)[0], summarise(base)[0]
    comparable = is_sound(own) and is_sound(base) and own != base
    totals = [total for total in _TOTALS if total[1] in row.figures]
    columns = st.columns(len(totals), border=True)
    for column, (title, measure, running) in zip(columns, totals, strict=True):
        ours, theirs = row[measure], base_row[measure]
        if measure in row.not_measured + base_row.not_measured:
            column.metric(title, "not measured")
            continue
        if ours is None or theirs is None:
            column.metric(title, "unknown", help="This model has no known price. Choose one above.")
            continue
        change = f"{ours / theirs - 1:+.0%}" if comparable and theirs else None
        column.metric(title, measure.unit.text(ours), change, delta_color="inverse")
        if own == base:
            continue
        turn = payoff_turn(deltas[running])
        payoff = f"It pays off from turn {turn}." if turn else "It never pays off."
        baseline = plain(measure.unit.text(theirs))
        column.caption(
            f"Baseline: {baseline}. {payoff if comparable else 'Some runs had problems.'}"
        )
    if count := sum(run.rereads or 0 for run in own):
        st.caption(f"Triangles mark the turns with a re-read: {count:,} in all. {WHAT_A_REREAD_IS}")
    tokens, dollars = ((row[m] or 0) - (base_row[m] or 0) for m in (INPUT_TOKENS, COST))
    if comparable and tokens < 0 < dollars:
        st.info(f"**Fewer tokens, yet more dollars.** {_WHY_THEY_DIFFER}", icon=":material/info:")
    else:
        st.caption(f"Tokens and dollars can disagree. {_WHY_THEY_DIFFER}")
