"""One task, a report on a few subtopics, with irrelevant documents mixed into the search."""

import logging
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, PrivateAttr, model_validator

from ctxsweep.agent.scenarios.base import Instance, Round, Scenario
from ctxsweep.agent.scenarios.report.asked import make_asked_corpus, questions_asked
from ctxsweep.agent.scenarios.report.corpus import PAGE_SIZE, Mix, make_corpus, report_tools
from ctxsweep.agent.scenarios.report.grader import grade_report
from ctxsweep.agent.scenarios.report.material import Material, load_material
from ctxsweep.agent.scenarios.report.policy import next_reply
from ctxsweep.agent.scenarios.report.wording import (
    ASKING_WORDINGS,
    MIXED_WORDINGS,
    WORDINGS,
    Wording,
)
from ctxsweep.agent.scenarios.report.writer import DOCUMENT_TOKENS, Writer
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

    _material: Material | None = PrivateAttr(None)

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
        material = self._loaded()
        content = {"corpus": material and material.digest, "questions": bool(self.questions)}
        return super().identity() | content

    def build(self, length: int, seed: int) -> Instance:
        wording, material = self._wording, self._loaded()
        writer = Writer(wording, seed, self.document_tokens, material.spare if material else ())
        if material and material.answers:
            mix = self._mix(min(self.items, len(material.answers)))
            corpus = make_asked_corpus(writer, material, self.subtopics, mix, length)
            asked = questions_asked(corpus)
        else:
            corpus = make_corpus(writer, self.subtopics, self._mix(self.items), length)
            asked = [wording.decide.format("; ".join(corpus.decisions))] if corpus.decisions else []
        searches_and_reads = sum(len(h) + -(-len(h) // PAGE_SIZE) for h in corpus.hits.values())
        return Instance(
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

    def _mix(self, items: int) -> Mix:
        early = round(items * self.early / 100)
        middle = min(round(items * self.middle / 100), items - early)
        return Mix(recent=items - middle - early, middle=middle, early=early)

    def _loaded(self) -> Material | None:
        """Read once, and pickled along with the options."""
        if self.corpus and self._material is None:
            notices: list[str] = []
            questions = Path(self.questions) if self.questions else None
            self._material = load_material(
                Path(self.corpus), questions, self._wording, self.document_tokens, notices
            )
            for notice in [*notices, *self._shortfalls(self._material)]:
                shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in notice)
                logging.getLogger("ctxsweep").warning(shown)
        return self._material

    def _shortfalls(self, material: Material) -> list[str]:
        spare, asked = len(material.spare), len(material.answers)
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
        if (tokens := material.answering_tokens(self.items)) > _LENGTH_ZERO_TOKENS:
            notices.append(
                f"{self.questions}: the answering passages come to about {tokens:,} tokens, even "
                "at length 0. For less, lower the scenario's document_tokens or items"
            )
        return notices
