"""How the simulated model writes a report. It knows the wording, the view and its luck."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

from langchain_core.messages import AIMessage, BaseMessage

from ctxsweep.agent.models.readers import ReadingChance
from ctxsweep.agent.scenarios.document_tools import READ, WRITE, pattern
from ctxsweep.agent.scenarios.reading_back import is_partial, searching
from ctxsweep.agent.scenarios.report.corpus import PAGE_SIZE
from ctxsweep.agent.scenarios.report.wording import Wording
from ctxsweep.runtime.history.messages import text_of

View = Sequence[BaseMessage]
_HIT = re.compile(r"^(\d+)\. (doc_\w+) ", re.MULTILINE)


@dataclass
class _Progress:
    """The simulated agent's progress, which it writes as one line for its next turn."""

    step: int
    section: int
    sections: int
    subtopic: str
    hit: int = 0
    """How many search hits it has asked to read."""
    hits: int | None = None
    relevant: tuple[str, ...] = ()
    reread: tuple[str, ...] = ()
    written: bool = False

    def line(self, wording: Wording) -> str:
        marked = [f"{doc_id}*" if doc_id in self.reread else doc_id for doc_id in self.relevant]
        return wording.progress.format(
            *(self.step, self.section, self.sections, self.subtopic),
            *(self.hit, "?" if self.hits is None else self.hits),
            wording.written if self.written else " ".join(marked) or "-",
        )

    @classmethod
    def latest(cls, wording: Wording, view: View) -> Self | None:
        """The progress in its newest reply in view, or else the furthest that is quoted."""
        quoted: list[Self] = []
        for message in reversed(view):
            matches = pattern(wording.progress).finditer(text_of(message))
            found = [parsed for match in matches if (parsed := cls._parse(wording, match))]
            quoted += found
            if found and message.type == "ai":
                break
        return max(quoted, key=lambda progress: progress.step, default=None)

    @classmethod
    def _parse(cls, wording: Wording, match: re.Match[str]) -> Self | None:
        step, section, sections, subtopic, hit, hits, found = match.groups()
        if not all(map(str.isdecimal, (step, section, sections, hit))):
            return None
        marked = [] if found in ("-", wording.written) else found.split()
        return cls(
            *(int(step), int(section), int(sections), subtopic, int(hit)),
            hits=int(hits) if hits.isdecimal() else None,
            relevant=tuple(doc_id.rstrip("*") for doc_id in marked),
            reread=tuple(doc_id[:-1] for doc_id in marked if doc_id.endswith("*")),
            written=found == wording.written,
        )


def next_reply(wording: Wording, view: View, recall: ReadingChance) -> AIMessage:
    progress = _Progress.latest(wording, view)
    if progress is None or progress.written:
        return _next_section(wording, view, recall, progress)
    progress.step += 1
    _note_relevance(wording, view, progress)
    if progress.hits is None or progress.hit < progress.hits:
        return _next_hit(wording, view, progress)
    for doc_id in progress.relevant:
        if doc_id not in progress.reread and not _holds_document(wording, view, doc_id):
            progress.reread += (doc_id,)
            return _call(wording, progress, READ, doc_id=doc_id)
    if reply := searching(view, recall, _lacking(wording, view, progress), progress.line(wording)):
        return reply
    progress.written = True
    text = "\n".join(_section_lines(wording, view, recall, progress))
    arguments = {"titulo": progress.subtopic, "texto": text, "doc_ids": list(progress.relevant)}
    return _call(wording, progress, WRITE, **arguments)


def _next_section(
    wording: Wording, view: View, recall: ReadingChance, done: _Progress | None
) -> AIMessage:
    if done and 0 < done.sections == done.section:
        return _last_reply(wording, wording.finished, done)
    task = next(_matches(wording.task, view), None)
    subtopics = task[1].split("; ") if task else []
    section = done.section + 1 if done else 1
    if section > len(subtopics):
        return _last_reply(wording, wording.lost, done)
    progress = _Progress(
        done.step + 1 if done else 1, section, len(subtopics), subtopics[section - 1]
    )
    reply = _call(wording, progress, "buscar", consulta=progress.subtopic)
    if done is None and (asked := next(_matches(wording.decide, view), None)):
        decisions = [
            wording.decision.format(
                label, recall.pick(_choices(wording, label) or ["-"], f"pick {label}")
            )
            for label in asked[1].split("; ")
        ]
        reply.content = "\n".join([*decisions, text_of(reply)])
    return reply


def _last_reply(wording: Wording, text: str, done: _Progress | None) -> AIMessage:
    progress = done or _Progress(0, 0, 0, "-", written=True)
    progress.step += 1
    return AIMessage(f"{text}\n{progress.line(wording)}")


def _note_relevance(wording: Wording, view: View, progress: _Progress) -> None:
    header = pattern(wording.header).match(text_of(view[-1]))
    if header and header[2] == progress.subtopic and header[1] not in progress.relevant:
        progress.relevant += (header[1],)


def _next_hit(wording: Wording, view: View, progress: _Progress) -> AIMessage:
    """Read the next hit if its page of results is in view, else ask for that page."""
    page = progress.hit // PAGE_SIZE + 1
    for results in _matches(wording.results, view[::-1]):
        if (results[1], results[2]) == (progress.subtopic, str(page)) and results[4].isdecimal():
            progress.hits = int(results[4])
            for hit in _HIT.finditer(results.string, results.end()):
                if int(hit[1]) == progress.hit + 1:
                    progress.hit += 1
                    return _call(wording, progress, READ, doc_id=hit[2])
    return _call(wording, progress, "buscar", consulta=progress.subtopic, pagina=page)


def _holds_document(wording: Wording, view: View, doc_id: str) -> bool:
    footer = wording.footer.format(doc_id)
    return any(message.type == "tool" and text_of(message).endswith(footer) for message in view)


def _lacking(wording: Wording, view: View, progress: _Progress) -> Iterator[str]:
    """What to search for: facts whose documents are not whole in view, and lost decisions."""
    whole = [message for message in view if not is_partial(message)]
    if not all(_holds_document(wording, whole, doc_id) for doc_id in progress.relevant):
        yield wording.fact.format(progress.subtopic, "", "")
    if progress.section == progress.sections:
        made = {decision[1] for decision in _matches(wording.decision, view)}
        asked = next(_matches(wording.decide, view), None)
        if asked and not made.issuperset(asked[1].split("; ")):
            yield wording.decision.format("", "")


def _section_lines(
    wording: Wording, view: View, recall: ReadingChance, progress: _Progress
) -> list[str]:
    values = {}
    for fact in _matches(wording.fact.replace("{}", progress.subtopic, 1), view):
        label, value = fact.groups()
        values[label] = recall.read(fact[0], value, label, wording.plain_labels.values())
    if progress.section == progress.sections:
        for decision in _matches(wording.decision, view):
            label, value = decision.groups()
            # The system prompt shows the form of a decision, and names none.
            if misread := recall.misread(value, label, _choices(wording, label)):
                values[label] = value if recall.reads_right(decision[0]) else misread
    return [f"{label}: {value}" for label, value in values.items()]


def _matches(template: str, view: View) -> Iterator[re.Match[str]]:
    opening = template.partition("{}")[0]
    for message in view:
        if opening in (text := text_of(message)):
            yield from pattern(template).finditer(text)


def _choices(wording: Wording, label: str) -> list[str]:
    for kind, choices in wording.decision_kinds.items():
        if label.startswith(kind.removesuffix("{}")):
            return choices.split()
    return []


def _call(wording: Wording, progress: _Progress, tool: str, **arguments: Any) -> AIMessage:
    call = {"name": tool, "args": arguments, "id": f"call_{progress.step}", "type": "tool_call"}
    return AIMessage(progress.line(wording), tool_calls=[call])
