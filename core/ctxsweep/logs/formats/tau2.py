"""τ²-bench's results. The simulated user has tools and a bill too, which the agent never sees."""

from ctxsweep.logs.content import string
from ctxsweep.logs.cursor import Cursor, Record
from ctxsweep.logs.draft import Draft, LogEntry
from ctxsweep.logs.formats import chat, conversation
from ctxsweep.pricing.fields import dig


def is_results(document: Record) -> bool:
    is_one = {"task_id", "termination_reason", "messages"} <= document.keys()
    return is_one or isinstance(document.get("simulations"), list)


def read(results: Record, cursor: Cursor) -> list[Draft]:
    model = string(dig(results, "info", "agent_info", "llm")) or None
    drafts = []
    for simulation in cursor.each(results.get("simulations", [results]), "simulation"):
        label = string(simulation.get("id"))
        draft = Draft("tau2-bench", label=label, model=model, place=cursor.place, thread=label)
        for message in cursor.each(simulation.get("messages"), "message"):
            for part in message.get("tool_messages") or [message]:
                draft.entries += _entries(part, model, cursor)
        # The greeting is scripted.
        if draft.entries and draft.entries[0].is_turn and not draft.entries[0].call.input_tokens:
            draft.entries[0] = draft.entries[0].carry()
        policy = simulation.get("policy") or dig(results, "info", "environment_info", "policy")
        conversation.add_system_prompt(draft, policy, cursor.place)
        drafts.append(draft)
    return drafts


def _entries(message: Record, model: str | None, cursor: Cursor) -> list[LogEntry]:
    if message.get("requestor") == "user" or (
        message.get("role") == "user" and message.get("tool_calls")
    ):
        return []
    own = {
        "model": dig(message, "raw_data", "model") or model,
        "usage": dig(message, "raw_data", "usage") or message.get("usage"),
        "tool_call_id": message.get("id"),
        "is_error": message.get("error"),
    }
    return chat.entries_of(message | own, cursor)
