"""Where each message of a run stood on each turn, read from its recorded views."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from enum import IntEnum
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import numpy.typing as npt

from ctxsweep.runs.measures.needs import holds
from ctxsweep.runs.records import Turn
from ctxsweep.runtime.history.fillers import FILLERS
from ctxsweep.runtime.history.messages import from_openai, full_text_of
from ctxsweep.runtime.history.transcript import Transcript


class MessageStatus(IntEnum):
    """How much of a message one turn's prompt held."""

    UNWRITTEN = 0
    ELSEWHERE = 1
    GONE = 2
    SUMMARISED = 3
    SHORTENED = 4
    IN_VIEW = 5


class Presence:
    """Which messages each prompt of a run held.

    It keeps ranges of turns, so that its size is proportional to the transcript's.
    """

    def __init__(self, transcript: Transcript, turns: Sequence[Turn]) -> None:
        self.transcript = transcript
        self.positions = [turn.position for turn in turns]
        self._stays = _stays_in_view(transcript)
        self._copies: dict[int | None, list[int]] = defaultdict(list)
        for number, source in enumerate(transcript.sources):
            self._copies[source].append(~number)
        notes = filter(self.is_summary, self._copies[None])
        note_stays = [stay for note in notes for stay in self._stays.get(note, ())]
        self._notes_written = {stay.start for stay in note_stays}
        self._has_note = np.zeros(len(turns) + 1, dtype=bool)
        for stay in note_stays:
            self._has_note[stay.start : stay.stop] = True
        self._threads = np.array(["", *(transcript.threads[p - 1] for p in self.positions)])
        self._holders: dict[str, list[int]] = {}

    def arrival(self, index: int) -> int:
        """The first turn that could see the message."""
        return bisect_right(self.positions, index) + 1

    def statuses(self, index: int) -> npt.NDArray[np.int8]:
        """A message's `MessageStatus`, indexed by turn. Place 0 is unused.

        It counts as summarised if a new note entered the view on the turn that it left.
        """
        row = np.full(len(self.positions) + 1, MessageStatus.GONE, dtype=np.int8)
        whole, copied = list(self._stays.get(index, ())), list[range]()
        for copy in self._copies.get(index, ()):
            (whole if self.is_whole(copy) else copied).extend(self._stays.get(copy, ()))
        arrival = self.arrival(index)
        departures = [stay.stop for stay in (*copied, *whole)] or [arrival]
        if folded := [turn for turn in departures if turn in self._notes_written]:
            row[min(folded) :][self._has_note[min(folded) :]] = MessageStatus.SUMMARISED
        row[self._threads != self.transcript.threads[index]] = MessageStatus.ELSEWHERE
        row[:arrival] = MessageStatus.UNWRITTEN
        for stays, status in ((copied, MessageStatus.SHORTENED), (whole, MessageStatus.IN_VIEW)):
            for stay in stays:
                row[stay.start : stay.stop] = status
        return row

    def status(self, index: int, turn: int) -> MessageStatus:
        return MessageStatus(self.statuses(index)[turn])

    def statuses_at(self, turn: int) -> list[MessageStatus]:
        """Of every message written before the turn."""
        return [self.status(index, turn) for index in range(self.positions[turn - 1])]

    def reply(self, turn: int) -> dict[str, Any] | None:
        after = self.transcript.messages[self.positions[turn - 1] :][:1]
        return after[0] if after and after[0]["role"] == "assistant" else None

    def holders(self, text: str) -> list[int]:
        """The references of the messages, copies and notes that hold the text word for word."""
        if text not in self._holders:
            self._holders[text] = [
                ref for ref, own in self._texts.items() if text and holds(own, text)
            ]
        return self._holders[text]

    def last_seen(self, references: Sequence[int], until: int) -> tuple[int, int] | None:
        """The latest turn up to `until` whose view had one of these, and which one it had."""
        return max(
            (
                (min(stay.stop - 1, until), reference)
                for reference in references
                for stay in self._stays.get(reference, ())
                if stay.start <= until
            ),
            default=None,
        )

    def original(self, reference: int) -> int | None:
        """The message of the history that a reference is, or is a copy of; None for a note."""
        return reference if reference >= 0 else self.transcript.sources[~reference]

    def is_summary(self, reference: int) -> bool:
        is_note = self.original(reference) is None
        return is_note and self.transcript.message(reference)["content"] not in FILLERS

    def is_whole(self, reference: int) -> bool:
        """Whether it is an original, or a copy that only adds to one, as stored facts do."""
        original = self.original(reference)
        if original is None or reference >= 0:
            return original is not None
        text, copied = self._texts[original], self._texts[reference]
        return len(copied) > len(text) > 0 and text in copied

    @cached_property
    def tasks(self) -> dict[str, int]:
        """The first human message of each thread."""
        tasks: dict[str, int] = {}
        for index, message in enumerate(self.transcript.messages):
            if message["role"] == "user":
                tasks.setdefault(self.transcript.threads[index], index)
        return tasks

    def task_at(self, turn: int) -> int | None:
        return self.tasks.get(self._threads[turn])

    @cached_property
    def _texts(self) -> dict[int, str]:
        references = range(-len(self.transcript.derived), len(self.transcript.messages))
        return {ref: full_text_of(from_openai(self.transcript.message(ref))) for ref in references}


def _stays_in_view(transcript: Transcript) -> dict[int, list[range]]:
    stays: dict[int, list[range]] = defaultdict(list)
    entered: dict[int, int] = {}
    previous: list[int] = []
    for turn, view in enumerate(chain(transcript.references(), [[]]), 1):
        only_grew = view[: len(previous)] == previous
        for reference in () if only_grew else entered.keys() - set(view):
            stays[reference].append(range(entered.pop(reference), turn))
        for reference in view[len(previous) :] if only_grew else view:
            entered.setdefault(reference, turn)
        previous = view
    return stays
