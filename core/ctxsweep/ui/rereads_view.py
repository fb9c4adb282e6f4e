"""What forgetting costs, on the Replay, Compare and Inspect pages."""

from collections.abc import Mapping, Sequence

import streamlit as st

from ctxsweep.analysis.rereads import reread_table
from ctxsweep.analysis.summary import Row, Run, prices_of, summarise
from ctxsweep.report.charts.curves import MOST_IN_A_LEGEND, against_cost, budget_curves
from ctxsweep.report.charts.rereads import BOTH_COSTS, has_rereads, on_one_scale, running_costs
from ctxsweep.runs.measures.measure import (
    CLEAN_SHARE,
    COST,
    COST_WITH_REREADS,
    PASSAGE_RETENTION,
    QUOTE_RETENTION,
    REREADS,
    TRUNCATED_TURNS,
    USER_TEXT_KEPT,
    Measure,
)
from ctxsweep.runs.records import RunResult
from ctxsweep.ui import data
from ctxsweep.ui.controls import choice
from ctxsweep.ui.navigation import selection
from ctxsweep.ui.sweep_view import clickable_chart
from ctxsweep.ui.tables import download_csv, name_column
from ctxsweep.ui.text import plain
from ctxsweep.ui.widgets import chart, few_enough, priced

WHAT_A_REREAD_IS = (
    "A re-read is one more model call, made when a view lacks an id, a path, a line or a "
    "passage that the recorded turn went on to use. Some misses could be guessed and some take "
    "several calls, so read the two costs together."
)
_FORGOTTEN = (
    REREADS,
    CLEAN_SHARE,
    QUOTE_RETENTION,
    PASSAGE_RETENTION,
    USER_TEXT_KEPT,
    TRUNCATED_TURNS,
)


def show_both_costs(rows: Sequence[Row], runs: Sequence[Run]) -> None:
    """Against the budget, with what each configuration forgot."""
    charts = on_one_scale(rows, lambda cost: budget_curves(rows, cost))
    with st.container(border=True):
        for column, (cost, figure) in zip(st.columns(2), charts.items(), strict=True):
            with column:
                st.markdown(f"**{BOTH_COSTS[cost]}**")
                clickable_chart(figure, cost.key.removesuffix("_usd"))
        st.caption(f"{WHAT_A_REREAD_IS} {priced(runs)}")
        table = {"configuration": [row.series for row in rows]}
        st.dataframe(
            table | {measure.axis: [row[measure] for row in rows] for measure in _FORGOTTEN},
            hide_index=True,
            placeholder="n/a",
            column_config={
                measure.axis: st.column_config.NumberColumn(format=f"%.{measure.unit.digits}f")
                for measure in _FORGOTTEN
            }
            | {"configuration": name_column(table["configuration"])},
        )


def compare_both_costs(runs: Mapping[str, list[Run]], rows: Sequence[Row], main: Measure) -> None:
    """`main` against each cost, and then the turns of one trace."""
    charts = on_one_scale(rows, lambda cost: against_cost(rows, main, cost), "xaxis")
    for column, (cost, figure) in zip(st.columns(2), charts.items(), strict=True):
        with column:
            chart(figure, f"replay_against_{cost.key.removesuffix('_usd')}")
    st.caption(WHAT_A_REREAD_IS)
    looped = [run for own in runs.values() for run in own if run[COST_WITH_REREADS] is not None]
    looped.sort(key=lambda run: -run.history_tokens)
    st.markdown("**Cost so far**: pale without re-reads, and a triangle on each turn with one")
    sizes, linked = {run.trace_name: run.history_tokens for run in looped}, selection().trace
    names = few_enough(list(map(str, sizes)), sizes)
    name = choice(
        "On the trace", "turns_of", names, linked if linked in names else None, quiet=True
    )
    # Sweeps may give one name to different logs.
    trace = next(run.trace for run in looped if run.trace_name == name)
    shown = _at_one_budget([run for run in looped if run.trace == trace])
    chart(running_costs(data.turns_of(shown), summarise(shown, list(runs))), "running_costs")


def _at_one_budget(runs: list[Run]) -> list[Run]:
    """Where the lines of every budget would hide each other: at first, the bold one's."""
    budgets = sorted({run.max_tokens for run in runs if run.max_tokens})
    if len(runs) <= MOST_IN_A_LEGEND or len(budgets) < 2:
        return runs
    bold = next((run.max_tokens for run in runs if run.series == selection().series), None)
    budget = choice("At the budget", "turns_at", budgets, bold, quiet=True)
    return [run for run in runs if run.max_tokens in (None, budget)]


def show_rereads(chosen: Run, run: RunResult) -> None:
    """Each re-read of one run."""
    if run.rereads is None:
        st.caption(plain(summarise([chosen])[0].notes[0]))
        return
    with st.container(border=True, key="rereads"):
        count = f"{run.rereads:,} re-read{'s' * (run.rereads != 1)}"
        if has_rereads(summarise([chosen])):
            without, with_them = (COST.unit.text(chosen[cost] or 0) for cost in BOTH_COSTS)
            count += f": {with_them} with them, {without} without" * bool(run.rereads)
        st.markdown(
            f"**{plain(count)}**" + f" &nbsp; :gray[{priced([chosen])}]" * bool(run.rereads)
        )
        if run.rereads:
            table = reread_table(run, data.turns_of([chosen]))
            dollars = st.column_config.NumberColumn(format="$%.4f")
            config = dict.fromkeys(("extra call", "turn with it", "turn without"), dollars)
            config["tokens fetched"] = st.column_config.NumberColumn(format="%d")
            text = {"missing": st.column_config.TextColumn(width="medium")}
            st.dataframe(table, hide_index=True, placeholder="", column_config=config | text)
            st.caption(
                f"{WHAT_A_REREAD_IS} What is fetched stays in the history, so from the first "
                "re-read on, these cuts can differ from those in the map below."
            )
            download_csv(
                table.assign(evidence=chosen.kind.evidence, prices=", ".join(prices_of([chosen]))),
                "rereads.csv",
            )
