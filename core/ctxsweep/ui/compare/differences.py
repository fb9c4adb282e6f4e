"""The paired differences on the Compare page, each with its verdict."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import streamlit as st

from ctxsweep.analysis.intervals import Estimate
from ctxsweep.analysis.paired import paired_difference, pairs, verdict
from ctxsweep.analysis.summary import Row, Run, is_sound
from ctxsweep.report.names import memory_of, series_title, spec_of
from ctxsweep.runs.measures.measure import COST, COST_WITH_REREADS, Measure
from ctxsweep.runtime.strategies.spec import Spec
from ctxsweep.runtime.wording import counted
from ctxsweep.sweeps.catalogue import StoredConfiguration
from ctxsweep.ui.controls import following
from ctxsweep.ui.navigation import selection
from ctxsweep.ui.selection import Changes
from ctxsweep.ui.text import plain
from ctxsweep.ui.widgets import named

_OWN_BASELINE = "the baseline with the same memory"
_COLOURS = {"better": "green", "cheaper": "green", "worse": "red", "more expensive": "red"}


def references_control(chosen: Mapping[str, StoredConfiguration], kind: str) -> dict[str, str]:
    """For each configuration, the one to compare it with. At first, its own baseline."""
    baselines = [name for name in chosen if Spec(spec_of(chosen[name].series)).is_baseline]
    by_memory = {memory_of(chosen[name].series): name for name in reversed(baselines)}
    options = list(dict.fromkeys([*baselines, *chosen]))
    # A link can name it by its series, or by its label in the catalogue.
    known = {chosen[name].series: name for name in reversed(options)}
    known |= {chosen[name].label: name for name in options}
    if len(by_memory) > 1:
        options.insert(0, _OWN_BASELINE)
    linked = selection().reference or ()
    reference = next((known[text] for text in linked if text in known), options[0])
    of_other_kinds = [text for text in linked if text not in known][:2]

    def choose(name: str) -> Changes:
        own = [chosen[name].label] if name in chosen else []
        return {"reference": [*own, *of_other_kinds] or None}

    linking = following("reference", reference, key=f"{kind}_reference", instead=choose)
    st.selectbox("Compared with", options, options.index(reference), series_title, **linking)
    if reference != _OWN_BASELINE:
        return dict.fromkeys(chosen, reference)
    return {n: by_memory.get(memory_of(own.series), baselines[0]) for n, own in chosen.items()}


def show_differences(
    runs: Mapping[str, list[Run]], references: Mapping[str, str], main: Measure, cost: Measure
) -> None:
    """A table of three columns whose cells wrap, so that a phone shows both verdicts."""
    table = []
    for name, reference in references.items():
        own, other = runs[name], runs[reference]
        if name == reference:
            continue
        gain, extra = (paired_difference(own, other, measure) for measure in (main, cost))
        on_cost = verdict(extra, "more expensive", "cheaper")
        if not (is_sound(own) and is_sound(other)):
            on_cost = "not comparable: some runs had problems"
        cases = counted(len(pairs(own, other)), "run")
        table.append(
            {
                "Configuration": f"{named(name)}  \n:small[on {cases}]",
                main.axis.capitalize(): _cell(verdict(gain, "better", "worse"), gain, main),
                cost.axis.capitalize(): _cell(on_cost, extra, cost),
            }
        )
    if not table:
        st.caption("Choose a second configuration above to see how the two differ.")
        return
    st.table(pd.DataFrame(table), border="horizontal", hide_index=True)
    st.caption(
        "Both sides were run on the same cases. Each figure is the mean difference, with its 95% "
        "confidence interval. Where that interval includes zero, there is no clear winner."
    )


def _cell(word: str, difference: Estimate, measure: Measure) -> str:
    if difference.mean is None:
        return "not measured"
    if difference.mean == 0 and not (difference.low or difference.high):
        return "**the same**"
    figure = measure.unit.text(difference.mean, "+")
    if difference.low is not None and difference.high is not None:
        ends = (measure.unit.text(end, "+") for end in (difference.low, difference.high))
        figure += f" ({' to '.join(ends)})"
    shown = f":{_COLOURS[word]}[**{word}**]" if word in _COLOURS else f"**{word}**"
    return f"{shown}  \n:small[{plain(figure)}]"


def for_download(row: Row, runs: Mapping[str, list[Run]], reference: str) -> dict[str, Any]:
    """A row's differences from its reference, as columns of the CSV file."""
    own, other = ([r for r in runs[n] if r.length == row.length] for n in (row.series, reference))
    found: dict[str, Any] = {"reference": reference, "pairs": len(pairs(own, other))}
    for measure in (row.kind.main, COST, COST_WITH_REREADS):
        if measure in row.figures:
            gap, name = paired_difference(own, other, measure), f"{measure.key}_difference"
            found |= {name: gap.mean, f"{name}_low": gap.low, f"{name}_high": gap.high}
    return found
