"""A list of messages, bare or inside a request, a response or a saved state."""

from typing import Any

from ctxsweep.traces.content import blocks_of, dig, first, schemas_of, string, word
from ctxsweep.traces.cursor import Cursor, Placed, Record, kind_of
from ctxsweep.traces.draft import Draft, LogEntry, extend
from ctxsweep.traces.formats import responses
from ctxsweep.traces.formats.kinds import MessageFormat, formats_of
from ctxsweep.traces.trace import Call
from ctxsweep.traces.usage import call_of

_MESSAGE_KEYS = (
    *("messages", "traj", "history", "chat_history", "conversation", "conversations"),
    *("trajectory", "items", "input", "data"),
)


def is_message(value: Any) -> bool:
    return isinstance(value, dict) and any(f.recognises(value) for f in formats_of(MessageFormat))


def flattened(document: Record) -> Record:
    """With the messages at the top, where a log has a `request`, or a data set two halves."""
    prompt, completion = document.get("prompt"), document.get("completion")
    if isinstance(prompt, list) and isinstance(completion, list):
        return {"messages": prompt + completion, **document}
    request = dig(document, "request", "body") or document.get("request")
    return {**document, **request} if isinstance(request, dict) else document


def messages_key(document: Record) -> str | None:
    for key in _MESSAGE_KEYS:
        value = document.get(key)
        if isinstance(value, list) and any(map(is_message, value)):
            return key
    if isinstance(document.get("input"), str) and _response_of(document):
        return "input"
    return None


def read_messages(items: Placed, cursor: Cursor) -> list[Draft]:
    """One draft, and another for each compaction."""
    records = [value for _, value in items if isinstance(value, dict)]
    form = next(f for f in formats_of(MessageFormat) if any(map(f.recognises, records)))
    drafts = [Draft(form.name, place=cursor.place)]
    for record in cursor.visit(items):
        if not isinstance(record, dict):
            raise cursor.error(f"a message must be an object, not {kind_of(record)}")
        if word(record.get("type")) in responses.COMPACTIONS:
            drafts.append(drafts[-1].sequel(drafts[-1].system_prompt(), cursor.place))
        extend(drafts[-1].entries, form.read(record, cursor), join=form.joins)
        _split_at_compaction_block(drafts, cursor)
    return drafts


def read_document(document: Record, key: str, cursor: Cursor) -> list[Draft]:
    messages = document[key]
    if isinstance(messages, str):
        messages = [{"role": "user", "content": [{"type": "input_text", "text": messages}]}]
    drafts = read_messages(cursor.number(messages, "message"), cursor)
    system = blocks_of(first(document, "system", "instructions", "system_prompt"))
    tools = first(document, "tools", "functions") or dig(document, "kwargs", "tools")
    model = first(document, "model", "model_name")
    for draft in drafts:
        if system and not draft.system_prompt():
            draft.entries.insert(0, LogEntry("system", cursor.place, system))
        draft.tools = schemas_of(tools)
        draft.model = model if isinstance(model, str) else None
        draft.label = string(first(document, "id", "thread_id", "instance_id", "task_id"))
    if response := _response_of(document):
        _add_response(response, document, drafts[-1], cursor)
    return drafts


def join_requests(drafts: list[Draft]) -> list[Draft]:
    """A log of requests repeats a conversation once a call. Keep the longest, with all usage."""
    by_reply: dict[str, Draft] = {}
    repeated: set[Draft] = set()
    for draft in drafts:
        replies = [entry for entry in draft.entries if entry.is_turn]
        earlier = by_reply.get(_wording(replies[-2])) if len(replies) > 1 else None
        if earlier and all(map(LogEntry.says_the_same, earlier.entries, draft.entries)):
            for recorded, entry in zip(earlier.entries, draft.entries[:-1], strict=False):
                entry.call = recorded.call
            repeated.add(by_reply.pop(_wording(replies[-2])))
        if replies and replies[-1] is draft.entries[-1] and replies[-1].call != Call():
            by_reply[_wording(replies[-1])] = draft
    return [draft for draft in drafts if draft not in repeated]


def _wording(reply: LogEntry) -> str:
    return repr((reply.blocks, reply.invocations))


def _split_at_compaction_block(drafts: list[Draft], cursor: Cursor) -> None:
    """Anthropic's API puts its summary in a reply, and from then on reads nothing before it."""
    draft = drafts[-1]
    blocks = draft.entries[-1].blocks if draft.entries else []
    if summaries := [block for block in blocks if block["type"] == "compaction"]:
        reply = draft.entries.pop()
        reply.blocks = [block for block in blocks if block["type"] != "compaction"]
        summary = LogEntry("user", cursor.place, blocks_of(summaries[-1].get("content")))
        drafts.append(draft.sequel([*draft.system_prompt(), summary, reply], cursor.place))


def _response_of(document: Record) -> Record | None:
    response = document.get("response")
    for found in (dig(response, "body"), response, document):
        if isinstance(found, dict) and (
            isinstance(found.get("choices"), list)
            or word(found.get("role")) == "assistant"
            or (isinstance(found.get("output"), list) and any(map(is_message, found["output"])))
        ):
            return found
    return None


def _add_response(response: Record, document: Record, draft: Draft, cursor: Cursor) -> None:
    """The reply that a log keeps beside its request is the last turn."""
    if choices := response.get("choices"):
        items = [dig(choices[0], "message")]
    else:
        items = [response] if "role" in response else response.get("output") or []
    replies: list[LogEntry] = []
    with cursor.at("the response"):
        for item in items:
            extend(
                replies, responses.entries_of(cursor.record(item, "the reply"), cursor), join=True
            )
    if not replies:
        return
    time = first(response, "created", "created_at") or document.get("timestamp")
    cost = first(document, "cost", "response_cost")
    replies[-1].call = call_of(response.get("usage"), response.get("model"), time, cost)
    if len(replies) == 1 and draft.entries and draft.entries[-1].says_the_same(replies[0]):
        draft.entries.pop()
    draft.entries += replies
