"""A list of messages in any format, bare or inside a request, a response or a saved state."""

from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from ctxsweep.logs.content import blocks_of, loaded, string, word
from ctxsweep.logs.cursor import Cursor, Placed, Record, kind_of
from ctxsweep.logs.draft import Draft, LogEntry, Span, SpanKind, extend
from ctxsweep.logs.formats import chat, responses
from ctxsweep.logs.formats.messages import are_messages, format_of, is_message
from ctxsweep.logs.request_changes import has_cache_mark
from ctxsweep.logs.tool_schemas import schemas_of
from ctxsweep.logs.usage import call_of
from ctxsweep.pricing.fields import dig, first, snake_cased

MAX_MESSAGES = 100_000

_MESSAGE_KEYS = (
    *("messages", "traj", "history", "chat_history", "conversation", "conversations"),
    *("trajectory", "items", "input", "data", "contents", "prompt"),
)
_SYSTEM_KEYS = ("system", "instructions", "system_prompt", "system_instruction")
_RESPONSE_KEYS = ("response", "response_body", "outputs", "output", "completion", "reply")
THREAD_KEYS = ("thread_id", "session_id", "conversation_id")


def flattened(document: Record) -> Record:
    """A document with its messages at the top level, and not under `request` or in two halves."""
    prompt, completion = document.get("prompt"), document.get("completion")
    if isinstance(prompt, list) and isinstance(completion, list):
        return {"messages": prompt + completion, **document, "completion": None}
    request = dig(document, "request", "body") or first(document, "request", "request_body")
    if logged := dig(document, "input", "inputBodyJson"):  # Bedrock's invocation log
        return {**document, **logged, "response": dig(document, "output", "outputBodyJson")}
    request = loaded(request)
    return {**document, **request} if isinstance(request, dict) else document


def messages_key(document: Record) -> str | None:
    for key in _MESSAGE_KEYS:
        if are_messages(document.get(key)):
            return key
    if isinstance(document.get("input"), str) and _response_of(document):
        return "input"
    return None


def read_messages(items: Placed, cursor: Cursor) -> list[Draft]:
    """Read a list of messages into one draft, and another for each compaction."""
    items = list(islice(items, MAX_MESSAGES + 1))
    if len(items) > MAX_MESSAGES:
        raise cursor.error(f"a conversation is past the limit of {MAX_MESSAGES:,} messages")
    form = format_of([value for _, value in items if isinstance(value, dict)])
    if form is None:
        raise cursor.error("none of these is a message")
    drafts = [Draft(form.name, place=cursor.place)]
    for record in cursor.visit(items):
        if not isinstance(record, dict):
            raise cursor.error(f"a message must be an object, not {kind_of(record)}")
        if word(record.get("type")) in responses.COMPACTIONS:
            drafts.append(drafts[-1].sequel(drafts[-1].system_prompt(), cursor.place))
        extend(drafts[-1].entries, form.read(record, cursor), join=form.joins)
        _split_at_compaction_block(drafts, cursor)
    for draft in drafts:
        draft.entries = form.postprocess(draft.entries)
    return drafts


def read_request(document: Record, key: str, cursor: Cursor) -> list[Draft]:
    """Read the messages under `key`, and the system prompt, tools and model beside them."""
    messages = document[key]
    if isinstance(messages, str):
        messages = [{"role": "user", "content": [{"type": "input_text", "text": messages}]}]
    drafts = read_messages(cursor.number(messages, "message"), cursor)
    settings = snake_cased(document.get("kwargs")) | snake_cased(document.get("config"))
    settings |= snake_cased(document)
    tools = first(settings, "tools", "functions") or dig(settings, "tool_config", "tools")
    model = first(settings, "model", "model_name", "model_id")
    model = dig(model, "modelId") or model
    for draft in drafts:
        add_system_prompt(draft, first(settings, *_SYSTEM_KEYS), cursor.place)
        draft.tools = schemas_of(tools)
        draft.asks_for_cache = has_cache_mark(document)
        draft.model = model if isinstance(model, str) else None
    return drafts


def add_system_prompt(draft: Draft, content: Any, place: str) -> None:
    """Put a system prompt at the start of a draft that has none."""
    content = dig(content, "parts") or content
    if isinstance(content, list):
        parts = [part for part in content if not dig(part, "cachePoint")]
        content = [dig(part, "text") or part for part in parts]
    if (blocks := blocks_of(content)) and not draft.system_prompt():
        draft.entries.insert(0, LogEntry("system", place, blocks))


def read_document(document: Record, key: str, cursor: Cursor) -> list[Draft]:
    """Read a whole conversation, or one of the requests or states that a log keeps of it."""
    drafts = read_request(document, key, cursor)
    chat.warn_of_unread_keys(document, cursor)
    thread = thread_in(document, document.get("metadata"))
    label = string(first(document, "id", "thread_id", "instance_id", "task_id"))
    for draft in drafts:
        draft.label = label
        draft.thread = thread or string(first(document, "instance_id", "task_id"))
    last, time = drafts[-1], first(document, "timestamp", "created_at", "start_time", "startTime")
    with cursor.at("the response"):
        reply = _logged_reply(document, last, cursor)
    if reply and reply.entry:
        if last.entries and last.entries[-1].says_the_same(reply.entry):
            last.entries.pop()
        cost = first(document, "cost", "response_cost")
        usage = document if "prompt_tokens" in document else document.get("usage")
        beside = call_of(usage, last.model, time, cost)
        reply.entry.call = reply.entry.call.filled_from(beside)
        follows = string(document.get("previous_response_id"))
        reply.end(last, Span(call=reply.entry.call, follows=follows), cursor)
        last.span = last.span if len(drafts) == 1 else None
    elif thread and len(drafts) == 1:
        last.span = Span(SpanKind.STATE, call=call_of(time=time))
        share_entries(last, cursor)
    return drafts


def thread_in(*records: Any) -> str:
    found = (snake_cased(record).get(key) for record in records for key in THREAD_KEYS)
    return string(next(filter(None, found), None))


def share_entries(draft: Draft, cursor: Cursor) -> None:
    """Replace entries with equal ones seen earlier, so a repeated history is in memory once."""
    for at, entry in enumerate(draft.entries):
        calls = tuple(call.id for call in entry.tool_calls)
        key = (
            entry.wording,
            entry.id,
            entry.answers,
            calls,
            entry.call,
            entry.name,
            entry.failed,
            entry.carried,
            entry.pinned,
        )
        known = cursor.pool.setdefault(key, entry)
        draft.entries[at] = known if known.blocks == entry.blocks else entry
    if draft.tools:
        draft.tools = cursor.pool.setdefault(string(draft.tools), draft.tools)


@dataclass
class ModelReply:
    """The reply of one model call, if it gave one."""

    entry: LogEntry | None
    response: Record = field(default_factory=dict)
    """The provider's object around it."""

    def end(self, request: Draft, span: Span, cursor: Cursor) -> None:
        """Append the reply to its request, and mark the request as one logged call."""
        add_system_prompt(request, self.response.get("instructions"), request.place)
        request.tools = request.tools or schemas_of(self.response.get("tools"))
        request.entries += [self.entry] if self.entry else []
        share_entries(request, cursor)
        request.span = replace(
            span,
            kind=SpanKind.CALL if self.entry else SpanKind.STATE,
            response=span.response or string(first(self.response, "id", "responseId")),
            follows=span.follows or string(self.response.get("previous_response_id")),
        )


def read_reply(value: Any, cursor: Cursor) -> ModelReply | None:
    """Read the response of any provider or framework. None if its shape is not known."""
    response = value if isinstance(value, dict) else {}
    messages = _replies_in(value)
    if messages is None:
        return None
    entries: list[LogEntry] = []
    for draft in read_messages(((cursor.place, m) for m in messages), cursor) if messages else []:
        extend(entries, draft.entries, join=True)
    entry = next((entry for entry in reversed(entries) if entry.role == "assistant"), None)
    fields = snake_cased(response) | snake_cased(first(response, "llm_output", "llmOutput"))
    call = call_of(
        first(fields, "usage_metadata", "usage", "token_usage"),
        first(fields, "model", "model_name", "model_version"),
        first(fields, "created", "created_at", "create_time"),
        service_tier=fields.get("service_tier"),
    )
    if entry is None and call.input_tokens:
        entry = LogEntry("assistant", cursor.place)
    if entry:
        entry.call = entry.call.filled_from(call)
    return ModelReply(entry, response)


def _replies_in(value: Any) -> list[Any] | None:
    if isinstance(value, list):
        if are_messages(value) or not value:
            return value
        if dig(value[0], "type") in chat.REPLY_BLOCKS:
            return [{"role": "assistant", "content": value}]
        return _replies_in(value[0]) if isinstance(value[0], dict | list) else None
    if not isinstance(value, dict):
        return None
    if is_message(value):
        return [value]
    for key in ("generations", "choices", "candidates", "message", "output", "messages", "body"):
        if (found := _replies_in(value.get(key))) is not None:
            return found
    content = first(value, "content", "text")
    if is_message(content):
        return [content]
    if content is not None or any(key in value for key in chat.CALL_KEYS):
        return [{**value, "role": "assistant", "content": content}]
    return None


def _logged_reply(document: Record, request: Draft, cursor: Cursor) -> ModelReply | None:
    """The reply that a log keeps beside its request, if any."""
    if response := _response_of(document):
        return read_reply(response, cursor)
    if not request.entries or request.entries[-1].role == "assistant":
        return None
    for key in filter(document.get, _RESPONSE_KEYS):
        if reply := read_reply(loaded(document[key]), cursor):
            return reply
        if isinstance(document[key], str):
            return read_reply({"content": document[key]}, cursor)
        cursor.warn_of_lost_call("`{}` seems to hold the reply, and was not read", key)
    return None


def _response_of(document: Record) -> Record | None:
    response = document.get("response")
    for found in (dig(response, "body"), response, document):
        if isinstance(found, dict) and (
            isinstance(found.get("choices"), list)
            or word(found.get("role")) == "assistant"
            or are_messages(found.get("output"))
        ):
            return found
    return None


def _split_at_compaction_block(drafts: list[Draft], cursor: Cursor) -> None:
    """Start a new draft at Anthropic's `compaction` block, which replaces all that came before."""
    draft = drafts[-1]
    blocks = draft.entries[-1].blocks if draft.entries else []
    if summaries := [block for block in blocks if block["type"] == "compaction"]:
        reply = draft.entries.pop()
        reply.blocks = [block for block in blocks if block["type"] != "compaction"]
        summary = LogEntry("user", cursor.place, blocks_of(summaries[-1].get("content")))
        drafts.append(draft.sequel([*draft.system_prompt(), summary, reply], cursor.place))
