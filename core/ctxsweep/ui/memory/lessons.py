"""Two demonstrations on real graphs. Each is run once for the server, and is the same for all."""

import inspect

import pandas as pd
import streamlit as st

from ctxsweep.report.charts.memory import checkpoint_sizes
from ctxsweep.ui.widgets import chart


def show_walk_through() -> None:
    from ctxsweep.ui.memory import demos

    code, calls = st.columns(2, gap="medium")
    with code:
        st.markdown("One node adds one to a counter. The results come from running this graph.")
        parts = [inspect.getsource(part) for part in (demos.State, demos.counter)]
        parts.append("saved = counter(InMemorySaver())\nbare = counter(None)")
        st.code("\n".join(parts), wrap_lines=True)
    with calls:
        steps = st.cache_data(show_spinner=False)(demos.walk_through)()
        for number, (lesson, call, outcome) in enumerate(steps, 1):
            st.markdown(f"**{number}.** {lesson}")
            st.code(f">>> {call}\n{outcome}", wrap_lines=True)


def show_growth() -> None:
    from ctxsweep.ui.memory.demos import MESSAGE_CHARACTERS, ROUNDS

    sizes = _sizes()
    last = sizes[sizes["round"] == ROUNDS].set_index("series")
    shares = last["total"] / last["total"]["baseline"]
    st.markdown(
        "**Trimming the view does not shrink checkpoints:** they hold the state, and the model's "
        f"view is not in them. After {ROUNDS} rounds, trimming stores "
        f"{shares['trimming the view']:.0%} of the baseline's bytes. What helps is to delete from "
        "the state, to save once a call, or to save only the changes."
    )
    for column, name in zip(st.columns(2), ("newest", "total"), strict=True):
        with column:
            chart(checkpoint_sizes(sizes, name), f"size_{name}")
    table = {
        f"after {ROUNDS} rounds": last.index,
        "view (tokens)": last["view_tokens"],
        "newest checkpoint (kB)": (last["newest"] / 1000).round(1),
        "all checkpoints (kB)": (last["total"] / 1000).round(),
        "of the baseline": shares.map("{:.0%}".format),
    }
    st.dataframe(pd.DataFrame(table), hide_index=True)
    st.caption(
        f"Bytes in LangGraph's `SqliteSaver`, for messages of {MESSAGE_CHARACTERS} characters. "
        "Deleting messages leaves the older checkpoints as they were. With `DeltaChannel` the "
        "messages are in the saved writes, which only the total counts."
    )


@st.cache_data(show_spinner="Running six chats, and measuring their checkpoints")
def _sizes() -> pd.DataFrame:
    from ctxsweep.ui.memory.demos import VARIANTS, measure_growth

    return pd.DataFrame([row for variant in VARIANTS for row in measure_growth(variant)])
