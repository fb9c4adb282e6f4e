"""Every sentence of the scenario, and the queue and the answer key that a seed makes of them.

The same tickets are graded at every length; a longer queue only has more mixed in among them.
"""

import random
from dataclasses import dataclass

from ctxsweep.agent.scenarios.shapes import COLOURS, NAMES, REASONS

SYSTEM = (
    "You are Magallanes, at a chandler's help desk. For each ticket, read the two documents that "
    "it names with leer. Then call escribir_seccion with the ticket's id as the title and every "
    "figure of those documents, one `name: value` a line, citing them. Then say that it is closed."
)
MIXED_SYSTEM = SYSTEM.replace("every figure", "every figure, name, colour and reason")
TICKET = "Ticket {} needs the figures of {} and {}."
FACT = "The {} of {} is {}."
LABEL = "{} of {}"
QUESTION = "What is the {}?"
FOOTER = "[end of {}]"
PROGRESS = "Ticket {}, on {} and {}: {}."
SAVED = "Sent."

FIGURES = {
    "order": ("parcel number", "refund in cents", "invoice number", "depot code"),
    "article": ("return code", "fee in cents", "form number", "phone extension"),
}
WORDS = {
    "order": {"parcel colour": COLOURS, "courier": NAMES, "reason for the claim": REASONS},
    "article": {"label colour": COLOURS, "author": NAMES, "usual cause": REASONS},
}
GOODS = ("compass", "lantern", "anchor", "oilskin", "sextant", "bilge pump", "hammock", "chart")
COMPLAINTS = (
    "The customer's {} came a week late.",
    "The customer's {} arrived damaged.",
    "The customer was charged twice for one {}.",
    "The customer wants to send back a new {}.",
)
NOTES = (
    "The warehouse confirmed the entry on the same day.",
    "A copy of this page goes to the accounts office.",
    "The carrier asks that the packaging be kept.",
    "Nothing further is needed from the customer.",
    "Replies are sent within two working days.",
    "The usual terms of sale apply.",
    "This was last checked at the end of the month.",
    "Collection from the quay is free of charge.",
)


GRADED_TICKETS = 8
_DETAILS_PER_DOCUMENT = 2
_MOST_TICKETS = 600


@dataclass(frozen=True)
class Detail:
    """A value that the answer to a ticket must give."""

    label: str
    value: str
    line: str


@dataclass(frozen=True)
class Ticket:
    """A customer's request, with the documents that answer it."""

    id: str
    text: str
    documents: dict[str, str]
    details: list[Detail]
    graded: bool
    rank: float


def make_queue(length: int, seed: int, *, mixed: bool = False) -> list[Ticket]:
    numbers = random.Random(f"support {seed}").sample(range(0x1000, 0x10000), _MOST_TICKETS)
    tickets = [
        _ticket(f"{number:x}", seed, graded=place < GRADED_TICKETS, mixed=mixed)
        for place, number in enumerate(numbers[: GRADED_TICKETS + length])
    ]
    return sorted(tickets, key=lambda ticket: ticket.rank)


def _ticket(code: str, seed: int, *, graded: bool, mixed: bool) -> Ticket:
    rng = random.Random(f"ticket {seed} {code}")
    values = rng.sample(range(1000, 10000), len(FIGURES) * _DETAILS_PER_DOCUMENT)
    documents, details = {}, []
    for kind, names in FIGURES.items():
        doc_id, lines = f"{kind}_{code}", rng.sample(NOTES, 3)
        stated = [(name, str(values.pop())) for name in rng.sample(names, _DETAILS_PER_DOCUMENT)]
        if mixed:
            name, words = rng.choice(list(WORDS[kind].items()))
            stated[-1] = (name, rng.choice(words))
        for name, value in stated:
            lines.append(FACT.format(name, doc_id, value))
            details.append(Detail(LABEL.format(name, doc_id), value, lines[-1]))
        rng.shuffle(lines)
        documents[doc_id] = "\n".join([*lines, FOOTER.format(doc_id)])
    ticket_id, complaint = f"case_{code}", rng.choice(COMPLAINTS)
    request = TICKET.format(ticket_id, *documents)
    text = f"{complaint.format(rng.choice(GOODS))}\n{request}"
    return Ticket(ticket_id, text, documents, details, graded, rng.random())
