"""The tool that reads cut messages back. It keeps nothing: each call reads the thread anew."""

import hashlib
from collections.abc import Sequence
from functools import partial

from langchain_core.messages import BaseMessage

from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.history.messages import calls_of, full_text_of, is_note, role_of
from ctxsweep.runtime.strategies.archive import Archive, Chunk, KeywordIndex
from ctxsweep.runtime.strategies.essentials import call_answered_by
from ctxsweep.runtime.strategies.terms import QUOTE, terms_of
from ctxsweep.runtime.strategies.tools import ThreadTool

RECALL = "recall_history"

_HANDLE = "ctxsweep_handle"
_LEAST_TOKENS, _MOST_TOKENS = 100, 4000
_MOST_CHUNKS, _CLOSE = 30, 0.75
_FRAME_BYTES = 130
"""For what is said around a message's text."""
_SPEAKERS = {"user": "the user", "assistant": "you", "tool": "a tool"}
_DESCRIPTION = (
    "Read earlier parts of this conversation that were cut from your view. "
    "Give a handle, words to search for, or both."
)
_PARAMETERS = {
    "type": "object",
    "properties": {
        "handle": {"type": "string"},
        "search": {"type": "string"},
        "start": {"type": "integer", "description": "The character to read on from."},
    },
}


def recall_tool(tokens: int) -> ThreadTool:
    """The recall tool, whose answers hold about `tokens` tokens at most."""
    # Counted in bytes, since a character of Chinese takes three, and most of a token.
    size = 4 * min(max(tokens, _LEAST_TOKENS), _MOST_TOKENS)
    return ThreadTool(RECALL, _DESCRIPTION, _PARAMETERS, partial(_recall, size))


def handle_of(message: BaseMessage) -> str:
    """A short hash of the message's text, by which the recall tool finds it in any process."""
    if handle := message.additional_kwargs.get(_HANDLE):
        return str(handle)
    said = f"{role_of(message)} {full_text_of(message)}".encode(errors="replace")
    return f"#{hashlib.blake2s(said, digest_size=4).hexdigest()}"


def stub(result: BaseMessage, text: str, *, handle: bool) -> BaseMessage:
    """A stand-in for a result. `handle` says whether the text should end with its handle."""
    if handle:
        result = with_handle(result)
        text += f" {handle_of(result)}"
    return result.model_copy(update={"content": text})


def with_handle(result: BaseMessage) -> BaseMessage:
    """A copy that keeps its handle when its text is changed."""
    marks = result.additional_kwargs | {_HANDLE: handle_of(result)}
    return result.model_copy(update={"additional_kwargs": marks})


def is_recalled(history: History, index: int) -> bool:
    """Whether the message is one of this tool's answers."""
    call = call_answered_by(history, index)
    return call is not None and call["name"] == RECALL


def _recall(size: int, messages: Sequence[BaseMessage], /, **arguments: object) -> str:
    """Answer one call of the tool. A bad call gets an error that the model can act on."""
    handle, search = (str(arguments.get(name) or "").strip() for name in ("handle", "search"))
    start = str(arguments.get("start") or 0)
    if not (handle or search):
        return "Error: give a handle, or words to search for."
    if not (start.isdecimal() and len(start) < 12):
        return "Error: start should be a number of characters, from 0 up."
    said = _readable(messages)
    if handle:
        wanted = f"#{handle.strip('#[] ').lower()}"
        said = [message for message in said if handle_of(message) == wanted][-1:]
        if not said:
            return "Error: no message of this conversation has that handle. Try a search."
    return _search(said, search, size) if search else _read(said[0], int(start), size)


def _readable(messages: Sequence[BaseMessage]) -> list[BaseMessage]:
    """The messages without notes and earlier recalls, which may quote what the app has removed."""
    history = History(messages)
    return [
        message
        for i, message in enumerate(history)
        if role_of(message) in _SPEAKERS and not (is_note(message) or is_recalled(history, i))
        if not any(call["name"] == RECALL for call in calls_of(message))
    ]


def _read(message: BaseMessage, start: int, size: int) -> str:
    text = full_text_of(message)
    if start and start >= len(text):
        return f"Error: that message has only {len(text)} characters."
    page = _clipped(text[start:], size - _FRAME_BYTES)
    if start + len(page) < len(text) and "\n" in page[len(page) // 2 :]:
        page = page[: page.rindex("\n") + 1]
    end = start + len(page)
    rest = f"Read on with start={end}." if end < len(text) else "Nothing follows."
    return f"[{_source(message)}: characters {start} to {end} of {len(text)}. {rest}]\n{page}"


def _search(messages: list[BaseMessage], words: str, size: int) -> str:
    """The best chunks that fit, oldest first, so that a correction follows what it corrects."""
    archive, history = Archive(KeywordIndex()), History(messages)
    archive.extend(history, len(history))
    found: dict[Chunk, str] = {}
    for chunk in _close(archive.best(words, _MOST_CHUNKS), words):
        message, lines = history[chunk.message_index], chunk.text.splitlines()
        start = max(full_text_of(message).find(lines[0]), 0)
        text = "\n".join([f"[{_source(message)}, start={start}]", *(QUOTE + x for x in lines)])
        clipped = _clipped(text, size)
        if clipped == text or not found:
            found[chunk] = clipped
            size -= len(clipped.encode()) + 1
    in_order = sorted(found, key=lambda chunk: chunk.row)
    return "\n".join(map(found.__getitem__, in_order)) or "Nothing in this conversation matches."


def _close(chunks: list[Chunk], words: str) -> list[Chunk]:
    """Those with nearly as many of the words as any has. The others would only fill the view."""
    wanted = set(terms_of(words))
    held = {chunk: len(wanted.intersection(terms_of(chunk.text))) for chunk in chunks}
    return [chunk for chunk in chunks if held[chunk] > _CLOSE * max(held.values())]


def _source(message: BaseMessage) -> str:
    return f"{handle_of(message)}, from {_SPEAKERS[role_of(message)]}"


def _clipped(text: str, size: int) -> str:
    size = max(size, 0)
    return text[:size].encode(errors="replace")[:size].decode(errors="ignore")
