"""Claude caches only up to a mark. Ours go after the system prompt and on the newest message."""

from collections.abc import Iterator, Mapping
from typing import Any

from langchain_core.messages import BaseMessage

from ctxsweep.runtime.history.messages import role_of
from ctxsweep.runtime.strategies.base import View

MARK = "cache_control"
_MOST_MARKS = 4
_FIVE_MINUTES = {"type": "ephemeral"}


def marked_request(
    view: View, tools: list[Any], settings: dict[str, Any], bound: Any
) -> tuple[View, dict[str, Any]]:
    """The view and the model's settings. `bound` is a mark that the model itself carries.

    The newest message is marked by a setting, which a caching middleware further in replaces.
    """
    on_request = settings.get(MARK) or bound
    on_tools = _marks_in([getattr(tool, "extras", tool) for tool in tools])
    later = [*_marks_in([message.content for message in view]), *filter(None, [on_request])]
    free = _MOST_MARKS - len([*on_tools, *later])
    if free > 0 and not on_request and view and not _is_marked(view[-1]):
        settings, free = settings | {MARK: _FIVE_MINUTES}, free - 1
    return _with_system_marked(view, later, free), settings


def marked_view(view: View) -> View:
    """For a caller who sends the messages alone."""
    # All are given as blocks, so that a message reads the same once its mark has moved on.
    view = [m if role_of(m) == "assistant" else _as_blocks(m) for m in view]
    theirs = list(_marks_in([message.content for message in view]))
    free = _MOST_MARKS - len(theirs)
    newest = next((i for i in reversed(range(len(view))) if _can_be_marked(view[i])), None)
    if free > 0 and newest is not None and not any(map(_is_marked, view[newest:])):
        view[newest], free = _marked(view[newest], _FIVE_MINUTES), free - 1
    return _with_system_marked(view, theirs, free)


def _with_system_marked(view: View, later: list[Any], free: int) -> View:
    if not view or role_of(view[0]) != "system":
        return view
    system = _as_blocks(view[0])
    if free > 0 and _can_be_marked(system) and not _is_marked(system):
        # A mark for an hour may not follow a shorter one.
        is_long = any(mark.get("ttl") == "1h" for mark in later)
        system = _marked(system, _FIVE_MINUTES | ({"ttl": "1h"} if is_long else {}))
    return [system, *view[1:]]


def _marks_in(value: Any) -> Iterator[Any]:
    if isinstance(value, Mapping):
        if isinstance(value.get(MARK), Mapping):
            yield value[MARK]
        value = [value.get("content"), value.get("extras")]
    for inner in value if isinstance(value, list) else ():
        if not isinstance(inner, str):
            yield from _marks_in(inner)


def _is_marked(message: BaseMessage) -> bool:
    return any(_marks_in(message.content))


def _can_be_marked(message: BaseMessage) -> bool:
    """Empty text cannot be."""
    last = message.content[-1] if message.content and role_of(message) != "assistant" else None
    return isinstance(last, dict) and bool(last.get("text", "other").strip())


def _as_blocks(message: BaseMessage) -> BaseMessage:
    text = message.content
    if not (isinstance(text, str) and text.strip()):
        return message
    return message.model_copy(update={"content": [{"type": "text", "text": text}]})


def _marked(message: BaseMessage, mark: dict[str, str]) -> BaseMessage:
    blocks: Any = message.content
    return message.model_copy(update={"content": [*blocks[:-1], blocks[-1] | {MARK: mark}]})
