"""Writes one document at a time, from made-up sentences or from a user's passages.

Each document draws from a generator of its own, so a longer corpus is a shorter one with more
irrelevant documents mixed in, and nothing else changed.
"""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product

from ctxsweep.agent.documents.passages import Span, sentences
from ctxsweep.agent.scenarios.report.user_documents import unpack
from ctxsweep.agent.scenarios.report.wording import Wording

DOCUMENT_TOKENS = 650
"""The mean size of an irrelevant document, at which the sizes below hold."""
_RELEVANT_CHARACTERS = 1200
_IRRELEVANT_CHARACTERS = (1200, 4000)


@dataclass(frozen=True)
class Document:
    """A document that the agent can search for and read."""

    id: str
    title: str
    text: str
    rank: float


class DocumentWriter:
    """Generates the documents of one seed."""

    def __init__(self, wording: Wording, seed: int, tokens: int, spare: Sequence[bytes]) -> None:
        self.wording, self.seed = wording, seed
        self._scale = tokens / DOCUMENT_TOKENS
        self._passages = random.Random(f"passages {seed}").sample(spare, len(spare))

    @property
    def relevant_size(self) -> int:
        """The size of a relevant document, in characters.

        It never grows, so that a run with no other documents fits 4,000 tokens.
        """
        return round(_RELEVANT_CHARACTERS * min(self._scale, 1))

    def any_size(self, rng: random.Random) -> int:
        return round(rng.randint(*_IRRELEVANT_CHARACTERS) * self._scale)

    def passage(self, number: int) -> str:
        """The user's passage with this number, in this seed's order. Empty if there are none."""
        return unpack(self._passages[number % len(self._passages)]) if self._passages else ""

    def document(
        self, doc_id: str, subject: str, lines: list[str], characters: int = 0, passage: str = ""
    ) -> Document:
        """Make a document from the given lines.

        With a size, the lines are planted in the passage or else in made-up text.
        """
        wording, rng = self.wording, random.Random(f"document {self.seed} {doc_id}")
        rank, title = rng.random(), rng.choice(wording.titles.split())
        room = characters - sum(map(len, lines))
        if passage:
            lines = _planted(lines, passage, room, rng)
        elif characters:
            lines = [*lines, *self.filler(room, rng)]
            rng.shuffle(lines)
        framed = [wording.header.format(doc_id, subject), *lines, wording.footer.format(doc_id)]
        return Document(doc_id, title, "\n".join(framed), rank)

    def filler(self, characters: int, rng: random.Random) -> list[str]:
        made_up, paragraphs = _made_up_sentences(self.wording), []
        while characters > 0:
            paragraphs.append(" ".join(rng.choices(made_up, k=min(3, 1 + characters // 160))))
            characters -= len(paragraphs[-1])
        return paragraphs


def _planted(facts: list[str], passage: str, room: int, rng: random.Random) -> list[str]:
    """A text with each fact on a line of its own, between filler sentences."""
    ends = [0, *(end for _, end in sentences(passage) if end <= room)]
    places = sorted(rng.choices(ends, k=len(facts)))
    lines = [((at, at), fact) for at, fact in zip(places, facts, strict=True)]
    return spliced(passage[: ends[-1]], lines)


def spliced(passage: str, lines: Iterable[tuple[Span, str]]) -> list[str]:
    """The passage, with each span replaced by a line of its own. The spans come in order."""
    parts, done = [], 0
    for (start, end), line in lines:
        parts += [passage[done:start].strip(), line]
        done = end
    return [part for part in [*parts, passage[done:].strip()] if part]


@cache
def _made_up_sentences(wording: Wording) -> list[str]:
    parts = product(wording.openings, wording.actions, wording.closings)
    return [" ".join(sentence) + "." for sentence in parts]
