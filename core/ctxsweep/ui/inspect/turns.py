"""The chart of a run's prompts, and any one turn: its history, its prompt and the reply."""

import json
from itertools import islice

import streamlit as st

from ctxsweep.analysis.diagnosis import wanted_text
from ctxsweep.analysis.diagnosis_presence import MessageStatus, Presence
from ctxsweep.report.charts.presence import MOST_COLUMNS, MOST_ROWS, presence_map
from ctxsweep.report.diagnosis import miss_in_words
from ctxsweep.runtime.wording import counted
from ctxsweep.ui import controls, data
from ctxsweep.ui.downloads import download
from ctxsweep.ui.inspect.choice import DiagnosedRun
from ctxsweep.ui.inspect.message_list import ListedMessage, show_messages
from ctxsweep.ui.navigation import change
from ctxsweep.ui.text import plain
from ctxsweep.ui.widgets import CHART_CONFIG

_MOST_MISSES_NAMED = 5


def show_map(opened: DiagnosedRun) -> None:
    key, presence = f"map_{opened.run.key}", opened.presence

    def follow() -> None:
        for point in st.session_state[key]["selection"]["points"]:
            change({"turn": int(point["x"])})

    st.markdown("**What the model was sent on each turn**")
    st.plotly_chart(
        presence_map(opened.run, presence, opened.findings),
        key=key,
        on_select=follow,
        selection_mode="points",
        config=CHART_CONFIG,
    )
    thinned = presence.positions[-1] > MOST_ROWS or len(presence.positions) > MOST_COLUMNS
    st.caption(
        "Each row is a message, and each column is one turn's prompt. Follow a row from left to "
        "right to see when its message was dropped. Click a mark to open that turn below."
        + (" This run is very long, so only a sample of the cells is drawn." if thinned else "")
    )


@st.fragment
def show_turn(opened: DiagnosedRun, first: int | None = None) -> None:
    data.check_again()
    run, presence = opened.run, opened.presence
    number = _turn_control(opened, first)
    turn, messages = run.turns[number - 1], presence.transcript.messages
    if turn.finding:
        st.warning(
            f"There is a problem with this prompt: {plain(turn.finding)}.", icon=":material/flag:"
        )
    misses = [m for found in opened.findings for m in found.misses if m.item.turn == number]
    if misses:
        named = [
            f"- {plain(m.item.answer if m.item.kind == 'need' else m.item.question)} "
            f"({miss_in_words(m)})"
            for m in misses[:_MOST_MISSES_NAMED]
        ]
        if len(misses) > len(named):
            named.append(f"- and {len(misses) - len(named)} more")
        st.caption("\n".join(["Missed on this turn:", *named]))
    needed = [wanted_text(item) for item in run.items if item.turn == number]
    view = listed_view(presence, number)
    history = [
        ListedMessage(index + 1, messages[index], status)
        for index, status in enumerate(presence.statuses_at(number))
    ]
    left, right = st.columns(2)
    with left, st.container(key="history"):
        own = sum(entry.status != MessageStatus.ELSEWHERE for entry in history)
        st.markdown(f"**The whole history**: {_size(own, turn.history_tokens)}")
        show_messages(history, needed)
    with right, st.container(key="view"):
        st.markdown(f"**What the model was sent**: {_size(len(view), turn.view_tokens)}")
        show_messages(view, needed)
    with st.container(key="reply"):
        st.markdown("**The recorded reply**" if run.needs is not None else "**The reply**")
        if reply := reply_to(presence, number):
            show_messages([reply], unfolded=True)
        else:
            st.caption(f"There was no reply: {plain(run.reason or run.ending.words)}.")
    download(
        "Download this prompt as JSON",
        f"prompt-{number}.json",
        lambda: json.dumps([entry.message for entry in view], indent=2),
        key="view.json",
        type="tertiary",
        help="The complete messages in OpenAI's chat format, ready to send to a model.",
    )


def _size(messages: int, tokens: int) -> str:
    return f"{counted(messages, 'message')}, {counted(tokens, 'token')}"


def reply_to(presence: Presence, turn: int) -> ListedMessage | None:
    reply = presence.reply(turn)
    return ListedMessage(presence.positions[turn - 1] + 1, reply) if reply else None


def _turn_control(opened: DiagnosedRun, first: int | None) -> int:
    """The turn to show. It starts at `first`, or else at the main cause's first miss."""
    last = len(opened.run.turns)
    if last == 1:
        return 1
    turns = [m.item.turn or m.turn for found in opened.findings[:1] for m in found.misses]
    first = first or min([last, *filter(None, turns)])
    return controls.number("Turn", "turn", first, 1, last, widget=st.slider)


def listed_view(presence: Presence, turn: int) -> list[ListedMessage]:
    entries = []
    for reference in next(islice(presence.transcript.references(), turn - 1, None)):
        message, original = presence.transcript.message(reference), presence.original(reference)
        if original is None:
            status = (
                MessageStatus.SUMMARISED
                if presence.is_summary(reference)
                else MessageStatus.IN_VIEW
            )
            entries.append(ListedMessage(None, message, status))
        else:
            status = (
                MessageStatus.IN_VIEW if presence.is_whole(reference) else MessageStatus.SHORTENED
            )
            entries.append(ListedMessage(original + 1, message, status))
    return entries
