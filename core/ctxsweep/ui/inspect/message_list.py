"""Messages as a list that folds. One element holds them all: a thousand widgets would crawl."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from itertools import groupby
from typing import Any

import streamlit as st

from ctxsweep.analysis.diagnosis_presence import MessageStatus
from ctxsweep.report.charts.presence import COLOURS
from ctxsweep.report.diagnosis import STATUS_WORDS
from ctxsweep.runs.measures.needs import holds
from ctxsweep.runtime.history.messages import is_text_block

MOST_MESSAGES, MOST_CHARACTERS = 1000, 20_000
_OPENING_MESSAGES, _PREVIEW_CHARACTERS = 10, 110
_ALWAYS_FIRST, _ALWAYS_LAST, _LEAST_FOLDED = 2, 4, 4
_STYLE = """<style>
.messages {overflow-y: auto; max-height: 30rem; font-size: .9rem}
.messages details {border-left: 5px solid; padding: .1rem .5rem; margin-bottom: 2px}
.messages summary {cursor: pointer; white-space: nowrap; overflow: hidden; text-overflow: ellipsis}
.messages summary span, .messages .away > summary > :is(b, i) {opacity: .75}
.messages details[open] > summary span {display: none}
.messages details > div {white-space: pre-wrap; overflow-wrap: anywhere; padding: .3rem 0}
.messages mark {background: #E69F0055; color: inherit}
</style>"""


@dataclass(frozen=True)
class ListedMessage:
    number: int | None
    """Its place in the history, from 1; None for a note that only a view held."""
    message: dict[str, Any]
    status: MessageStatus = MessageStatus.IN_VIEW


def show_messages(
    entries: Sequence[ListedMessage], marked: Iterable[str] = (), *, unfolded: bool = False
) -> None:
    """List the messages. Those with a `marked` text highlight it, and always stay in sight."""
    wanted = sorted(set(filter(None, marked)), key=len, reverse=True)
    left_out = max(len(entries) - MOST_MESSAGES, 0)
    if left_out:
        parts = [entries[:_OPENING_MESSAGES], entries[_OPENING_MESSAGES + left_out :]]
    else:
        parts = [entries]
    gap = f"<p><i>{left_out:,} messages are not listed.</i></p>"
    body = gap.join(_rows(part, wanted, unfolded) for part in parts)
    st.html(f'{_STYLE}<div class="messages">{body.encode(errors="replace").decode()}</div>')


def message_text(message: dict[str, Any]) -> str:
    """A message's text and tool calls. Other blocks, such as images, are only named."""
    content = message.get("content") or ""
    blocks: list[Any] = [content] if isinstance(content, str) else content
    lines = [
        (b if isinstance(b, str) else str(b.get("text", "")))
        if is_text_block(b)
        else f"[{b.get('type')}] {b.get('thinking', '')}".strip()
        for b in blocks
    ]
    for call in message.get("tool_calls", ()):
        lines.append(f"→ {call['function']['name']}")
        for name, value in json.loads(call["function"]["arguments"]).items():
            shown = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            lines.append(f"    {name}: " + shown.replace("\n", "\n        "))
    return "\n".join(filter(None, lines))


def _rows(entries: Sequence[ListedMessage], marked: list[str], unfolded: bool) -> str:
    """The list's HTML. Neighbours that were treated alike fold into one line."""
    rows = [(entry, *_row(entry, marked, unfolded)) for entry in entries]

    def kind(place: int) -> tuple[MessageStatus | None, int]:
        """The second part changes at a gap in the numbers, which no stretch spans."""
        entry, _, is_needed = rows[place]
        at_an_end = place < _ALWAYS_FIRST or place >= len(rows) - _ALWAYS_LAST
        stands_out = unfolded or is_needed or at_an_end or entry.number is None
        return (None, 0) if stands_out else (entry.status, (entry.number or 0) - place)

    parts = []
    for (status, _), places in groupby(range(len(rows)), kind):
        stretch = [rows[place] for place in places]
        inner = "".join(html for _, html, _ in stretch)
        if status is not None and len(stretch) >= _LEAST_FOLDED:
            ends = f"{stretch[0][0].number} to {stretch[-1][0].number}"
            heading = f"<b>{ends}</b> <i>{len(stretch):,} messages, {STATUS_WORDS[status]}</i>"
            inner = _details(heading, inner, status)
        parts.append(inner)
    return "".join(parts)


def _row(entry: ListedMessage, marked: list[str], unfolded: bool) -> tuple[str, bool]:
    """Its HTML, and whether it holds a marked text."""
    text, role = message_text(entry.message), str(entry.message["role"])
    marked = [wanted for wanted in marked if holds(text, wanted)]
    is_needed = bool(marked)
    if len(text) > MOST_CHARACTERS:
        text = f"{text[:MOST_CHARACTERS]}\n[{len(text) - MOST_CHARACTERS:,} more characters]"
    pieces = re.split(f"({'|'.join(map(re.escape, marked))})", text) if marked else [text]
    body = "".join(
        f"<mark>{escape(p)}</mark>" if n % 2 else escape(p) for n, p in enumerate(pieces)
    )
    title = f"{entry.number} {role}" if entry.number else "added by the strategy"
    heading = f"<b>{escape(title)}</b>"
    if entry.number and entry.status != MessageStatus.IN_VIEW:
        heading += f" <i>{STATUS_WORDS[entry.status]}</i>"
    if is_needed:
        heading += " <mark>needed</mark>"
    heading += f" <span>{escape(' '.join(text[:_PREVIEW_CHARACTERS].split()))}</span>"
    return _details(heading, f"<div>{body}</div>", entry.status, unfolded), is_needed


def _details(heading: str, body: str, status: MessageStatus, unfolded: bool = False) -> str:
    attributes = [f'style="border-color:{COLOURS[status]}"']
    if unfolded:
        attributes.append("open")
    if status <= MessageStatus.GONE:
        attributes.append('class="away"')
    return f"<details {' '.join(attributes)}><summary>{heading}</summary>{body}</details>"
