"""Chooses the lines, and the bare names, that are likeliest to be needed for their size."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from ctxsweep.runtime.strategies.builtin.workset.survey import Origin
from ctxsweep.runtime.strategies.builtin.workset.traits import Text, parts_of

# These were fitted on two sources of logs: see docs/results.md.
_USE_POWER, _NAME_AGE_POWER, _CROWD_POWER = 0.8, 0.55, 0.35
_FIGURE_WEIGHT = 0.4
_CHARACTER_WEIGHT, _WEIGHED_CHARACTERS = 0.0011, 40
_OWN_WEIGHT, _LINE_AGE_POWER, _SIZE_POWER = 5, 0.55, 0.5
_TOPICAL_WEIGHT = 4
_LEAST_USE = 0.1
_BARE_WORTH = 0.9
"""Of a name on its own. The rest of its worth comes with a line that holds it."""


@dataclass(slots=True)
class Candidate:
    source: Origin
    """The latest that holds it."""
    text: str
    names: tuple[str, ...]
    is_bare: bool
    weight: float = 0
    """Of a line, apart from its names."""
    size: int = field(init=False)

    def __post_init__(self) -> None:
        self.size = len(self.text) + (1 if self.is_bare else 3)


def ranked(gone: list[Origin], shown: list[Text], topical: dict[str, float]) -> Iterator[Candidate]:
    """Again and again, the entry that adds the most for each of its characters."""
    names, weights = _names(gone, set().union(*(text.spelled for text in shown)))
    entries = [*names, *_lines(gone, set().union(*(text.pieces for text in shown)), topical)]
    spelled: set[str] = set()

    def worth(entry: Candidate) -> float:
        if entry.is_bare:
            return (entry.text not in spelled) * weights[entry.text] * _BARE_WORTH / entry.size
        if not entry.names:  # Many have none, and this is the strategy's inner loop.
            return entry.weight / entry.size
        return (entry.weight + sum([weights.get(name, 0) for name in entry.names])) / entry.size

    heap = [(-worth(entry), number) for number, entry in enumerate(entries)]
    heapq.heapify(heap)
    while heap and heap[0][0]:
        promised, number = heapq.heappop(heap)
        entry = entries[number]
        if (now := worth(entry)) < -promised:
            heapq.heappush(heap, (-now, number))
            continue
        for part in (part for name in entry.names for part in parts_of(name)):
            if part in weights and not (entry.is_bare and part in spelled):
                weights[part] *= (1 - _BARE_WORTH) * entry.is_bare
                spelled.add(part)
        yield entry


def topical_names(sources: list[Origin]) -> dict[str, float]:
    """How often and how lately the agent and the user have spelled each name."""
    topical: dict[str, float] = defaultdict(float)
    for source in sources:
        for name in source.text.spelled if source.role in ("assistant", "user") else ():
            topical[name] += 1 / source.age
    return topical


def _names(gone: list[Origin], shown: set[str]) -> tuple[list[Candidate], dict[str, float]]:
    """A name weighs more if calls have used it, if it is recent, and if it stood among few."""
    latest: dict[str, Origin] = {}
    crowds: dict[str, int] = {}
    uses: Counter[str] = Counter()
    for source in gone:
        crowd = len(source.text.names)
        names = [name for name in source.text.names if name not in shown]
        for name in names:
            latest[name], crowds[name] = source, min(crowds.get(name, crowd), crowd)
        if source.is_arguments:
            uses.update(names)
    weights = {
        name: (_FIGURE_WEIGHT if name[0].isdigit() else 1)
        * (1 + uses[name]) ** _USE_POWER
        / source.age**_NAME_AGE_POWER
        / crowds[name] ** _CROWD_POWER
        for name, source in latest.items()
    }
    return [Candidate(source, name, (name,), True) for name, source in latest.items()], weights


def _lines(gone: list[Origin], shown: set[str], topical: dict[str, float]) -> list[Candidate]:
    """A line weighs more if the agent wrote it, if it recurs, and if it bears on the work."""
    entries: dict[str, Candidate] = {}
    counts: Counter[str] = Counter()
    for source in gone:
        weight = _CHARACTER_WEIGHT * (_OWN_WEIGHT if source.is_arguments else 1)
        weight *= (_LEAST_USE + min(source.use, 1)) ** 0.5 / source.age**_LINE_AGE_POWER
        weight /= (1 + len(source.text.text) / 1000) ** _SIZE_POWER
        counts.update(source.text.pieces.keys())
        for line, piece in source.text.pieces.items():
            if line not in shown:
                best = max(weight, entries.pop(line).weight) if line in entries else weight
                entries[line] = Candidate(source, piece.text, piece.names, False, best)
    for line, entry in entries.items():
        if not topical.keys().isdisjoint(entry.names):
            talk = max([topical.get(name, 0) for name in entry.names])
            entry.weight *= 1 + _TOPICAL_WEIGHT * min(talk, 1)
        is_one_name = entry.names == (line,)
        entry.weight *= counts[line] * min(len(line), _WEIGHED_CHARACTERS) * (not is_one_name)
    return list(entries.values())
