"""The map of a run, and under it any one turn: the history, the exact view and the reply."""

import json
from itertools import islice

import streamlit as st

from ctxsweep.analysis.diagnosis import miss_in_words, wanted_text
from ctxsweep.analysis.diagnosis_presence import Presence, Standing
from ctxsweep.report.charts.presence import MOST_COLUMNS, MOST_ROWS, presence_map
from ctxsweep.ui import controls, data
from ctxsweep.ui.downloads import download
from ctxsweep.ui.inspect.choice import Opened
from ctxsweep.ui.inspect.message_list import Listed, show_messages
from ctxsweep.ui.navigation import change
from ctxsweep.ui.text import plain
from ctxsweep.ui.widgets import CHART_CONFIG

_MOST_MISSES_NAMED = 5


def show_map(opened: Opened) -> None:
    key, presence = f"map_{opened.run.key}", opened.presence

    def follow() -> None:
        for point in st.session_state[key]["selection"]["points"]:
            change({"turn": int(point["x"])})

    st.markdown("**What each turn could see**")
    st.plotly_chart(
        presence_map(opened.run, presence, opened.findings),
        key=key,
        on_select=follow,
        selection_mode="points",
        config=CHART_CONFIG,
    )
    thinned = presence.positions[-1] > MOST_ROWS or len(presence.positions) > MOST_COLUMNS
    st.caption(
        "Each row is a message, and each column a turn's view. Follow a row from where a fact "
        "arrives to where it is needed, and click a mark to open that turn."
        + (" This run is so long that the colours are sampled at even steps." if thinned else "")
    )


@st.fragment
def show_turn(opened: Opened, first: int | None = None) -> None:
    data.check_again()
    run, presence = opened.run, opened.presence
    number = _turn_control(opened, first)
    turn, messages = run.turns[number - 1], presence.transcript.messages
    if turn.finding:
        st.warning(f"On this turn {plain(turn.finding)}.", icon=":material/flag:")
    misses = [m for found in opened.findings for m in found.misses if m.item.turn == number]
    if misses:
        named = [
            f"- {plain(m.item.answer if m.item.kind == 'need' else m.item.question)} "
            f"— {miss_in_words(m)}"
            for m in misses[:_MOST_MISSES_NAMED]
        ]
        more = [f"- and {len(misses) - len(named)} more"] * (len(misses) > len(named))
        st.caption("\n".join(["Missed on this turn:", *named, *more]))
    needed = [wanted_text(item) for item in run.items if item.turn == number]
    view = listed_view(presence, number)
    history = [
        Listed(index + 1, messages[index], standing)
        for index, standing in enumerate(presence.standings_at(number))
    ]
    left, right = st.columns(2)
    with left, st.container(key="history"):
        own = sum(entry.standing != Standing.ELSEWHERE for entry in history)
        st.markdown(f"**The history**: {own:,} messages, {turn.history_tokens:,} tokens")
        show_messages(history, needed)
    with right, st.container(key="view"):
        st.markdown(f"**The view**: {len(view):,} messages, {turn.view_tokens:,} tokens")
        show_messages(view, needed)
    with st.container(key="reply"):
        st.markdown("**The recorded reply**" if run.needs is not None else "**The reply**")
        if reply := reply_to(presence, number):
            show_messages([reply], unfolded=True)
        else:
            st.caption(f"There was none: {plain(run.reason or run.ending)}.")
    download(
        "This view as JSON",
        f"view-{number}.json",
        lambda: json.dumps([entry.message for entry in view], indent=2),
        key="view.json",
        type="tertiary",
        help="OpenAI chat messages, whole, ready to send to a model.",
    )


def reply_to(presence: Presence, turn: int) -> Listed | None:
    reply = presence.reply(turn)
    return Listed(presence.positions[turn - 1] + 1, reply) if reply else None


def _turn_control(opened: Opened, first: int | None) -> int:
    """It opens on `first`, else the first turn with a miss by the leading cause, else the last."""
    last = len(opened.run.turns)
    if last == 1:
        return 1
    turns = [m.item.turn or m.turn for found in opened.findings[:1] for m in found.misses]
    first = first or min([last, *filter(None, turns)])
    return controls.number("Turn", "turn", first, 1, last, widget=st.slider)


def listed_view(presence: Presence, turn: int) -> list[Listed]:
    entries = []
    for reference in next(islice(presence.transcript.references(), turn - 1, None)):
        message, original = presence.transcript.message(reference), presence.original(reference)
        if original is None:
            standing = Standing.SUMMARISED if presence.is_summary(reference) else Standing.IN_VIEW
            entries.append(Listed(None, message, standing))
        else:
            standing = Standing.IN_VIEW if presence.is_whole(reference) else Standing.SHORTENED
            entries.append(Listed(original + 1, message, standing))
    return entries
