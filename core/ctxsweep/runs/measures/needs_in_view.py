"""Which of a recording's needs are in view, from one model call to the next."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from langchain_core.messages import BaseMessage

from ctxsweep.runs.measures.needs import Needs
from ctxsweep.runtime.history.messages import from_openai, full_text_of
from ctxsweep.runtime.history.transcript import Transcript, apply_edit


class NeedsInView:
    """Tracks which needs are in view, reading only the messages that enter or leave it."""

    def __init__(
        self, needs: Needs, messages: Sequence[BaseMessage], transcript: Transcript
    ) -> None:
        """`messages` are the transcript's own."""
        self.view: list[int] = []
        self.references: set[int] = set()
        self.holders: dict[str, set[int]] = {}
        """For each string that is in view, the messages of the view that hold it."""
        self.appeared: list[str] = []
        self.vanished: list[str] = []
        """This and `appeared` are the latest call's changes to `holders`."""
        self._needs, self._messages, self._transcript = needs, messages, transcript
        self._calls = 0
        self._texts: dict[int, str] = {}
        self._left: dict[str, list[tuple[int, int]]] = defaultdict(list)

    def advance(self, turn: int) -> None:
        """Go on to the transcript's next view, which was made on this recorded turn."""
        edit = self._transcript.edits[self._calls]
        self._calls += 1
        # A view that only grew is not copied, which keeps the time linear for the baseline too.
        grew = edit[:1] == [[0, len(self.view)]]
        added = apply_edit(self.view, edit[grew:])
        entering = set(added) - self.references
        leaving = set() if grew else self.references.difference(added)
        self.view[len(self.view) if grew else 0 :] = added
        self.references |= entering
        self.references -= leaving
        self.appeared, self.vanished = [], []
        for reference in entering:
            for text in self._needs.held_in(self.text(reference)):
                if text not in self.holders:
                    self.holders[text] = set()
                    self.appeared.append(text)
                self.holders[text].add(reference)
        for reference in leaving:
            departure = (turn, reference)
            for text in self._needs.held_in(self.text(reference)):
                self._left[text].append(departure)
                self.holders[text].remove(reference)
                if not self.holders[text]:
                    del self.holders[text]
                    self.vanished.append(text)

    def departures(self, text: str) -> Iterator[tuple[int, int]]:
        """The turns on which a message with this text left the view, with it. Latest first."""
        return reversed(self._left.get(text, []))

    def text(self, reference: int) -> str:
        if reference not in self._texts:
            self._texts[reference] = full_text_of(
                self._messages[reference]
                if reference >= 0
                else from_openai(self._transcript.message(reference))
            )
        return self._texts[reference]
