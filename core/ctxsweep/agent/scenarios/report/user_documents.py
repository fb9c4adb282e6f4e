"""A user's documents and questions, cut down to what a run can need and packed for workers."""

import hashlib
import zlib
from dataclasses import astuple, dataclass, replace
from pathlib import Path

from ctxsweep.agent.documents.answers import AnsweredQuestion, find_answers
from ctxsweep.agent.documents.folder import read_folder
from ctxsweep.agent.documents.passages import cut_into_passages
from ctxsweep.agent.documents.questions import read_questions
from ctxsweep.agent.scenarios.document_tools import pattern
from ctxsweep.agent.scenarios.report.wording import Wording

MOST_SPARE = 600
"""More passages than the longest run reads."""
_CHARACTERS_PER_TOKEN = 4


@dataclass(frozen=True, repr=False)
class UserDocuments:
    """A user's passages and answered questions.

    Each passage is packed on its own, so that a run unpacks only those that it reads.
    """

    spare: tuple[bytes, ...]
    """The passages that answer no question."""
    answering: tuple[bytes, ...]
    answers: tuple[AnsweredQuestion, ...]
    """Each points into `answering`."""
    digest: str

    def answering_tokens(self, questions: int) -> int:
        """About how much a run reads to answer that many of the questions."""
        characters = sum(len(unpack(passage)) for passage in self.answering)
        share = min(1, questions / len(self.answering)) if self.answering else 0
        return round(characters * share / _CHARACTERS_PER_TOKEN)


def unpack(passage: bytes) -> str:
    return zlib.decompress(passage).decode()


def load_user_documents(
    corpus: Path, questions: Path | None, wording: Wording, tokens: int, notices: list[str]
) -> UserDocuments:
    asked = read_questions(questions, notices) if questions else []
    passages = {
        _disarmed(passage, wording)
        for paragraphs in read_folder(corpus, notices, questions)
        for passage in cut_into_passages(paragraphs, tokens * _CHARACTERS_PER_TOKEN)
    }
    # In an order that owes nothing to the files' names, and whose start is a fair sample.
    ordered = sorted(passages, key=lambda passage: hashlib.sha256(passage.encode()).digest())
    found = find_answers(asked, ordered, notices) if asked else []
    used = {at: place for place, at in enumerate(sorted({answer.passage for answer in found}))}
    quotes = {ordered[answer.passage][slice(*answer.span)].strip() for answer in found}
    spare: list[str] = []
    for passage in ordered:
        # A copy of an answering sentence elsewhere would help a real model and not the simulated.
        if len(spare) < MOST_SPARE and not any(quote in passage for quote in quotes):
            spare.append(passage)
    answering = [ordered[at] for at in used]
    answers = tuple(replace(answer, passage=used[answer.passage]) for answer in found)
    content = ascii([spare, answering, list(map(astuple, answers))])
    return UserDocuments(
        spare=tuple(zlib.compress(passage.encode()) for passage in spare),
        answering=tuple(zlib.compress(passage.encode()) for passage in answering),
        answers=answers,
        digest=hashlib.sha256(content.encode()).hexdigest()[:24],
    )


def _disarmed(passage: str, wording: Wording) -> str:
    """The text with no-break spaces in any phrase that the simulated model would act on.

    A document that quotes a run must not steer this one. A no-break space looks the same.
    """
    for template in (wording.progress, wording.task, wording.decision):
        passage = pattern(template).sub(lambda line: line[0].replace(" ", "\xa0"), passage)
    return passage
