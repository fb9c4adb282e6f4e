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
        st.markdown(
            "**Without a checkpointer, LangGraph silently ignores a `thread_id`.** This graph has "
            "one node, which adds one to a counter. The results shown come from running it."
        )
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
        "**Trimming the prompt does not make checkpoints smaller**, because they hold the whole "
        f"history, whatever the model is sent. After {ROUNDS} rounds of chat, trimming has stored "
        f"{shares['trimming the prompt']:.0%} as many bytes as the baseline (keeps everything). "
        "Three things do help: deleting old messages from the state (`window:delete=true` and dual "
        'memory), saving once per call (`durability="exit"`), and saving only what changed '
        "(`DeltaChannel`)."
    )
    for column, name in zip(st.columns(2), ("newest", "total"), strict=True):
        with column:
            chart(checkpoint_sizes(sizes, name), f"size_{name}")
    table = {
        f"after {ROUNDS} rounds": last.index,
        "size against the baseline": shares.map("{:.0%}".format),
        "newest checkpoint (kB)": (last["newest"] / 1000).round(1),
        "all checkpoints (kB)": (last["total"] / 1000).round(),
        "last prompt (tokens)": last["view_tokens"],
    }
    st.dataframe(pd.DataFrame(table), hide_index=True)
    st.caption(
        f"Measured in LangGraph's `SqliteSaver`, with messages of {MESSAGE_CHARACTERS} characters. "
        "A round is one message and its reply. Dual memory deletes old messages and keeps the "
        "user's facts in a store. Deleting messages does not change older checkpoints. "
        "`DeltaChannel` saves messages outside the checkpoint, so only the total includes them."
    )


@st.cache_data(show_spinner="Running six chats and measuring their checkpoints")
def _sizes() -> pd.DataFrame:
    from ctxsweep.ui.memory.demos import VARIANTS, measure_growth

    return pd.DataFrame([row for variant in VARIANTS for row in measure_growth(variant)])
