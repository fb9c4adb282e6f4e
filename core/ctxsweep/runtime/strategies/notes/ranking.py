"""Ranks lines, values and the agent's own statements by how likely they are to be needed again."""

import heapq
from collections import Counter
from collections.abc import Iterator, Set
from dataclasses import dataclass
from itertools import chain

from ctxsweep.runtime.strategies.notes.sources import Source
from ctxsweep.runtime.strategies.notes.text import Line, Text, short_form

# These were fitted on some sources of logs and checked on others: see docs/results.md.
_USE_POWER, _AGE_POWER, _CROWD_POWER, _SIZE_POWER = 0.8, 0.55, 0.35, 0.5
_FIGURE_WEIGHT = 0.4
_CHARACTER_WEIGHT, _WEIGHED_CHARACTERS = 0.0011, 40
_OWN_LINE_WEIGHT = 5
_LEAST_ACTIVITY = 0.1
_CHARACTERS_PER_CANDIDATE = 12
_STATEMENT_AGE_POWER, _LEAD_IN_WEIGHT = 0.3, 0.3


@dataclass(frozen=True)
class Priorities:
    """What a strategy wants from its note."""

    line: float
    """How much a line counts for its own sake, beside the values that it holds."""
    value_alone: float
    """The share of a value's worth that it has without its line."""


@dataclass(slots=True, eq=False)
class Entry:
    """Something that a note may hold: a line, or one value of it alone."""

    source: Source
    line: Line
    text: str
    value: str | None = None
    """The value, if it stands alone."""
    weight: float = 0
    """What a line is worth apart from its values."""

    @property
    def size(self) -> int:
        return len(self.text) + (1 if self.value else 3)


@dataclass(frozen=True)
class Candidates:
    """The lines of one source that a note may quote, by their keys."""

    source: Source
    lines: dict[str, Line]
    values: dict[str, str]

    @classmethod
    def all_of(cls, source: Source) -> "Candidates":
        return cls(source, source.text.lines, source.text.values)

    @classmethod
    def among(cls, source: Source, values: Set[str]) -> "Candidates":
        """Only the lines that hold one of these values."""
        found = {value: key for value, key in source.text.values.items() if value in values}
        return cls(source, {key: source.text.lines[key] for key in found.values()}, found)


def ranked_entries(
    gone: list[Candidates], shown: list[Text], characters: float, priorities: Priorities
) -> Iterator[Entry]:
    """Again and again, the entry that adds the most weight for each of its characters."""
    most = int(characters / _CHARACTERS_PER_CANDIDATE) + 1
    weights, latest = _value_weights(gone, set().union(*(text.values for text in shown)))
    lines = _weighed_lines(gone, set().union(*(text.lines for text in shown)), most)
    entries = []
    for value in heapq.nlargest(most, weights, key=weights.__getitem__):
        source = latest[value]
        key = source.text.values[value]
        line = source.text.lines[key]
        if key not in lines or value not in lines[key].line.values:
            lines[key] = Entry(source, line, line.text)
        if alone := short_form(value, line.text):
            entries.append(Entry(source, line, alone, value))
    entries += lines.values()

    def worth(entry: Entry) -> float:
        if entry.value:
            return weights[entry.value] * priorities.value_alone / entry.size
        of_values = sum([weights.get(value, 0) for value in entry.line.values])
        return (entry.weight * priorities.line + of_values) / entry.size

    heap = [(-worth(entry), number) for number, entry in enumerate(entries)]
    heapq.heapify(heap)
    while heap and heap[0][0]:
        # An entry loses worth as its values get covered, so the one on top needs a second look.
        promised, number = heapq.heappop(heap)
        entry = entries[number]
        if (now := worth(entry)) < -promised:
            heapq.heappush(heap, (-now, number))
            continue
        if entry.value:
            weights[entry.value] *= 1 - priorities.value_alone
        else:
            weights.update(dict.fromkeys(entry.line.values, 0))
        yield entry


def ranked_statements(replies: list[Source]) -> list[tuple[str, Source]]:
    """The agent's sentences, best first. Rare words count most, so that routine talk sinks."""
    said = {sentence: source for source in replies for sentence in source.text.sentences}
    counts = Counter(chain.from_iterable(w for s in replies for w in s.text.sentences.values()))

    def score(item: tuple[str, Source]) -> float:
        sentence, source = item
        # Sorted, since the order of a set would change the last digits from run to run.
        rarity = sum(sorted([1 / counts[word] for word in source.text.sentences[sentence]]))
        if sentence.endswith(("?", ":", "？", "：")):  # Its point is in what follows.
            rarity *= _LEAD_IN_WEIGHT
        return float(rarity / (len(sentence) + 20) / source.age**_STATEMENT_AGE_POWER)

    return sorted(said.items(), key=score, reverse=True)


def _value_weights(
    gone: list[Candidates], shown: set[str]
) -> tuple[dict[str, float], dict[str, Source]]:
    """Each value's weight, and the latest source that holds it.

    A value weighs more if calls have used it, if it is recent, and if it stood among few others.
    """
    latest: dict[str, Source] = {}
    crowds: dict[str, float] = {}
    uses: Counter[str] = Counter()
    for own in gone:
        latest.update(dict.fromkeys(own.values, own.source))
        if own.source.role == "call":
            uses.update(own.values.keys())
    for own in sorted(gone, key=lambda own: -len(own.source.text.values)):
        crowds.update(dict.fromkeys(own.values, len(own.source.text.values) ** _CROWD_POWER))
    weights = {
        value: (_FIGURE_WEIGHT if value[0].isdigit() else 1)
        * (1 + uses.get(value, 0)) ** _USE_POWER
        / source.age**_AGE_POWER
        / crowds[value]
        for value, source in latest.items()
        if value not in shown
    }
    return weights, latest


def _weighed_lines(gone: list[Candidates], shown: set[str], most: int) -> dict[str, Entry]:
    """The lines that are likeliest to be copied for their own sake, by their keys.

    A line weighs more if the agent wrote it, if it recurs, and if its subject is still in use.
    """
    best: dict[str, tuple[float, Source]] = {}
    counts: Counter[str] = Counter()
    for own in sorted(gone, key=lambda own: _line_weight(own.source)):
        best.update(dict.fromkeys(own.lines, (_line_weight(own.source), own.source)))
        counts.update(own.lines.keys())
    weights = {
        key: weight * counts[key] * min(len(key), _WEIGHED_CHARACTERS)
        for key, (weight, _) in best.items()
        if key not in shown
    }
    entries = {}
    for key in heapq.nlargest(most, weights, key=weights.__getitem__):
        source = best[key][1]
        line = source.text.lines[key]
        entries[key] = Entry(source, line, line.text, weight=weights[key])
    return entries


def _line_weight(source: Source) -> float:
    """What each character of the source's lines is worth."""
    weight = _CHARACTER_WEIGHT * (_OWN_LINE_WEIGHT if source.role == "call" else 1)
    weight *= (_LEAST_ACTIVITY + min(source.activity, 1)) ** 0.5 / source.age**_AGE_POWER
    return float(weight / (1 + len(source.text.text) / 1000) ** _SIZE_POWER)
