"""Turns any tracing tool's record of a model call, or of a whole run, into a draft."""

import re
from dataclasses import dataclass, replace
from typing import Any

from ctxsweep.logs.content import loaded, string
from ctxsweep.logs.cursor import Cursor, Record
from ctxsweep.logs.draft import Draft, LogEntry, Span, SpanKind
from ctxsweep.logs.formats import conversation
from ctxsweep.logs.formats.messages import are_messages, is_message
from ctxsweep.logs.request_changes import has_cache_mark
from ctxsweep.logs.tool_schemas import schemas_of
from ctxsweep.pricing.fields import dig, first
from ctxsweep.runtime.errors import InputError

_MESSAGES_AS_TEXT = re.compile(r'[\[{\s]+"(role|parts|messages|contents|generations|choices|lc)"')


@dataclass(frozen=True)
class TracedRecord:
    """The fields that all tracing tools' records share. Inputs and outputs may be JSON text."""

    format: str
    span: Span
    thread: str
    inputs: Any
    outputs: Any
    system: Any = None
    tools: Any = None
    failed: bool = False
    parameters: Any = None
    """The request's other arguments, if the tool logs all of them."""

    def draft(self, cursor: Cursor) -> Draft:
        """Read the record. A malformed one gets a warning, and the rest of the export is read."""
        place, draft = cursor.place, None
        try:
            if self.span.kind is SpanKind.CALL:
                draft = self._call(cursor)
            elif self.span.kind is not SpanKind.OTHER:
                draft = self._state(cursor)
        except InputError as error:
            cause = str(error).removeprefix(cursor.where).lstrip(": ")
            cursor.warn_of_lost_call("a record was left out: {}", cause)
            cursor.place = place
            draft = Draft(self.format, span=replace(self.span, kind=SpanKind.OTHER))
        draft = draft or Draft(self.format, tools=schemas_of(loaded(self.tools)), span=self.span)
        draft.format, draft.thread, draft.place = self.format, self.thread, place
        return draft

    def _call(self, cursor: Cursor) -> Draft | None:
        request = _request(self.inputs, cursor)
        if request is None:
            return None
        conversation.add_system_prompt(request, self.system, cursor.place)
        request.tools = request.tools or schemas_of(loaded(self.tools))
        if request.asks_for_cache or has_cache_mark([self.parameters, self.tools, self.system]):
            request.asks_for_cache = True
        elif self.parameters is None:
            request.asks_for_cache = None
        with cursor.at("the reply"):
            outputs = _whole(self.outputs, cursor)
            reply = conversation.read_reply(outputs, cursor)
            if reply is None:
                # Plain text, or a structured answer.
                text = dig(outputs, "output") if isinstance(dig(outputs, "output"), str) else None
                text = text or (outputs if isinstance(outputs, str) else self.outputs)
                message = {"role": "assistant", "content": string(text)}
                reply = conversation.read_reply([message] if outputs else [], cursor)
                if isinstance(outputs, dict) and _names_a_tool(outputs):
                    cursor.warn_of_lost_call("it seems to hold a tool call, and was read as text")
        assert reply is not None
        entry = reply.entry
        said = entry is not None and bool(entry.blocks or entry.tool_calls)
        if (
            not said
            and (self.span.call.input_tokens or (entry and entry.call.input_tokens))
            and not self.failed
        ):
            reply.entry = entry or LogEntry("assistant", cursor.place)
        elif not said or self.failed:
            if self.failed and self.span.call.input_tokens:
                cursor.warn_of_lost_call("a call that failed after it was billed was left out")
            elif self.failed:
                cursor.warn("a call that failed was left out")
            else:
                cursor.warn_of_lost_call("a call with no logged reply was left out")
            reply.entry = None
        call = replace(self.span.call, model=self.span.call.model or request.model)
        reply.end(request, replace(self.span, call=call), cursor)
        return request

    def _state(self, cursor: Cursor) -> Draft | None:
        span_kind, outputs = self.span.kind, loaded(self.outputs)
        asked = _messages_in(self.inputs) or _text_as("user", self.inputs)
        ended = _messages_in(outputs) or _updates_in(outputs)
        if not ended and asked:
            span_kind, ended = SpanKind.ANSWER, _text_as("assistant", outputs)
        if not ended:
            return None
        draft = conversation.read_messages(cursor.number(ended, "message"), cursor)[-1]
        # A chain may return only what it added to its input.
        if asked and not any(entry.role == "user" for entry in draft.entries):
            given = conversation.read_messages(cursor.number(asked, "input"), cursor)[-1]
            draft.entries[:0] = given.entries
        draft.span = replace(self.span, kind=span_kind)
        conversation.share_entries(draft, cursor)
        return draft


def _updates_in(value: Any, depth: int = 4) -> list[Any]:
    """The messages of a streamed graph, which lists them under each node's name."""
    if isinstance(value, dict) and "messages" in value:
        return _messages_in(value["messages"]) or []
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
    return [message for part in inner if depth for message in _updates_in(part, depth - 1)]


def _text_as(role: str, value: Any) -> list[Record]:
    value = loaded(value)
    if isinstance(value, dict):
        keys = ("input", "question", "query") if role == "user" else ("output", "answer", "result")
        value = first(value, *keys) if len(value) != 1 else next(iter(value.values()))
    return [{"role": role, "content": value}] if value and isinstance(value, str) else []


def _whole(value: Any, cursor: Cursor) -> Any:
    """Parse JSON text, and refuse it if the exporter cut it off."""
    if isinstance(value := loaded(value), str) and _MESSAGES_AS_TEXT.match(value):
        raise cursor.error("the JSON of its messages is cut off")
    return value


def _names_a_tool(outputs: Record) -> bool:
    return any(word in string(outputs).lower() for word in ('"tool', '"function'))


def _request(inputs: Any, cursor: Cursor) -> Draft | None:
    value = _whole(inputs, cursor)
    if not isinstance(value, dict) or is_message(value):
        value = {"messages": value}
    document = conversation.flattened(value)
    messages = _messages_in(document)
    if messages is None:
        prompt = first(document, "messages", "prompt", "prompts", "input", "contents")
        prompt = prompt[0] if isinstance(prompt, list) and len(prompt) == 1 else prompt
        if not (prompt and isinstance(prompt, str)):
            return None
        messages = [{"role": "user", "content": prompt}]
    # Langfuse's LangChain handler lists the tools' schemas among the messages.
    schemas = [message["content"] for message in messages if _is_schema(message)]
    document = {**document, "messages": [m for m in messages if not _is_schema(m)]}
    draft = conversation.read_request(document, "messages", cursor)[-1]
    draft.tools = draft.tools or schemas_of(schemas)
    return draft


def _is_schema(message: Any) -> bool:
    content = dig(message, "content")
    if dig(message, "role") != "tool" or "tool_call_id" in message or not isinstance(content, dict):
        return False
    return (
        "function" in content or {"name", "description"} <= content.keys() or "toolSpec" in content
    )


def _messages_in(value: Any, depth: int = 3) -> list[Any] | None:
    """The list of messages: bare, as a batch of one, or under a key."""
    value = loaded(value)
    if isinstance(value, list):
        if value and all(map(_is_pair, value)):
            return [{"role": role, "content": content} for role, content in value]
        if are_messages(value):
            return [{"role": m[0], "content": m[1]} if _is_pair(m) else m for m in value]
        return _messages_in(value[0], depth - 1) if value and depth else None
    if not isinstance(value, dict) or not depth:
        return None
    if is_message(value):
        return [value]
    keys = ["messages", "input", "contents", "prompt", "output", "outputs", "inputs", "values"]
    keys += [key for key in value if key.endswith(("_messages", "history"))]
    return next(filter(None, (_messages_in(value.get(key), depth - 1) for key in keys)), None)


def _is_pair(value: Any) -> bool:
    roles = ("system", "user", "human", "assistant", "ai")
    return isinstance(value, list) and len(value) == 2 and value[0] in roles
