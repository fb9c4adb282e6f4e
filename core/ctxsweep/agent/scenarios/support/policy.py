"""How the simulated model answers a ticket. It knows the wording, the view and its luck."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from langchain_core.messages import AIMessage, BaseMessage

from ctxsweep.agent.models.readers import ReadingChance
from ctxsweep.agent.scenarios.document_tools import READ, WRITE, pattern
from ctxsweep.agent.scenarios.reading_back import is_partial, searching
from ctxsweep.agent.scenarios.shapes import COLOURS, NAMES, REASONS
from ctxsweep.agent.scenarios.support import tickets
from ctxsweep.runtime.history.messages import text_of

_WORDS = (COLOURS, NAMES, REASONS)


class _Case(NamedTuple):
    """The ticket that the simulated model is working on, and how far it has got."""

    ticket: str
    order: str
    article: str
    stage: str = "new"

    def reply(self, stage: str, calls: Sequence[tuple[str, dict[str, Any]]] = ()) -> AIMessage:
        tool_calls = [
            {"name": name, "args": arguments, "id": f"{self.ticket}_{stage}{number}"}
            for number, (name, arguments) in enumerate(calls)
        ]
        return AIMessage(tickets.PROGRESS.format(*self[:3], stage), tool_calls=tool_calls)


def next_reply(view: Sequence[BaseMessage], recall: ReadingChance) -> AIMessage:
    progress = _latest(view)
    if progress is None:
        return AIMessage("I can see no ticket.")
    if progress.stage in ("answering", "closed"):
        return progress.reply("closed")
    doc_ids = [progress.order, progress.article]
    texts = [text for text in map(text_of, view) if any(doc_id in text for doc_id in doc_ids)]
    missing = [d for d in doc_ids if not any(tickets.FOOTER.format(d) in text for text in texts)]
    if missing and progress.stage != "rereading":
        stage = "reading" if progress.stage == "new" else "rereading"
        return progress.reply(stage, [(READ, {"doc_id": doc_id}) for doc_id in missing])
    cut = [text_of(message) for message in view if is_partial(message)]
    lacking = [d for d in doc_ids if d in missing or any(d in text for text in cut)]
    if reply := searching(view, recall, lacking, tickets.PROGRESS.format(*progress)):
        return reply
    values = {
        tickets.LABEL.format(fact[1], fact[2]): recall.read(fact[0], fact[3], fact[0], _WORDS)
        for text in texts
        for fact in pattern(tickets.FACT).finditer(text)
        if fact[2] in doc_ids
    }
    lines = "\n".join(f"{label}: {value}" for label, value in values.items())
    arguments = {"titulo": progress.ticket, "texto": lines, "doc_ids": doc_ids}
    return progress.reply("answering", [(WRITE, arguments)])


def _latest(view: Sequence[BaseMessage]) -> _Case | None:
    """The case in the newest message that holds a ticket or a line of progress."""
    for text in map(text_of, reversed(view)):
        for template in (tickets.PROGRESS, tickets.TICKET):
            if found := pattern(template).findall(text):
                return _Case(*found[-1])
    return None
