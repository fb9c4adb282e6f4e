"""Claude's cache marks, in the form that each client takes.

Claude caches only up to a mark. Ours go after the system prompt and on the newest message.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from langchain_core.messages import BaseMessage, ToolMessage

from ctxsweep.runtime.history.messages import is_text_block, role_of, text_of, with_blocks
from ctxsweep.runtime.shipping.clients import MarkForm, destination_of, setting
from ctxsweep.runtime.strategies.base import View

_MARK, _CACHE_POINT = "cache_control", "cachePoint"
_MOST_MARKS = 4
_FIVE_MINUTES = {"type": "ephemeral"}
_ONE_HOUR = {"type": "ephemeral", "ttl": "1h"}


def marked_request(
    view: View, model: Any, tools: list[Any], settings: dict[str, Any], *, system: bool = True
) -> tuple[View, dict[str, Any]]:
    """The view and the model's settings, with marks for one client.

    Where the client allows it, the newest message is marked by a setting, which a caching
    middleware further in replaces.
    """
    form = destination_of(model).marks
    if form is None:
        return view, settings
    on_tools = list(_marks_in([getattr(tool, "extras", tool) for tool in tools]))
    if form in (MarkForm.GATEWAY, MarkForm.OPENAI):
        body = settings.get("extra_body") or setting(model, "extra_body") or {}
        has_own = _MARK in body or setting(model, _MARK)
        return view if has_own else marked_view(view, form, len(on_tools)), settings
    on_request = settings.get(_MARK) or setting(model, _MARK)
    later = [*_marks_in([message.content for message in view]), *filter(None, [on_request])]
    if form is MarkForm.CONVERSE:  # From the setting, this client places every mark itself.
        return view, settings if on_request else settings | {_MARK: _mark_before(later)}
    free = _MOST_MARKS - len(on_tools) - len(later)
    if free > 0 and not on_request and view and not _is_marked(view[-1]):
        settings, free = settings | {_MARK: _FIVE_MINUTES}, free - 1
    return _with_system_marked(view, form, later, free) if system else view, settings


def marked_view(view: View, form: MarkForm, used: int = 0) -> View:
    """The view with the marks in its messages. `used` counts the marks elsewhere in the request."""
    # They are given as blocks, so that a message reads the same once its mark has moved on.
    view = [_as_blocks(m, form) if _takes_blocks(m, form) else m for m in view]
    theirs = list(_marks_in([message.content for message in view]))
    free = _MOST_MARKS - used - len(theirs)
    newest = next((i for i in reversed(range(len(view))) if _can_be_marked(view[i], form)), None)
    if free > 0 and newest is not None and not any(map(_is_marked, view[newest:])):
        view[newest], free = _marked(view[newest], form, _FIVE_MINUTES), free - 1
    return _with_system_marked(view, form, theirs, free)


def unmarked_request(view: View, settings: dict[str, Any]) -> tuple[View, dict[str, Any]]:
    """The view and the settings without the marks of `marked_request`. Anyone else's stay."""
    messages = []
    for message in view:
        if _is_marked(message):
            blocks = [_without_our_mark(b) if isinstance(b, dict) else b for b in message.content]
            message = with_blocks(message, blocks)
        messages.append(message)
    return messages, _without_our_mark(settings)


def _without_our_mark(fields: dict[str, Any]) -> dict[str, Any]:
    mark = fields.get(_MARK)
    is_ours = mark is _FIVE_MINUTES or mark is _ONE_HOUR
    return {key: value for key, value in fields.items() if key != _MARK} if is_ours else fields


def _with_system_marked(view: View, form: MarkForm, later: list[Any], free: int) -> View:
    if not view or role_of(view[0]) != "system" or not _takes_blocks(view[0], form):
        return view
    system, mark = _as_blocks(view[0], form), _mark_before(later)
    if form is MarkForm.BEDROCK and mark == _ONE_HOUR:  # That client would send it as 5 minutes.
        return view
    if free > 0 and _can_be_marked(system, form) and not _is_marked(system):
        system = _marked(system, form, mark)
    return [system, *view[1:]]


def _mark_before(later: list[Any]) -> dict[str, str]:
    """The mark that may come before these: one for an hour may not follow a shorter one."""
    return _ONE_HOUR if any(mark.get("ttl") == "1h" for mark in later) else _FIVE_MINUTES


def _marks_in(value: Any) -> Iterator[Any]:
    if isinstance(value, Mapping):
        yield from (value[k] for k in (_MARK, _CACHE_POINT) if isinstance(value.get(k), Mapping))
        value = [value.get("content"), value.get("extras")]
    for inner in value if isinstance(value, list) else ():
        if not isinstance(inner, str):
            yield from _marks_in(inner)


def _is_marked(message: BaseMessage) -> bool:
    return any(_marks_in(message.content))


def _takes_blocks(message: BaseMessage, form: MarkForm) -> bool:
    role = role_of(message)
    return role == "tool" if form is MarkForm.RESULTS_ONLY else role != "assistant"


def _can_be_marked(message: BaseMessage, form: MarkForm) -> bool:
    """Whether its last block takes a mark. Empty text never does, and most clients need text."""
    last = message.content[-1] if message.content and _takes_blocks(message, form) else None
    if not isinstance(last, dict):
        return False
    if form is MarkForm.BEDROCK and role_of(message) == "tool":
        return last.get("type") == "tool_result"
    return bool(last["text"].strip()) if last.get("type") == "text" else form is MarkForm.ANTHROPIC


def _as_blocks(message: BaseMessage, form: MarkForm) -> BaseMessage:
    content = message.content
    is_text = isinstance(content, str) or all(map(is_text_block, content))
    if not (is_text and text_of(message).strip()) or _is_marked(message):
        return message
    if form is MarkForm.BEDROCK and isinstance(message, ToolMessage):
        # The mark belongs on the result itself, and this client does not move it there.
        result = {"type": "tool_result", "tool_use_id": message.tool_call_id}
        return with_blocks(message, [result | {"content": text_of(message)}])
    if isinstance(content, str):
        return with_blocks(message, [{"type": "text", "text": content}])
    return message


def _marked(message: BaseMessage, form: MarkForm, mark: dict[str, str]) -> BaseMessage:
    blocks: list[Any] = list(message.content)
    if form is MarkForm.CONVERSE:
        blocks.append({_CACHE_POINT: mark | {"type": "default"}})
    elif form is MarkForm.OPENAI and role_of(message) == "tool":
        blocks[-1] = _MarkedResultText(blocks[-1] | {_MARK: mark})
    else:
        blocks[-1] = blocks[-1] | {_MARK: mark}
    return message.model_copy(update={"content": blocks})


class _MarkedResultText(dict[str, Any]):
    """A text block of a tool result that keeps its mark on the way through `ChatOpenAI`.

    That client rebuilds a result's text blocks without their marks, and has no setting for a mark
    that gateways share. A tool loop would then never be cached. It passes on any block for which
    `"text" in block` is false, so this one answers no to that, and is otherwise a plain dict.
    """

    def __contains__(self, key: object) -> bool:
        return key != "text" and super().__contains__(key)
