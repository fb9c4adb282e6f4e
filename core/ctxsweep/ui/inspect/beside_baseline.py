"""An evaluated run beside the baseline's, on the first turn where their replies differ."""

import streamlit as st

from ctxsweep.analysis.paired import baseline_for
from ctxsweep.analysis.results import Results
from ctxsweep.analysis.summary import Run
from ctxsweep.analysis.tasks import Gap, first_difference, gap_at_the_end
from ctxsweep.report.evaluation import gap_in_words
from ctxsweep.ui.inspect.choice import DiagnosedRun, open_run
from ctxsweep.ui.inspect.message_list import ListedMessage, show_messages
from ctxsweep.ui.inspect.turns import listed_view, reply_to
from ctxsweep.ui.navigation import link_to
from ctxsweep.ui.text import plain
from ctxsweep.ui.widgets import named


def show_beside_baseline(results: Results, chosen: Run, opened: DiagnosedRun) -> int | None:
    """Draw the comparison, and return the turn that is most worth reading."""
    other = next((r for r in baseline_for(chosen, results.runs) if r.cell == chosen.cell), None)
    if other is None or other.key == chosen.key or not opened.run.turns:
        return None
    baseline = open_run(results.sweep, other)
    if not baseline.run.turns:
        return None
    if (gap := first_difference(opened.presence, baseline.presence)) is None:
        st.info("This run made the same tool calls and gave the same final reply as the baseline.")
        return None
    with st.container(border=True, key="beside_baseline"):
        heading = f"It first differs from the baseline on turn {gap.turn}."
        st.markdown(f"**{heading}** {plain(gap_in_words(gap))}")
        _show_cut_messages(opened, gap)
        worth_reading = gap
        if (chosen.quality or 0) < (other.quality or 0) and not gap.used:
            last = gap_at_the_end(opened.presence, baseline.presence)
            if last.used:
                heading = f"It gave its final reply on turn {last.turn}."
                st.markdown(f"**{heading}** {plain(gap_in_words(last))}")
                _show_cut_messages(opened, last)
                worth_reading = last
        sides = ((chosen, opened), (other, baseline))
        for column, (run, own) in zip(st.columns(2), sides, strict=True):
            with column:
                _show_side(run, own, gap)
        place = {"series": other.series, "seed": other.seed, "turn": gap.turn}
        link_to("inspect", ":primary[Inspect the baseline's run]", None, **place)
    return worth_reading.turn


def _show_cut_messages(opened: DiagnosedRun, gap: Gap) -> None:
    if gap.messages:
        messages = opened.presence.transcript.messages
        show_messages(
            [ListedMessage(i + 1, messages[i], own) for i, own in gap.messages.items()], gap.used
        )


def _show_side(run: Run, opened: DiagnosedRun, gap: Gap) -> None:
    score = "no score" if run.quality is None else f"score {run.quality:.2f}"
    st.markdown(f"**{named(run.series)}** ({score})")
    if reply := reply_to(opened.presence, gap.turn):
        st.caption(f"Its reply on turn {gap.turn}:")
        show_messages([reply], unfolded=True)
    else:
        st.caption(f"It gave no reply on turn {gap.turn}: {plain(run.reason or run.ending.words)}.")
    st.caption(f"What the model was sent ({opened.run.turns[gap.turn - 1].view_tokens:,} tokens):")
    show_messages(listed_view(opened.presence, gap.turn), gap.used)
