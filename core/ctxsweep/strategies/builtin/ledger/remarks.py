"""What the user and the agent have said: wishes and decisions, which need hold no value."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ctxsweep.history.counters import CJK
from ctxsweep.strategies.terms import SENTENCE_END

USER, AGENT = "User", "You"

_WORD = re.compile(rf"[{CJK}]|\b[^\W\d_{CJK}]{{2,}}\b")
_WHOLE_LINE = 200
_LONGEST = 400
_USER_WEIGHT = 3
_LEAD_IN_WEIGHT = 0.3
_AGE_POWER = 0.3


@dataclass(slots=True, eq=False)
class Remark:
    speaker: str
    text: str
    message_id: str | None
    turn: int
    words: frozenset[str]
    revises: Sequence[str] = ()
    """The earlier remarks that this one may change or withdraw."""

    @property
    def size(self) -> int:
        return len(self.speaker) + len(self.text) + 3

    @property
    def is_lead_in(self) -> bool:
        """A question or an announcement, whose point is in what follows."""
        return self.text.endswith(("?", ":", "？", "："))


class Remarks:
    """Ranked by how rare their words are in this conversation, so that routine talk sinks."""

    def __init__(self, capacity: int) -> None:
        self.kept: dict[str, Remark] = {}
        """By text, oldest first."""
        self._capacity = capacity
        self._word_counts: dict[str, int] = {}

    def add(self, speaker: str, text: str, message_id: str | None, turn: int) -> list[str]:
        """Take in a message. Returns the earlier remarks that it may revise."""
        revised = []
        for sentence in _sentences(text):
            words = frozenset(_WORD.findall(sentence.lower()))
            if len(words) < 2:
                continue
            remark = Remark(speaker, sentence, message_id, turn, words)
            for word in words:
                self._word_counts[word] = self._word_counts.get(word, 0) + 1
            self.kept.pop(sentence, None)
            if speaker == USER and not remark.is_lead_in:
                remark.revises = [
                    earlier.text
                    for earlier in self.kept.values()
                    if 2 * len(words & earlier.words) > min(len(words), len(earlier.words))
                    and earlier.message_id != message_id
                ]
                revised += remark.revises
            self.kept[sentence] = remark
            if len(self.kept) > 1.25 * self._capacity:
                best = set(self.ranked(turn)[: self._capacity])
                self.kept = {key: each for key, each in self.kept.items() if each in best}
        return revised

    def ranked(self, turn: int) -> list[Remark]:
        """Best first. A remark never ranks above a later one that may revise it."""
        scores: dict[str, float] = {}
        rarities: dict[frozenset[str], float] = {}
        for text, remark in self.kept.items():
            if (rarity := rarities.get(remark.words)) is None:
                # Sorted, since the order of a set would change the last digits from run to run.
                rarity = sum(sorted([1 / self._word_counts[word] for word in remark.words]))
                rarities[remark.words] = rarity
            score = rarity / (len(text) + 20) / (turn - remark.turn + 5) ** _AGE_POWER
            score *= _USER_WEIGHT if remark.speaker == USER else 1
            score *= _LEAD_IN_WEIGHT if remark.is_lead_in else 1
            for other in remark.revises:
                score = max(score, scores.get(other, 0))
            scores[text] = score
        return [self.kept[text] for text in sorted(scores, key=scores.__getitem__)[::-1]]


def _sentences(text: str) -> Iterator[str]:
    for line in text.split("\n"):
        for sentence in [line] if len(line) <= _WHOLE_LINE else SENTENCE_END.split(line):
            if len(sentence) <= _LONGEST:
                yield sentence.strip()
