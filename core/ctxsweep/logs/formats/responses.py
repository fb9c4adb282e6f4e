"""Items of OpenAI's Responses API. All the items of one response make one AI message."""

from ctxsweep.logs.content import (
    blocks_of,
    has_block,
    result_blocks,
    string,
    text_blocks,
    tool_call_of,
    word,
)
from ctxsweep.logs.cursor import Cursor, Record
from ctxsweep.logs.draft import LogEntry, ToolCall
from ctxsweep.logs.formats import chat
from ctxsweep.pricing.fields import first

_FUNCTION_CALLS = ("function_call", "custom_tool_call")
_BUILT_IN_CALLS = ("local_shell_call", "shell_call", "computer_call", "apply_patch_call")
COMPACTIONS = ("compaction", "compaction_summary")


def is_item(record: Record) -> bool:
    kind = word(record.get("type"))
    if "role" in record:
        return has_block(record, ("input_text", "output_text"))
    return kind in ("reasoning", *COMPACTIONS) or kind.endswith(("_call", "_call_output"))


def entries_of(item: Record, cursor: Cursor) -> list[LogEntry]:
    kind, place = word(item.get("type")), cursor.place
    call_id = string(first(item, "call_id", "id"))
    if "role" in item or kind in ("", "message"):
        return chat.entries_of(item, cursor)
    if kind == "reasoning":
        return [LogEntry("assistant", place, blocks_of([item]))]
    if kind in _FUNCTION_CALLS:
        return [LogEntry("assistant", place, tool_calls=[tool_call_of(item, cursor)])]
    if kind in _BUILT_IN_CALLS:
        action = first(item, "action", "operation", "actions")
        arguments = action if isinstance(action, dict) else {"action": action}
        call = ToolCall(call_id, kind.removesuffix("_call"), arguments)
        return [LogEntry("assistant", place, tool_calls=[call])]
    if kind.endswith("_call_output"):
        return [LogEntry("tool", place, result_blocks(item.get("output")), answers=call_id)]
    if kind == "image_generation_call":
        return [
            LogEntry("assistant", place, blocks_of({"type": "image", "data": item.get("result")}))
        ]
    if kind.endswith("_call"):
        # The provider ran it within the reply, so no result follows.
        return [LogEntry("assistant", place, blocks_of([item]))]
    if kind in COMPACTIONS:
        cursor.warn("the compaction's summary is encrypted, so a placeholder stands for it")
        return [LogEntry("user", place, text_blocks("(encrypted summary of the earlier turns)"))]
    cursor.warn("an item of the unknown type `{}` was left out", kind)
    return []
