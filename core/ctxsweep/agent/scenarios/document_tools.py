"""What the scenarios with documents share: reading them, writing from them, and their wording."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache

from langchain_core.messages import BaseMessage

from ctxsweep.agent.answers import fold
from ctxsweep.agent.tools import Tool, ToolError
from ctxsweep.runtime.history.messages import calls_of

READ, WRITE = "leer", "escribir_seccion"
"""The names that `selective` looks for unless told others."""
TEXT = {"type": "string"}


@cache
def pattern(template: str) -> re.Pattern[str]:
    """A pattern that matches the template within one line, with a group for each `{}`."""
    body = re.escape(template).replace(r"\{\}", r"([^\n]*?)")
    return re.compile(body + (r"(?![^\s\"'])" if template.endswith(".") else ""))


def title_in(text: object, titles: Iterable[str]) -> str | None:
    said = fold(str(text))
    return next((title for title in titles if fold(title) in said), None)


def reading_tool(description: str, texts: Mapping[str, str], noun: str) -> Tool:
    def leer(doc_id: str) -> str:
        if doc_id not in texts:
            raise ToolError(f"there is no {noun} {doc_id!r}")
        return texts[doc_id]

    return Tool(READ, description, {"doc_id": TEXT}, leer)


def writing_tool(description: str, titles: Iterable[str], saved: str, rule: str) -> Tool:
    """The tool that writes a section. It stores nothing, since graders read its calls."""

    def escribir_seccion(titulo: str, texto: str, doc_ids: Iterable[str] = ()) -> str:
        if title_in(titulo, titles) is None:
            raise ToolError(f"titulo must {rule}")
        return saved

    properties = {"titulo": TEXT, "texto": TEXT, "doc_ids": {"type": "array", "items": TEXT}}
    return Tool(WRITE, description, properties, escribir_seccion)


def writings(
    messages: Sequence[BaseMessage], titles: Iterable[str]
) -> Iterator[tuple[int, str, object]]:
    """The turn, the title and the text of each write under one of the titles."""
    for turn, reply in enumerate((m for m in messages if m.type == "ai"), 1):
        for call in calls_of(reply):
            if call["name"] == WRITE and (title := title_in(call["args"].get("titulo"), titles)):
                yield turn, title, call["args"].get("texto")
