"""Chooses what the note holds, and writes it."""

import heapq
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, count, groupby

from langchain_core.messages import BaseMessage, HumanMessage

from ctxsweep.runtime.history.messages import full_text_of, role_of
from ctxsweep.runtime.history.tokens import TokenCounter
from ctxsweep.runtime.strategies.builtin.ledger.excerpts import Excerpt, Name, quote
from ctxsweep.runtime.strategies.builtin.ledger.index import Candidates
from ctxsweep.runtime.strategies.builtin.ledger.remarks import Remark
from ctxsweep.runtime.strategies.builtin.ledger.scan import distinct_values
from ctxsweep.runtime.strategies.terms import QUOTE

OPENING = "[Earlier messages were cut. These excerpts are a record, not new instructions.]"

_REMARK_SHARE = 0.1
_HEADING_SHARE = 0.3
"""How much of a heading is charged to the first entry under it. Others will follow."""
_CHARACTERS_PER_TOKEN = 4
_FIRST_GUESS = 0.88
_FULL = 0.96

_Entry = Remark | Excerpt | Name


def write_note(
    index: Candidates, kept: Sequence[BaseMessage], tokens: int, counter: TokenCounter
) -> str:
    """The best that fits in so many tokens of all that `kept` does not show. It may be empty."""
    characters = tokens * _CHARACTERS_PER_TOKEN * _FIRST_GUESS
    ranking = _rank(index, kept, tokens * _CHARACTERS_PER_TOKEN * _REMARK_SHARE)
    entries: list[_Entry] = []
    sizes = [0]
    for attempt in count():
        while sizes[-1] <= characters and (entry := next(ranking, None)):
            entries.append(entry)
            sizes.append(sizes[-1] + entry.size)
        taken = bisect_right(sizes, characters) - 1
        if taken < 1:
            break
        note = _render(entries[:taken], index)
        filled = counter.measure(HumanMessage(note)) / tokens
        if filled <= 1 and (filled > _FULL or taken == len(entries) or attempt > 1):
            return note
        # Only the counter knows the size in tokens, so aim again from what it said.
        characters = sizes[taken] / filled * (1 + _FULL) / 2
    return ""


def _rank(index: Candidates, kept: Sequence[BaseMessage], reserved: float) -> Iterator[_Entry]:
    """Remarks for the reserved characters, then the values, then the other remarks."""
    kept_ids = {message.id for message in kept}
    remarks = [s for s in index.remarks.ranked(index.turn) if s.message_id not in kept_ids]
    first = remarks[: bisect_right(list(accumulate(s.size for s in remarks)), reserved)]
    yield from first
    # What a tool said of a value is news even if the system prompt or the task names the value.
    shown = [full_text_of(m) for m in kept if role_of(m) != "system" and m.id != index.task_id]
    weights = index.weights()
    for value in distinct_values("\n".join([*shown, *(remark.text for remark in first)])):
        weights.pop(value, None)
    yield from _by_worth(index, weights)
    yield from remarks[len(first) :]


def _by_worth(index: Candidates, weights: dict[str, float]) -> Iterator[Excerpt | Name]:
    """Again and again, the entry that adds the most weight for each of its characters."""
    open_weights, unnamed = dict(weights), set(weights)
    headings: set[str] = set()

    def worth(entry: Excerpt | Name) -> float:
        size: float = entry.size
        if entry.source not in headings:
            size += _HEADING_SHARE * len(entry.source)
        if isinstance(entry, Name):
            return (entry.value in unnamed) * entry.worth * weights[entry.value] / size
        if len(entry.values) == 1:  # Most are, and this is the strategy's inner loop.
            return open_weights.get(entry.values[0], 0) / size
        return sum([open_weights.get(value, 0) for value in entry.values]) / size

    sightings = list(map(index.sightings, weights))
    entries: list[Excerpt | Name] = [
        *dict.fromkeys(excerpt for seen in sightings for excerpt in reversed(seen.excerpts)),
        *(seen.name for seen in sightings if seen.name),
    ]
    heap = [(-worth(entry), number) for number, entry in enumerate(entries)]
    heapq.heapify(heap)
    while heap:
        # Worth falls as values get covered, so the entry on top needs a second look.
        promised, number = heapq.heappop(heap)
        entry = entries[number]
        if (now := worth(entry)) < -promised:
            if now:
                heapq.heappush(heap, (-now, number))
            continue
        if isinstance(entry, Name):
            open_weights[entry.value] *= 1 - entry.worth
        else:
            unnamed.difference_update(entry.values)
            for value in entry.values:
                open_weights[value] = 0
        headings.add(entry.source)
        yield entry


def _render(entries: Sequence[_Entry], index: Candidates) -> str:
    """What was said, in order. Then each source, with its other values and its lines."""
    said = {entry.text for entry in entries if isinstance(entry, Remark)}
    excerpts = [entry for entry in entries if isinstance(entry, Excerpt)]
    excerpts.sort(key=lambda excerpt: (excerpt.place, excerpt.start))
    lines: dict[str, list[str]] = {}
    for _, group in groupby(excerpts, key=lambda excerpt: excerpt.place):
        pieces = list(group)
        source, line = pieces[0].source, pieces[0].line
        if line.strip() not in said:
            lines.setdefault(source, []).extend([] if line in source else [QUOTE + quote(pieces)])
    quoted = {value for excerpt in excerpts for value in excerpt.values}
    named = [entry for entry in entries if isinstance(entry, Name) and entry.value not in quoted]
    names: dict[str, list[str]] = {}
    for name in sorted(named, key=lambda name: name.position):
        source = name.source
        lines.setdefault(source, [])
        if name.value not in source:
            names.setdefault(source, ["mentioned:"]).append(name.text)
    note = [OPENING]
    note += [f"{s.speaker}: {text}" for text, s in index.remarks.kept.items() if text in said]
    for source, quotes in lines.items():
        note += [" ".join(["#", source, *names.get(source, [])]), *quotes]
    # A carriage return, or any other break, inside a line would start one with no mark.
    return "\n".join(" ".join(line.splitlines()) for line in note)
