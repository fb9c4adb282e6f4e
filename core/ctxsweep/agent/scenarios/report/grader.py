"""Grades the report, whoever wrote it, in the many ways that models write `name: value`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from langchain_core.messages import BaseMessage

from ctxsweep.agent.answers import fold, holds_answer
from ctxsweep.agent.items import Item
from ctxsweep.agent.scenarios.base import Grade
from ctxsweep.agent.scenarios.document_tools import writings
from ctxsweep.agent.scenarios.report.corpus import Corpus, Fact
from ctxsweep.agent.scenarios.report.wording import Wording
from ctxsweep.runtime.history.messages import text_of

_MARKUP = "*_`\"'“”«» \t"
_VALUE = re.compile(
    rf"[{_MARKUP}]*(?:\([^()\n]*\))?[{_MARKUP}]*"
    r"(?P<link>(?:[:=|→–—-]+>?|(?:is|was|will be|es|era|fue|sera)\b:?)?)"
    r"[\s*_`\"'“«>-]*(?P<value>.*?)(?:[;|\n]|\.[\s*]|\.?\Z)"
)
_COPY = re.compile(r"n[0-9a-f]{4}: ")
_CITATION = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|\bdoc_\w+")
_FIGURE = re.compile(r"(?<!\w)(?:\d{1,3}(?:[,.\s]\d{3})+(?!\d)|\d+)")
_NUMBERED = re.compile(
    r"^[^\w\n]*(?:Q(\d+)\b|(\d+)[.:)](?!\d)(?![^\w\n]*Q\d)|\d+\W+Q(\d+)\b)", re.M
)


@dataclass(frozen=True)
class _Draft:
    """One written version of a section."""

    turn: int
    text: str
    values: dict[str, str]
    """By label."""


def grade_report(corpus: Corpus, wording: Wording, messages: Sequence[BaseMessage]) -> Grade:
    replies = [message for message in messages if message.type == "ai"]
    labels = [*(fact.label for fact in corpus.facts if not fact.note), *corpus.decisions]
    drafts: dict[str, list[_Draft]] = {subtopic: [] for subtopic in corpus.hits}
    for turn, subtopic, written in writings(replies, corpus.hits):
        text = _as_text(written)
        drafts[subtopic].append(_Draft(turn, text, _values_in(text, labels)))
    facts = [*corpus.facts, *_decided(corpus, wording, replies)]
    missing = [subtopic for subtopic, written in drafts.items() if not written]
    return Grade(
        [_graded(fact, drafts[fact.subtopic], wording) for fact in facts],
        f"no section on {', '.join(missing)}" if missing else None,
    )


def _graded(fact: Fact, drafts: list[_Draft], wording: Wording) -> Item:
    """Grade a fact by the last version of its section that mentions it."""
    turn, given = drafts[-1].turn if drafts else None, None
    for draft in drafts:
        if fact.note:
            said = _answer_in(draft.text, fact.label, fact.question, fact.note)
        else:
            said = draft.values.get(fact.label)
        if said is not None:
            turn, given = draft.turn, said
    correct = given is not None and _is_right(given, fact, wording)
    return Item(fact.kind, fact.question, fact.value, correct, turn, given, fact.line)


def _is_right(given: str, fact: Fact, wording: Wording) -> bool:
    """Whether the fact was given rightly. Two values for one name count as wrong."""
    if fact.note:
        return given == fact.quote or holds_answer(given, fact.value)
    if fact.value.isdecimal():
        return _figures_in(given) == {fact.value}
    alike = next((words for words in wording.plain_labels.values() if fact.value in words), ())
    named = {word for word in (fact.value, *alike) if holds_answer(fold(given), fold(word))}
    return named == {fact.value}


def _decided(corpus: Corpus, wording: Wording, replies: Sequence[BaseMessage]) -> list[Fact]:
    """The agent's decisions, as facts to be graded.

    The agent's own first word on each decision is the answer. With none, no answer is right.
    """
    stated: dict[str, tuple[str, str]] = {}
    for reply in replies:
        if len(stated) == len(corpus.decisions):
            break
        for line in text_of(reply).splitlines():
            for label, value in _values_in(line, corpus.decisions, stated=True).items():
                stated.setdefault(label, (value, line))
    last = list(corpus.hits)[-1]
    return [
        Fact("early", last, label, *stated.get(label, ("", "")), wording.question.format(label))
        for label in corpus.decisions
    ]


def _as_text(written: object) -> str:
    """A section as text, also if it came as a list or a mapping."""
    if isinstance(written, Mapping):
        return "\n".join(f"{key}: {_as_text(value)}" for key, value in written.items())
    if isinstance(written, list):
        return "\n".join(map(_as_text, written))
    # Some models escape their line breaks twice. A copied note stays as it is.
    text = "" if written is None else str(written)
    return text if "\n" in text or _COPY.match(text) else text.replace("\\n", "\n")


def _values_in(text: str, labels: Sequence[str], *, stated: bool = False) -> dict[str, str]:
    """What follows each label, up to the end of its clause or the next label.

    A mention with `is` or a colon beats one in passing, and with `stated` only that counts.
    """
    folded = fold(text).replace("_", " ")
    mentions = sorted(
        (at, at + len(label), label) for label in labels for at in _places(fold(label), folded)
    )
    linked: dict[str, str] = {}
    passing: dict[str, str] = {}
    limits = [*(start for start, _, _ in mentions), len(text)][1:]
    for (_, end, label), limit in zip(mentions, limits, strict=True):
        rest = _VALUE.match(folded, end, max(end, limit))
        if rest and (value := text[slice(*rest.span("value"))].strip(_MARKUP + ",")):
            (linked if rest["link"] else passing).setdefault(label, value)
    return linked if stated else passing | linked


def _figures_in(given: str) -> set[str]:
    """The figures in the text, leaving out citations unless the figure itself is in brackets."""
    figures = _FIGURE.findall(_CITATION.sub(" ", given)) or _FIGURE.findall(given)
    return {re.sub(r"\D", "", figure) for figure in figures}


def _answer_in(text: str, label: str, question: str, note: str) -> str | None:
    """The copy of a note, or else what stands under a question's number or after its words."""
    if copy := re.search(rf"^{note}: (.*)", text, re.MULTILINE):
        return copy[1]
    numbered = list(_NUMBERED.finditer(text))
    ends = [*(match.start() for match in numbered), len(text)][1:]
    asked = re.compile(re.escape(question), re.IGNORECASE)
    for match, end in zip(numbered, ends, strict=True):
        if f"Q{match[1] or match[2] or match[3]}" == label:
            return _trimmed(asked.sub("", text[match.end() : end]))
    if (repeated := asked.search(text)) and not _COPY.match(text):
        return _trimmed(text[repeated.end() :]).partition("\n")[0]
    return None


def _trimmed(text: str) -> str:
    return re.sub(r"^[\s*_`|:.)]*(?:\([^()]*\)[*_]*:)?", "", text).strip(_MARKUP + "|\n")


def _places(label: str, text: str) -> list[int]:
    """The places where the label stands in the text as whole words."""
    places, at = [], text.find(label)
    while at >= 0:
        if not (text[at - 1 : at].isalnum() or text[at + len(label) :][:1].isalnum()):
            places.append(at)
        at = text.find(label, at + 1)
    return places
