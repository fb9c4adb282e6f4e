"""The Agent Trajectory Interchange Format, versions 1.0 to 1.7."""

from ctxsweep.logs.content import result_blocks, string, word
from ctxsweep.logs.cursor import Cursor, Record
from ctxsweep.logs.draft import Draft, LogEntry
from ctxsweep.logs.formats import chat
from ctxsweep.logs.tool_schemas import schemas_of
from ctxsweep.pricing.fields import count, dig, first


def is_trajectory(document: Record) -> bool:
    return word(document.get("schema_version")).startswith("atif")


def read(document: Record, cursor: Cursor) -> list[Draft]:
    draft = Draft(
        "atif",
        label=string(first(document, "trajectory_id", "session_id")),
        model=string(dig(document, "agent", "model_name")) or None,
        tools=schemas_of(dig(document, "agent", "tool_definitions")),
        place=cursor.place,
        thread=string(first(document, "trajectory_id", "session_id")) or cursor.place or "main",
    )
    drafts = [draft]
    for step in cursor.each(document.get("steps"), "step"):
        entries = _entries(step, draft.model, cursor)
        if dig(step, "extra", "context_management", "boundary") == "replace":
            # The step's message only announces the compaction. Its observation is the summary.
            entries = entries[1:]
            draft = draft.sequel(draft.system_prompt(), cursor.place)
            drafts.append(draft)
        copied = step.get("is_copied_context")
        draft.entries += [entry.carry() for entry in entries] if copied else entries
    for subagent in cursor.each(document.get("subagent_trajectories"), "subagent"):
        drafts += read(subagent, cursor)
    return drafts


def _entries(step: Record, model: str | None, cursor: Cursor) -> list[LogEntry]:
    source = step.get("source")
    message = {
        "role": "assistant" if word(source) == "agent" else source,
        "content": step.get("message"),
        "model": step.get("model_name") or model,
        "usage": step.get("metrics"),
        **{key: step.get(key) for key in ("tool_calls", "reasoning_content", "timestamp")},
    }
    entries = chat.entries_of(message, cursor)
    if entries[0].role == "assistant" and count(step.get("llm_call_count")) not in (None, 1):
        cursor.warn("a step of {} model calls is replayed as one", step["llm_call_count"])
    return entries + _observations(step, entries[0], cursor)


def _observations(step: Record, head: LogEntry, cursor: Cursor) -> list[LogEntry]:
    results, unlinked = [], []
    for value in cursor.items(dig(step, "observation", "results"), "`observation.results`"):
        result = cursor.record(value, "a result")
        blocks = result_blocks(result.get("content"))
        if call_id := string(result.get("source_call_id")):
            results.append(LogEntry("tool", cursor.place, blocks, answers=call_id))
        elif blocks:
            unlinked.append(blocks)
    if unlinked:
        # A terminal agent gets one screen for all the commands of a step.
        answered = {result.answers for result in results}
        for call in head.tool_calls:
            if call.id not in answered:
                blocks = unlinked.pop(0) if unlinked else []
                results.append(LogEntry("tool", cursor.place, blocks, answers=call.id))
    return results + [LogEntry("user", cursor.place, blocks) for blocks in unlinked]
