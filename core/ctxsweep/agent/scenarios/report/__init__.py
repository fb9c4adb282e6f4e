"""One task, a report on a few subtopics, with irrelevant documents mixed into the search."""

import logging
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, PrivateAttr, model_validator

from ctxsweep.agent.scenarios.base import Round, Scenario, ScenarioTask
from ctxsweep.agent.scenarios.report.corpus import PAGE_SIZE, FactCounts, make_corpus, report_tools
from ctxsweep.agent.scenarios.report.grader import grade_report
from ctxsweep.agent.scenarios.report.policy import next_reply
from ctxsweep.agent.scenarios.report.user_documents import UserDocuments, load_user_documents
from ctxsweep.agent.scenarios.report.user_questions import corpus_from_questions, questions_asked
from ctxsweep.agent.scenarios.report.wording import (
    ASKING_WORDINGS,
    MIXED_WORDINGS,
    WORDINGS,
    Wording,
)
from ctxsweep.agent.scenarios.report.writer import DOCUMENT_TOKENS, DocumentWriter
from ctxsweep.runtime.parameters import TRUSTED_ONLY

_LENGTH_ZERO_TOKENS = 4000


class ReportScenario(Scenario):
    name = "report"
    summary = "A research agent writes a report, and reads irrelevant documents along the way."
    length_unit = "irrelevant documents"

    subtopics: int = Field(3, ge=2, le=6, description="How many sections the report has.")
    language: Literal["en", "es"] = Field("en", description="The language of task and documents.")
    middle: int = Field(
        5, ge=0, le=100, description="The share of facts that are needed in a later section."
    )
    early: int = Field(
        10, ge=0, le=100, description="The share of facts from the start that the end needs."
    )
    items: int = Field(40, ge=1, le=40, description="How many facts in the report are checked.")
    document_tokens: int = Field(
        DOCUMENT_TOKENS, ge=60, le=4000, description="The mean size of an irrelevant document."
    )
    corpus: str | None = Field(
        None,
        min_length=1,
        description="A folder of your own text, Markdown, HTML or PDF documents.",
        json_schema_extra=TRUSTED_ONLY,
    )
    questions: str | None = Field(
        None,
        min_length=1,
        description="A CSV or YAML file of your own questions and answers on the corpus.",
        json_schema_extra=TRUSTED_ONLY,
    )

    _user_documents: UserDocuments | None = PrivateAttr(None)

    @model_validator(mode="after")
    def _options_agree(self) -> Self:
        if self.middle + self.early > 100:
            raise ValueError(f"middle and early add up to {self.middle + self.early}%, past 100%")
        if self.questions and not self.corpus:
            raise ValueError("questions need the documents that answer them: add --corpus FOLDER")
        return self

    @classmethod
    def checked(cls, values: Mapping[str, Any], what: str, *, trusted: bool = True) -> Self:
        """Files are read here and not in a validator, which would run before the check of trust."""
        report = super().checked(values, what, trusted=trusted)
        report._loaded()
        return report

    def identity(self) -> dict[str, Any]:
        user_documents = self._loaded()
        content = {
            "corpus": user_documents and user_documents.digest,
            "questions": bool(self.questions),
        }
        return super().identity() | content

    def build(self, length: int, seed: int) -> ScenarioTask:
        wording, user_documents = self._wording, self._loaded()
        writer = DocumentWriter(
            wording, seed, self.document_tokens, user_documents.spare if user_documents else ()
        )
        if user_documents and user_documents.answers:
            counts = self._fact_counts(min(self.items, len(user_documents.answers)))
            corpus = corpus_from_questions(writer, user_documents, self.subtopics, counts, length)
            asked = questions_asked(corpus)
        else:
            corpus = make_corpus(writer, self.subtopics, self._fact_counts(self.items), length)
            asked = [wording.decide.format("; ".join(corpus.decisions))] if corpus.decisions else []
        searches_and_reads = sum(len(h) + -(-len(h) // PAGE_SIZE) for h in corpus.hits.values())
        return ScenarioTask(
            system=wording.system,
            rounds=[Round("\n".join([wording.task.format("; ".join(corpus.hits)), *asked]))],
            tools=report_tools(corpus, wording),
            policy=partial(next_reply, wording),
            grade=partial(grade_report, corpus, wording),
            baseline_turns=searches_and_reads + self.subtopics + 1,
        )

    @property
    def _wording(self) -> Wording:
        planted = MIXED_WORDINGS if self.is_mixed else WORDINGS
        return (ASKING_WORDINGS if self.questions else planted)[self.language]

    def _fact_counts(self, items: int) -> FactCounts:
        early = round(items * self.early / 100)
        middle = min(round(items * self.middle / 100), items - early)
        return FactCounts(recent=items - middle - early, middle=middle, early=early)

    def _loaded(self) -> UserDocuments | None:
        """Read once, and pickled along with the options."""
        if self.corpus and self._user_documents is None:
            notices: list[str] = []
            questions = Path(self.questions) if self.questions else None
            self._user_documents = load_user_documents(
                Path(self.corpus), questions, self._wording, self.document_tokens, notices
            )
            for notice in [*notices, *self._shortfalls(self._user_documents)]:
                shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in notice)
                logging.getLogger("ctxsweep").warning(shown)
        return self._user_documents

    def _shortfalls(self, user_documents: UserDocuments) -> list[str]:
        spare, asked = len(user_documents.spare), len(user_documents.answers)
        notices = []
        if not spare:
            notices.append(
                f"{self.corpus}: every passage holds an answer, so irrelevant documents are made up"
            )
        elif spare < self.max_length:
            notices.append(
                f"{self.corpus}: passages to use as irrelevant documents: {spare}. "
                "A longer run repeats them under new ids"
            )
        if asked > self.items:
            notices.append(
                f"{self.questions}: each seed draws {self.items} of its {asked} questions"
            )
        if (tokens := user_documents.answering_tokens(self.items)) > _LENGTH_ZERO_TOKENS:
            notices.append(
                f"{self.questions}: the answering passages come to about {tokens:,} tokens, even "
                "at length 0. For less, lower the scenario's document_tokens or items"
            )
        return notices
