"""The documents and the answer key, where the questions are the user's own.

The sentence that answers a question becomes a note: a line that names the section that needs it,
which the simulated model copies. Its id is random, so nothing leads from a question to its note,
and irrelevant documents have notes too.
"""

import random
from dataclasses import dataclass, field

from ctxsweep.agent.documents.answers import AnsweredQuestion
from ctxsweep.agent.documents.passages import Span, sentences
from ctxsweep.agent.scenarios.report.corpus import Corpus, Fact, FactCounts, document_ids
from ctxsweep.agent.scenarios.report.user_documents import UserDocuments, unpack
from ctxsweep.agent.scenarios.report.writer import Document, DocumentWriter, spliced


@dataclass
class _Note:
    """A span of a passage, with the questions that it answers."""

    span: Span
    answers: list[AnsweredQuestion] = field(default_factory=list)


def corpus_from_questions(
    writer: DocumentWriter,
    user_documents: UserDocuments,
    subtopics: int,
    counts: FactCounts,
    length: int,
) -> Corpus:
    wording, rng = writer.wording, random.Random(f"asked {writer.seed}")
    names, ids = list(wording.subtopics)[:subtopics], document_ids(rng)
    kinds = ["recent"] * counts.recent + ["middle"] * counts.middle + ["early"] * counts.early
    note_ids = [f"n{number:x}" for number in rng.sample(range(0x1000, 0x10000), len(kinds))]
    numbers = rng.sample(range(1, len(kinds) + 1), len(kinds))
    hits: dict[str, list[Document]] = {name: [] for name in names}
    facts = []
    for at, notes in _notes_by_passage(rng.sample(user_documents.answers, len(kinds))).items():
        passage, lines = unpack(user_documents.answering[at]), {}
        # The kinds are taken from the end, so the first of a passage reaches furthest.
        may_read_in = {"early": names[:1], "middle": names[:-1], "recent": names}[kinds[-1]]
        read_in = min(may_read_in, key=lambda name: len(hits[name]))
        for note in notes:
            kind, note_id = kinds[-1], note_ids.pop()
            del kinds[-len(note.answers) :]
            later = names[names.index(read_in) + 1 :]
            needed_in = read_in if kind == "recent" else rng.choice(later)
            needed_in = names[-1] if kind == "early" else needed_in
            quote = _quote(passage, note.span)
            line = lines[note.span] = wording.fact.format(needed_in, note_id, quote)
            facts += [
                Fact(
                    kind, needed_in, f"Q{numbers.pop()}", a.answer, line, a.question, note_id, quote
                )
                for a in note.answers
            ]
        hits[read_in].append(writer.document(ids.pop(), read_in, spliced(passage, lines.items())))
    for name in names:
        if not hits[name]:
            hits[name].append(writer.document(ids.pop(), name, []))
    for number in range(length):
        hits[names[number % subtopics]].append(_irrelevant(writer, ids[number], number))
    return Corpus.ranked(hits, sorted(facts, key=lambda fact: int(fact.label[1:])), [])


def questions_asked(corpus: Corpus) -> list[str]:
    """The lines that the task adds."""
    return [
        f"{fact.label} ({name}): {fact.question}"
        for name in corpus.hits
        for fact in corpus.facts
        if fact.subtopic == name
    ]


def _notes_by_passage(answers: list[AnsweredQuestion]) -> dict[int, list[_Note]]:
    """The notes in each passage. Questions whose sentences overlap share one."""
    passages: dict[int, list[_Note]] = {answer.passage: [] for answer in answers}
    for answer in sorted(answers, key=lambda answer: answer.span):
        notes, (start, end) = passages[answer.passage], answer.span
        if not notes or notes[-1].span[1] <= start:
            notes.append(_Note(answer.span))
        notes[-1].span = (notes[-1].span[0], max(notes[-1].span[1], end))
        notes[-1].answers.append(answer)
    return passages


def _irrelevant(writer: DocumentWriter, doc_id: str, number: int) -> Document:
    rng = random.Random(f"irrelevant {writer.seed} {doc_id}")
    passage = writer.passage(number) or "\n".join(writer.filler(writer.any_size(rng), rng))
    span = rng.choice(list(sentences(passage)))
    other, note_id = writer.wording.other_topics, f"n{rng.randrange(0x1000, 0x10000):x}"
    decoy = writer.wording.fact.format(other, note_id, _quote(passage, span))
    return writer.document(doc_id, other, spliced(passage, [(span, decoy)]))


def _quote(passage: str, span: Span) -> str:
    return passage[slice(*span)].replace("\n", " ").strip()
