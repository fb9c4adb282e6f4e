"""What the user and the agent have said: wishes and decisions, which need hold no value."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from ctxsweep.runtime.history.counters import CJK
from ctxsweep.runtime.strategies.terms import SENTENCE_END

USER, AGENT = "User", "You"

_WORD = re.compile(rf"[{CJK}]|\b[^\W\d_{CJK}]{{2,}}\b")
_LEADS = ("?", ":", "？", "：")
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
    is_lead_in: bool
    """A question or an announcement, whose point is in what follows."""
    revises: Sequence[str] = ()
    """The earlier remarks that this one may change or withdraw."""

    @property
    def size(self) -> int:
        return len(self.speaker) + len(self.text) + 3


class Remarks:
    """Ranked by how rare their words are in this conversation, so that routine talk sinks."""

    def __init__(self, capacity: int) -> None:
        self.kept: dict[str, Remark] = {}
        """By text, oldest first."""
        self._capacity = capacity
        self._word_counts: dict[str, int] = {}
        self._texts_with: defaultdict[str, set[str]] = defaultdict(set)

    def add(self, speaker: str, text: str, message_id: str | None, turn: int) -> list[Remark]:
        """Take in a message. Returns the earlier remarks that it may revise."""
        revised: list[Remark] = []
        counts = self._word_counts
        for sentence in _sentences(text):
            words = frozenset(_WORD.findall(sentence.lower()))
            if len(words) < 2:
                continue
            remark = Remark(speaker, sentence, message_id, turn, words, sentence.endswith(_LEADS))
            if sentence in self.kept:
                self._drop(sentence)
            if speaker == USER and not remark.is_lead_in:
                remark.revises = self._revised_by(remark)
                revised += [self.kept[earlier] for earlier in remark.revises]
            self.kept[sentence] = remark
            for word in words:
                counts[word] = counts.get(word, 0) + 1
                self._texts_with[word].add(sentence)
            if len(self.kept) > 1.25 * self._capacity:
                for worst in self._worst_first(turn)[: -self._capacity]:
                    self._drop(worst)
        return revised

    def _revised_by(self, remark: Remark) -> list[str]:
        """Those of other messages that have over half the words of the shorter one in common."""
        words, kept = remark.words, self.kept
        shared = Counter(chain.from_iterable(self._texts_with[word] for word in words))
        return [
            text
            for text, count in shared.items()
            if 2 * count > min(len(words), len(kept[text].words))
            and kept[text].message_id != remark.message_id
        ]

    def _drop(self, text: str) -> None:
        for word in self.kept.pop(text).words:
            self._texts_with[word].remove(text)

    def ranked(self, turn: int) -> list[Remark]:
        """Best first. A remark never ranks above a later one that may revise it."""
        return [self.kept[text] for text in reversed(self._worst_first(turn))]

    def _worst_first(self, turn: int) -> list[str]:
        scores: dict[str, float] = {}
        rarities: dict[frozenset[str], float] = {}
        for text, remark in self.kept.items():
            if (rarity := rarities.get(remark.words)) is None:
                # Sorted, since the order of a set would change the last digits from run to run.
                rarity = sum(sorted([1 / self._word_counts[word] for word in remark.words]))
                rarities[remark.words] = rarity
            score = rarity / (len(text) + 20) / (turn - remark.turn + 5) ** _AGE_POWER
            if remark.speaker == USER:
                score *= _USER_WEIGHT
            if remark.is_lead_in:
                score *= _LEAD_IN_WEIGHT
            for other in remark.revises:
                score = max(score, scores.get(other, 0))
            scores[text] = score
        return sorted(scores, key=scores.__getitem__)


def _sentences(text: str) -> Iterator[str]:
    for line in text.split("\n"):
        for sentence in [line] if len(line) <= _WHOLE_LINE else SENTENCE_END.split(line):
            if len(sentence) <= _LONGEST:
                yield sentence.strip()
