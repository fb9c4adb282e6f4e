"""The formats of a single message. Logs of any other kind may hold them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ctxsweep.logs.cursor import Cursor, Record
from ctxsweep.logs.draft import LogEntry
from ctxsweep.logs.formats import (
    bedrock,
    chat,
    cline,
    gemini,
    genai,
    langchain,
    pydantic_ai,
    responses,
    smolagents,
    swe_agent,
    vercel,
)


@dataclass(frozen=True)
class MessageFormat:
    """A format of single messages, wherever a list of them appears."""

    name: str
    recognises: Callable[[Record], bool]
    read: Callable[[Record, Cursor], list[LogEntry]]
    joins: bool = False
    """Whether one reply may come as several items."""
    postprocess: Callable[[list[LogEntry]], list[LogEntry]] = list
    """For what only the whole list tells."""


# The first that recognises any message of a list reads them all.
MESSAGE_FORMATS = (
    MessageFormat("langchain", langchain.is_message, langchain.entries_of),
    MessageFormat(
        "pydantic-ai",
        pydantic_ai.is_message,
        pydantic_ai.entries_of,
        postprocess=pydantic_ai.with_instructions_once,
    ),
    MessageFormat("openai-responses", responses.is_item, responses.entries_of, joins=True),
    MessageFormat("opentelemetry", genai.is_message, genai.entries_of),
    MessageFormat("vercel-ai", vercel.is_message, vercel.entries_of),
    MessageFormat("gemini", gemini.is_content, gemini.entries_of),
    MessageFormat("bedrock", bedrock.is_message, bedrock.entries_of),
    MessageFormat("cline", cline.is_message, cline.entries_of, postprocess=cline.with_results),
    MessageFormat("swe-agent", swe_agent.is_message, swe_agent.entries_of),
    MessageFormat(
        "smolagents",
        smolagents.is_message,
        smolagents.entries_of,
        joins=True,
        postprocess=smolagents.with_paired_results,
    ),
    MessageFormat("anthropic", chat.is_anthropic, chat.entries_of),
    MessageFormat("openai-chat", lambda record: "role" in record, chat.entries_of),
)


def is_message(value: Any) -> bool:
    return isinstance(value, dict) and (
        "role" in value or any(form.recognises(value) for form in MESSAGE_FORMATS)
    )


def are_messages(value: Any) -> bool:
    return isinstance(value, list) and any(map(is_message, value))


def entries_of(message: Record, cursor: Cursor) -> list[LogEntry]:
    """One message, in whatever format."""
    form = format_of([message])
    return form.read(message, cursor) if form else chat.entries_of(message, cursor)


def format_of(records: list[Record]) -> MessageFormat | None:
    return next((f for f in MESSAGE_FORMATS if any(map(f.recognises, records))), None)
