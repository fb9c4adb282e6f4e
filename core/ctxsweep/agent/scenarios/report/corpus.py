"""The documents and the answer key, generated from the seed, and the tools that serve them."""

import random
from dataclasses import dataclass
from itertools import product
from typing import Self

from ctxsweep.agent.scenarios.document_tools import TEXT, reading_tool, title_in, writing_tool
from ctxsweep.agent.scenarios.report.wording import SHIPS, Wording
from ctxsweep.agent.scenarios.report.writer import Document, DocumentWriter
from ctxsweep.agent.scenarios.shapes import in_words
from ctxsweep.agent.tools import Tool, ToolError

PAGE_SIZE = 5
_MOST_DOCUMENTS = 600


@dataclass(frozen=True)
class FactCounts:
    """How many graded facts are recent, from the middle and early."""

    recent: int
    middle: int
    early: int


@dataclass(frozen=True)
class Fact:
    """A graded fact, with the line that states it and the question that asks for it."""

    kind: str
    subtopic: str
    label: str
    value: str
    line: str
    question: str
    note: str = ""
    """For a user's question: the id of the line that holds `quote`, the answering sentence."""
    quote: str = ""


@dataclass(frozen=True)
class Corpus:
    """The documents of one report task, and its answer key."""

    hits: dict[str, list[Document]]
    """What a search for each subtopic finds, with the subtopics in the report's order."""
    facts: list[Fact]
    decisions: list[str]
    """The names of the decisions. The agent picks their values."""

    @classmethod
    def ranked(
        cls, hits: dict[str, list[Document]], facts: list[Fact], decisions: list[str]
    ) -> Self:
        in_order = {name: sorted(found, key=lambda d: d.rank) for name, found in hits.items()}
        return cls(in_order, facts, decisions)


def make_corpus(writer: DocumentWriter, subtopics: int, counts: FactCounts, length: int) -> Corpus:
    wording, rng = writer.wording, random.Random(f"report {writer.seed}")
    names, ids = list(wording.subtopics)[:subtopics], document_ids(rng)
    placed = _place_facts(wording, names, counts, rng)
    # Relevant documents are few and short enough that a run with no others fits 4,000 tokens.
    per_section = 2 if subtopics <= 3 else 1
    size = writer.relevant_size * 5 // max(subtopics, 5)
    hits: dict[str, list[Document]] = {name: [] for name in names}
    for number, (name, part) in enumerate(product(names, range(per_section)), 1):
        lines = [fact.line for fact in placed[name][part::per_section]]
        passage = writer.passage(-number)
        hits[name].append(writer.document(ids.pop(), name, lines, size, passage))
    for number in range(length):
        hits[names[number % subtopics]].append(_irrelevant(writer, ids[number], number))
    decisions = _decisions(wording, counts.early, rng)
    return Corpus.ranked(hits, [fact for facts in placed.values() for fact in facts], decisions)


def document_ids(rng: random.Random) -> list[str]:
    """The documents' ids, in a random order.

    Irrelevant documents take theirs from the start, and relevant ones from the end.
    """
    return [f"doc_{number:x}" for number in rng.sample(range(0x1000, 0x10000), _MOST_DOCUMENTS)]


def _decisions(wording: Wording, count: int, rng: random.Random) -> list[str]:
    subjects = wording.decision_subjects.split()
    kinds = [[kind.format(subject) for subject in subjects] for kind in wording.decision_kinds]
    if not wording.plain_labels:
        return rng.sample([label for labels in kinds for label in labels], count)
    figures, words = (rng.sample(labels, len(labels)) for labels in kinds)
    return [(words if plain else figures).pop() for plain in in_words(count, rng)]


def _place_facts(
    wording: Wording, names: list[str], counts: FactCounts, rng: random.Random
) -> dict[str, list[Fact]]:
    """The facts, under the section whose documents hold them."""
    topics = {name: list(product(wording.subtopics[name].split(), SHIPS)) for name in names}
    topics = {name: rng.sample(pairs, len(pairs)) for name, pairs in topics.items()}
    figures = rng.sample(range(1000, 10000), counts.recent + counts.middle)
    wanted = [("recent", n % len(names), n % len(names)) for n in range(counts.recent)]
    for n in range(counts.middle):
        needed_in = 1 + n % (len(names) - 1)
        wanted.append(("middle", rng.randrange(needed_in), needed_in))
    forms = [*_forms(wording, counts.recent, rng), *_forms(wording, counts.middle, rng)]
    placed: dict[str, list[Fact]] = {name: [] for name in names}
    for (kind, read_in, needed_in), figure, (form, word) in zip(
        wanted, figures, forms, strict=True
    ):
        subtopic = names[needed_in]
        label, value = form.format(*topics[subtopic].pop()), word or str(figure)
        line = wording.fact.format(subtopic, label, value)
        question = wording.question.format(label)
        placed[names[read_in]].append(Fact(kind, subtopic, label, value, line, question))
    return placed


def _forms(wording: Wording, count: int, rng: random.Random) -> list[tuple[str, str | None]]:
    """For each of so many facts: its label's template, and its value unless that is a figure."""
    as_figure = (wording.label, None)
    if not wording.plain_labels:
        return [as_figure] * count
    plain = [(form, word) for form, words in wording.plain_labels.items() for word in words]
    return [rng.choice(plain) if is_plain else as_figure for is_plain in in_words(count, rng)]


def _irrelevant(writer: DocumentWriter, doc_id: str, number: int) -> Document:
    """An irrelevant document.

    It has facts of the same forms, so that no strategy can tell graded ones by their look.
    """
    wording, rng = writer.wording, random.Random(f"irrelevant {writer.seed} {doc_id}")
    topic, things = rng.choice(wording.other_topics.split()), wording.other_things.split()
    drawn = (rng.sample(things, 6), rng.sample(range(1000, 10000), 6), _forms(wording, 6, rng))
    lines = [
        wording.fact.format(topic, form.format(thing, rng.choice(SHIPS)), word or figure)
        for thing, figure, (form, word) in zip(*drawn, strict=True)
    ]
    passage = writer.passage(number)
    characters = len(passage) or writer.any_size(rng)
    lines = lines[: 1 + characters // 200]
    if passage:
        characters += sum(map(len, lines))
    return writer.document(doc_id, topic, lines, characters, passage)


def report_tools(corpus: Corpus, wording: Wording) -> list[Tool]:
    texts = {document.id: document.text for hits in corpus.hits.values() for document in hits}

    def buscar(consulta: str, pagina: int = 1) -> str:
        subtopic = title_in(consulta, corpus.hits)
        if subtopic is None:
            return wording.no_results
        hits, page = corpus.hits[subtopic], int(pagina)
        pages = -(-len(hits) // PAGE_SIZE)
        if not 1 <= page <= pages:
            raise ToolError(f"pagina must be from 1 to {pages}")
        first = (page - 1) * PAGE_SIZE
        shown = enumerate(hits[first : first + PAGE_SIZE], first + 1)
        lines = [f"{number}. {document.id} {document.title}" for number, document in shown]
        return "\n".join([wording.results.format(subtopic, page, pages, len(hits)), *lines])

    searching = "Search for a subtopic. Returns one page of document ids."
    writing = "Write one section of the report, citing the ids of the documents it uses."
    return [
        Tool("buscar", searching, {"consulta": TEXT, "pagina": {"type": "integer"}}, buscar),
        reading_tool("Return a document's full text.", texts, "document"),
        writing_tool(writing, corpus.hits, wording.saved, "name one of the report's subtopics"),
    ]
