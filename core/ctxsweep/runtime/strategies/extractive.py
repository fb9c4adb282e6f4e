"""The offline summariser: it picks whole lines by the statistics of the text, and loses the rest.

It knows no scenario and no language. A line is worth the terms that it adds to those already
picked. Rare terms count for more, and so do those that hold a digit or an underscore, what was said
rather than looked up, and what is recent.
"""

import heapq
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from langchain_core.messages import BaseMessage

from ctxsweep.runtime.history.messages import calls_of, is_note, leaves, role_of, text_of
from ctxsweep.runtime.strategies.terms import QUOTE, pieces_of, terms_of

_HEADINGS = {
    "user": "The user said:",
    "assistant": "The assistant said:",
    "call": "Calls already made:",
    "tool": "From tool results:",
    "system": "From system messages:",
    "notes": "From earlier notes:",
}
_KINDS = {heading: kind for kind, heading in _HEADINGS.items()}
_SPOKEN = ("user", "assistant", "system", "notes")
_SPOKEN_WEIGHT = 2
_VALUE_WEIGHT = 3
_OLDEST_WEIGHT = 0.75
_LONGEST_LINE = 300
_LONGEST_CALL = 100
_VALUE = re.compile(r"[\d_]")

Line = tuple[str, str]
"""A key of `_HEADINGS`, and the text."""


def extract(messages: Iterable[BaseMessage], limit: int, count_text: Callable[[str], int]) -> str:
    """At most `limit` tokens of these messages, which may hold an earlier summary."""
    lines = list(dict.fromkeys(line for message in messages for line in _lines(message)))
    headings = "\n".join(sorted({_HEADINGS[kind] for kind, _ in lines}))
    picked = _pick(lines, limit - count_text(headings), count_text)
    while count_text(text := _render([lines[i] for i in sorted(picked)])) > limit and picked:
        picked.pop()
    return text


def _lines(message: BaseMessage) -> Iterator[Line]:
    role = role_of(message)
    if is_note(message):
        yield from _lines_of_note(text_of(message))
    else:
        kind = role if role in _HEADINGS else "tool"
        yield from ((kind, piece) for piece in pieces_of(text_of(message), _LONGEST_LINE))
    for call in calls_of(message):
        arguments = " ".join(", ".join(leaves(call["args"])).split())
        yield "call", f"{call['name']}({arguments[:_LONGEST_CALL]})"


def _lines_of_note(text: str) -> Iterator[Line]:
    """Only here does a heading count, and `_quoted` lets no other line look like one."""
    kind = "notes"
    for line in text.splitlines():
        if line in _KINDS:
            kind = _KINDS[line]
        else:
            yield from ((kind, p) for p in pieces_of(line.removeprefix(QUOTE), _LONGEST_LINE))


def _pick(lines: list[Line], room: int, count_text: Callable[[str], int]) -> list[int]:
    """Greedy coverage, best line first."""
    terms = [set(terms_of(text)) for _, text in lines]
    weights = {
        term: math.log(1 + len(lines) / count) * (_VALUE_WEIGHT if _VALUE.search(term) else 1)
        for term, count in Counter(term for found in terms for term in found).items()
    }
    costs = [count_text(f"{_quoted(*line)}\n") for line in lines]
    covered: set[str] = set()

    def worth(i: int) -> float:
        spoken = _SPOKEN_WEIGHT if lines[i][0] in _SPOKEN else 1
        recency = _OLDEST_WEIGHT + (1 - _OLDEST_WEIGHT) * i / len(lines)
        # fsum, because a plain sum over a set would depend on the process's hash seed.
        added = math.fsum(weights[term] for term in terms[i] - covered)
        return added * spoken * recency / (costs[i] + 5)  # The 5 holds back bare fragments.

    queue = [(-worth(i), i) for i in range(len(lines))]
    heapq.heapify(queue)
    picked = []
    while queue:
        _, i = heapq.heappop(queue)
        if costs[i] > room or not (now := worth(i)):
            continue
        if queue and now < -queue[0][0]:
            heapq.heappush(queue, (-now, i))
            continue
        picked.append(i)
        covered |= terms[i]
        room -= costs[i]
    return picked


def _quoted(kind: str, text: str) -> str:
    """Only the user's own words stand without the mark."""
    is_plain = kind == "user" and text not in _KINDS and not text.startswith(QUOTE)
    return text if is_plain else QUOTE + text


def _render(lines: list[Line]) -> str:
    sections = {kind: [_quoted(of, text) for of, text in lines if of == kind] for kind in _HEADINGS}
    return "\n".join(
        "\n".join([_HEADINGS[kind], *texts]) for kind, texts in sections.items() if texts
    )
