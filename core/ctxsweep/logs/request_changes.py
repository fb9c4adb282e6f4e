"""How each logged request differs from the one before it, which is what explains a cache miss."""

import json
from collections.abc import Callable
from itertools import zip_longest
from typing import Any

from ctxsweep.logs.content import plain_text
from ctxsweep.logs.draft import Draft, LogEntry
from ctxsweep.logs.trace import Difference, Request

_CHARACTERS_BEFORE, _CHARACTERS_AFTER = 40, 60
_CACHE_MARKS = ("cache_control", "cacheControl", "cachePoint", "cache_point")
# Only these keys are searched, so that a tool's argument named `cache_control` is no mark.
_MAY_HOLD_MARKS = (
    *("messages", "input", "system", "tools", "toolConfig", "tool_config", "content"),
    *("kwargs", "data", "additional_kwargs", "model_kwargs", "extra_body"),
)


def has_cache_mark(value: Any) -> bool:
    """Whether a request, or a part of one, asks the provider to cache it."""
    if isinstance(value, list):
        return any(map(has_cache_mark, value))
    if not isinstance(value, dict):
        return False
    return any(
        inner and (key in _CACHE_MARKS or (key in _MAY_HOLD_MARKS and has_cache_mark(inner)))
        for key, inner in value.items()
    )


def requests_of(draft: Draft, tokens_of: Callable[[list[LogEntry]], int]) -> dict[int, Request]:
    """The logged requests of a conversation, by the index of their replies."""
    requests = {}
    previous: int | None = None
    was_edited = False
    for index, entry in enumerate(draft.entries):
        if entry.role != "assistant":
            continue
        if (sent := entry.request) and entry.is_turn:
            # The first request is compared with itself, so nothing has changed.
            earlier = sent if previous is None else _request_at(draft, previous, sent)
            body = sent.body[:-1]
            # With `previous_response_id` the provider keeps the history, and none is sent.
            is_stateful = bool(sent.span and sent.span.follows)
            edited = not is_stateful and not _extends(body, earlier.body[:-1])
            was_edited |= edited
            system = sent.system_prompt() or draft.system_prompt()
            requests[index] = Request(
                system_change=_difference(_system_text(earlier), _system_text(sent)),
                tools_change=_tools_difference(earlier, sent),
                history_edited=edited,
                asks_for_cache=sent.asks_for_cache,
                tokens=tokens_of(system + body) if was_edited else None,
            )
        previous = index
    return requests


def _request_at(draft: Draft, index: int, later: Draft) -> Draft:
    """The request for a reply. If it is not logged, the history stands in for it."""
    if logged := draft.entries[index].request:
        return logged
    history = draft.entries[len(draft.system_prompt()) : index + 1]
    return Draft(draft.format, later.system_prompt() + history, tools=later.tools)


def _extends(history: list[LogEntry], start: list[LogEntry]) -> bool:
    return len(history) >= len(start) and all(
        one is other or one.wording == other.wording
        for one, other in zip(history, start, strict=False)
    )


def _system_text(request: Draft) -> str:
    return "\n".join(plain_text(entry.blocks) for entry in request.system_prompt())


def _tools_difference(earlier: Draft, later: Draft) -> Difference | None:
    # The usual case: equal lists are shared while a file is read.
    if earlier.tools is later.tools:
        return None
    return _difference(*(json.dumps(r.tools, ensure_ascii=False) for r in (earlier, later)))


def _difference(before: str, after: str) -> Difference | None:
    if before == after:
        return None
    at = next(at for at, (old, new) in enumerate(zip_longest(before, after)) if old != new)
    return Difference(_excerpt(before, at), _excerpt(after, at))


def _excerpt(text: str, at: int) -> str:
    start, stop = max(at - _CHARACTERS_BEFORE, 0), at + _CHARACTERS_AFTER
    opening = "…" if start else ""
    ending = "…" if stop < len(text) else ""
    return opening + text[start:stop].encode(errors="replace").decode() + ending
