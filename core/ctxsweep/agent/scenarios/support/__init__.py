"""A help desk whose tickets have nothing to do with each other: forgetting should be free."""

from collections.abc import Sequence
from functools import partial

from langchain_core.messages import BaseMessage

from ctxsweep.agent.answers import holds_answer
from ctxsweep.agent.items import Item
from ctxsweep.agent.scenarios.base import Grade, Round, Scenario, ScenarioTask
from ctxsweep.agent.scenarios.document_tools import reading_tool, writing_tool, writings
from ctxsweep.agent.scenarios.support.policy import next_reply
from ctxsweep.agent.scenarios.support.tickets import (
    MIXED_SYSTEM,
    QUESTION,
    SAVED,
    SYSTEM,
    Detail,
    Ticket,
    make_queue,
)
from ctxsweep.runtime.history.messages import leaves

_TURNS_PER_TICKET = 3
_NOUN = "order or article"


class SupportScenario(Scenario):
    name = "support"
    summary = "A help desk answers unrelated tickets: the control, with nothing worth remembering."
    length_unit = "extra tickets"
    rough_tokens = (3000, 370)

    def build(self, length: int, seed: int) -> ScenarioTask:
        queue = make_queue(length, seed, mixed=self.is_mixed)
        texts = {doc_id: text for ticket in queue for doc_id, text in ticket.documents.items()}
        ids, answering = [ticket.id for ticket in queue], "Answer a ticket, citing its documents."
        return ScenarioTask(
            system=MIXED_SYSTEM if self.is_mixed else SYSTEM,
            rounds=[Round(ticket.text) for ticket in queue],
            tools=[
                reading_tool("Return an order's record or a help article.", texts, _NOUN),
                writing_tool(answering, ids, SAVED, "be a ticket's id"),
            ],
            policy=next_reply,
            grade=partial(_grade, queue),
            baseline_turns=_TURNS_PER_TICKET * len(queue),
        )


def _grade(queue: Sequence[Ticket], messages: Sequence[BaseMessage]) -> Grade:
    """Grade the answer to each ticket."""
    written = writings(messages, [ticket.id for ticket in queue])
    answers = {title: (turn, "\n".join(leaves(text))) for turn, title, text in written}
    items = [
        _item(detail, *answers.get(ticket.id, (None, "")))
        for ticket in queue
        if ticket.graded
        for detail in ticket.details
    ]
    unanswered = sum(ticket.id not in answers for ticket in queue)
    return Grade(items, f"{unanswered} tickets got no answer" if unanswered else None)


def _item(detail: Detail, turn: int | None, answer: str) -> Item:
    """Grade one detail of a ticket's answer.

    Within one ticket a detail's name is enough, without the id of its document.
    """
    name = detail.label.rpartition(" of ")[0]
    given = next((line for line in answer.splitlines() if holds_answer(line, name)), None)
    correct = holds_answer(given or "", detail.value)
    question = QUESTION.format(detail.label)
    return Item("recent", question, detail.value, correct, turn, given, detail.line)
