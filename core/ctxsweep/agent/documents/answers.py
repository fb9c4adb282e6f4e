"""Finds, for each question, the sentence in the documents that answers it."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from ctxsweep.agent.answers import UNSPACED, holds_answer, letters_of
from ctxsweep.agent.documents.passages import Span, sentences
from ctxsweep.agent.documents.questions import Question
from ctxsweep.runtime.errors import InputError

_TERM = re.compile(rf"{UNSPACED.pattern}|[^\W_]{{3,}}")
_MOST_PASSAGES = 20
"""How many of the passages that hold an answer are searched for its best sentence."""
_YES_OR_NO = {"yes", "no", "true", "false", "sí", "si"}


@dataclass(frozen=True)
class AnsweredQuestion:
    """A user's question, with the place in the documents that answers it."""

    question: str
    answer: str
    passage: int
    span: Span


def find_answers(
    questions: Sequence[Question], passages: Sequence[str], notices: list[str]
) -> list[AnsweredQuestion]:
    """For each question, the sentence with its answer that shares the most words with it."""
    index = _PassageIndex(passages)
    found, lost = [], []
    for question in questions:
        places = sorted(index.places(question), key=lambda place: -place[0])
        if not places:
            lost.append(question)
            continue
        score, passage, (start, end) = places[0]
        unclear = len(places) > 1 and score == places[1][0]
        if not question.evidence and (unclear or question.answer.casefold() in _YES_OR_NO):
            notices.append(
                f"{question.place}: took {passages[passage][start:end].strip()!r} to answer "
                f"{question.text!r}. If it does not, quote the sentence that does as `evidence`"
            )
        found.append(AnsweredQuestion(question.text, question.answer, passage, (start, end)))
    if lost:
        raise InputError(_not_found(lost))
    return found


class _PassageIndex:
    """An index of the passages, for finding where an answer stands."""

    def __init__(self, passages: Sequence[str]) -> None:
        self.passages = passages
        self.letters = [letters_of(passage) for passage in passages]
        self.terms = [_terms(passage) for passage in passages]
        self.counts = Counter(term for terms in self.terms for term in terms)

    def places(self, question: Question) -> Iterator[tuple[float, int, Span]]:
        """(score, passage, span) for each place that may answer it."""
        wanted, asked = question.evidence or question.answer, _terms(question.text)
        letters = letters_of(wanted)
        scores = {
            at: self._weight(asked & self.terms[at])
            for at, passage in enumerate(self.letters)
            if letters and letters in passage
        }
        ranked = sorted(scores, key=lambda at: -scores[at])
        holding = (at for at in ranked if holds_answer(self.passages[at], wanted))
        for at in islice(holding, _MOST_PASSAGES):
            for start, end in _spans_holding(self.passages[at], wanted):
                shared = asked & _terms(self.passages[at][start:end])
                yield scores[at] + 2 * self._weight(shared), at, (start, end)

    def _weight(self, terms: set[str]) -> float:
        """A score for shared words, in which rare ones count most."""
        return math.fsum(math.log(1 + len(self.passages) / (self.counts[t] or 1)) for t in terms)


def _spans_holding(passage: str, wanted: str) -> list[Span]:
    """The sentences that hold the answer, or else the shortest run of sentences that does."""
    spans = list(sentences(passage))

    def holds(start: int, end: int) -> bool:
        return holds_answer(passage[start:end], wanted)

    if single := [span for span in spans if holds(*span)]:
        return single
    end = next(end for _, end in spans if holds(0, end))
    return [next((start, end) for start, _ in reversed(spans) if holds(start, end))]


def _not_found(lost: Sequence[Question]) -> str:
    first = lost[0]
    if first.evidence:
        cause = f"the evidence {first.evidence[:80]!r} is in no document, or in no one passage"
        advice = "Quote one sentence, word for word"
    else:
        cause = f"the answer {first.answer!r} to {first.text!r} is in no document"
        advice = "Write it as the document does, or quote the sentence that gives it as `evidence`"
    lines = ", ".join(question.place.rpartition(" ")[2] for question in lost[1:21])
    others = f". So are {len(lost) - 1} more (line {lines})" if lines else ""
    return f"{first.place}: {cause}{others}. {advice}"


def _terms(text: str) -> set[str]:
    return set(_TERM.findall(text.casefold()))
