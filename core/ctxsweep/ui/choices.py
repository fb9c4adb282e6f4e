"""Choosing a configuration and a cell of a sweep: the choices that links between pages carry."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import streamlit as st

from ctxsweep.measures.summary import Run
from ctxsweep.store.sweeps import Sweep
from ctxsweep.strategies.spec import BASELINE


def series_control(sweep: Sweep, label: str = "Configuration") -> str:
    names = sorted(sweep.series, key=lambda name: name.startswith(str(BASELINE)))
    return linked_choice(label, "series", names)


def cell_control(sweep: Sweep, runs: Sequence[Run]) -> list[Run]:
    """The runs on one trace or at one length: at first, the longest."""
    if sweep.kind.on_traces:
        sizes = {run.trace_name: run.history_tokens for run in runs}
        names = list(dict.fromkeys(sweep.trace_names.values()))
        longest = max(names, key=lambda name: sizes.get(name) or 0)
        name = linked_choice("Trace", "trace", names, longest)
        return [run for run in runs if run.trace_name == name][:1]
    length = length_control("Length", sweep.spec.lengths, help=sweep.length_unit)
    return [run for run in runs if run.length == length]


def length_control(label: str, lengths: Sequence[int], **more: Any) -> int:
    options = [str(length) for length in sorted(set(lengths), reverse=True)]
    return int(linked_choice(label, "length", options, **more))


def linked_choice(
    label: str, name: str, options: list[str], first: str = "", buttons: bool = False, **more: Any
) -> str:
    """A choice that follows the URL's `name`.

    It is not bound to it: a bound widget keeps its last value over a link that names its default,
    and forbids `switch_page` to set that name.
    """
    key, linked = f"choice_{name}", st.query_params.get(name)
    st.session_state[key] = linked if linked in options else first or options[0]

    def follow() -> None:
        st.query_params[name] = st.session_state[key]

    control: Any = partial(st.pills, required=True) if buttons else st.selectbox
    return str(control(label, options, key=key, on_change=follow, **more))
