"""Content blocks that a provider's server writes into a reply: its own tools, and compactions."""

from typing import Any

from langchain_core.messages import BaseMessage

from ctxsweep.runtime.history.blocks import Block, unwrapped

_SERVER_CALLS = ("server_tool_use", "mcp_tool_use", "server_tool_call")


def server_call_id(block: Block) -> str | None:
    """The block's id, if it is a call to a server or MCP tool."""
    block = _fields(block)
    return block.get("id") if block.get("type") in _SERVER_CALLS else None


def server_result_id(block: Block) -> str | None:
    """The id of the call that the block answers, if it is the result of a server or MCP tool."""
    block = _fields(block)
    if not str(block.get("type")).endswith("_tool_result"):
        return None
    return block.get("tool_use_id") or block.get("tool_call_id")


def unpaired_server_tools(message: BaseMessage) -> tuple[set[str], set[str]]:
    """The ids of the server calls, and of the results, whose other half is in another message."""
    if isinstance(message.content, str):
        return set(), set()
    calls = set(filter(None, map(server_call_id, message.content)))
    results = set(filter(None, map(server_result_id, message.content)))
    return calls - results, results - calls


def compaction_in(message: BaseMessage) -> dict[Any, Any] | None:
    """Claude's compaction block or OpenAI's compaction item, which replaces all that precedes it.

    A compaction that failed has no content, and replaces nothing.
    """
    if isinstance(message.content, str):
        return None
    for block in map(_fields, reversed(message.content)):
        is_compaction = block.get("type") == "compaction"
        if is_compaction and block.get("content", block.get("encrypted_content")):
            return block
    return None


def _fields(block: Block) -> dict[Any, Any]:
    return {} if isinstance(block, str) else unwrapped(block)
