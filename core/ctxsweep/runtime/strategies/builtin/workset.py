from collections import defaultdict
from collections.abc import Iterator

from pydantic import Field

from ctxsweep.runtime.strategies.fitting import Cutter
from ctxsweep.runtime.strategies.notes.ranking import Priorities
from ctxsweep.runtime.strategies.notes.sources import Source
from ctxsweep.runtime.strategies.notes.strategy import NoteStrategy, Shares

_RECENT_SHARE = 0.1
_FEWEST_LINES, _LEAST_FRESH, _LEAST_ACTIVITY = 3, 0.3, 0.2
_SMALL_NOTE = 1000
"""Tokens. A note of this size costs little, so it may use whatever room is left."""
_LEAST_NOTE_SHARE = 0.4
_USUAL_REUSE = 0.1
"""The share of a coding agent's calls that use an old value. From here up, the note is full."""
_OLD = 8
"""The age from which a value is old: a quarter of the budget."""


class Workset(NoteStrategy):
    """The newest messages, the reads and writes that are still in use, and a small note."""

    name = "workset"
    summary = "Keeps what is in use whole, the user's words, and the lines likely to be needed."
    priorities = Priorities(line=1, value_alone=0.65)

    keep_share: float = Field(
        0.4, ge=0, le=0.9, description="The largest share of the room that is filled after a cut."
    )
    whole_share: float = Field(
        0.45,
        ge=0,
        le=0.9,
        description="The share of that which older reads and writes may take, once the newest "
        "messages and the user's words are in.",
    )

    @property
    def shares(self) -> Shares:
        recent = self.keep_share * _RECENT_SHARE
        return Shares(recent=recent, older=self.keep_share - recent)

    def keep_whole(
        self, cutter: Cutter, start: int, sources: list[Source], tokens: float
    ) -> tuple[list[int], float]:
        older = [index for _, index in sorted(_worths(sources), reverse=True) if index < start]
        whole, used = cutter.select(older, tokens * self.whole_share)
        needed = min(_LEAST_NOTE_SHARE + _reuse(sources) / _USUAL_REUSE, 1)
        for_excerpts = max(tokens * (1 - self.whole_share) * needed, _SMALL_NOTE)
        return whole, min(for_excerpts, tokens - used)


def _worths(sources: list[Source]) -> Iterator[tuple[float, int]]:
    """How likely an edit is to copy from each read and write, and the index of its message.

    Files count, and so does any other document that the agent has written to. A text is worth
    less for each of its lines that a later one on the same document repeats.
    """
    calls = [source.call for source in sources if source.call]
    documents = {call.target for call in calls if call.is_on_a_file or call.written}
    later: dict[str, set[str]] = defaultdict(set)
    for source in reversed(sources):
        call, lines = source.call, source.text.lines
        if not (call and call.target and call.target in documents) or source.failed:
            continue
        # The document's text is in the arguments of a write, and in the result of a read.
        if source.role != ("call" if call.written else "tool") or len(lines) < _FEWEST_LINES:
            continue
        fresh = len(lines.keys() - later[call.target]) / len(lines)
        later[call.target].update(lines)
        if fresh >= _LEAST_FRESH:
            yield fresh * (_LEAST_ACTIVITY + min(source.activity, 1)) / source.age, source.index


def _reuse(sources: list[Source]) -> float:
    """The share of calls that used a value which had last appeared long before."""
    last_seen: dict[str, float] = {}
    calls = reuses = 0
    for source in sources:
        values = source.text.values
        if source.role == "call":
            calls += 1
            reuses += any(last_seen.get(value, 0) > source.age + _OLD for value in values)
        last_seen.update(dict.fromkeys(values, source.age))
    return reuses / max(calls, 1)
