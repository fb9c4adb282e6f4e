"""Keeping a server or MCP tool's call and result together when a cut falls between them.

Where Claude calls such a tool beside one of the agent's own, the result opens its next reply.
It refuses either half alone.
"""

from typing import Any

from langchain_core.messages import BaseMessage

from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.history.messages import role_of, with_blocks
from ctxsweep.runtime.history.server_blocks import (
    server_call_id,
    server_result_id,
    unpaired_server_tools,
)
from ctxsweep.runtime.strategies.base import View


def with_server_tools_paired(view: View, history: History) -> View:
    """The view, with no half of a pair left alone.

    A result whose call was cut gets the call back, just before it in the same message, which is
    where a server call usually stands. A call whose result was cut is left out.
    """
    if not history.late_server_results:
        return view
    parted = history.late_server_results - _intact_pairs(view)
    if not parted:
        return view
    return [_without_halves(message, parted, history) for message in view]


def _intact_pairs(view: View) -> set[str]:
    """The calls that are answered in a later reply, with no human message in between."""
    intact: set[str] = set()
    waiting: set[str] = set()
    for message in view:
        if role_of(message) == "user":
            waiting = set()
        elif role_of(message) == "assistant":
            calls, results = unpaired_server_tools(message)
            intact |= waiting & results
            waiting |= calls
    return intact


def _without_halves(message: BaseMessage, parted: set[str], history: History) -> BaseMessage:
    if role_of(message) != "assistant" or isinstance(message.content, str):
        return message
    calls, results = (ids & parted for ids in unpaired_server_tools(message))
    blocks = []
    for block in message.content:
        if (answered := server_result_id(block)) in results:
            if call := history.server_calls.get(answered):
                blocks += [call, block]
        elif server_call_id(block) not in calls:
            blocks.append(_without_caller(block, parted))
    return message if blocks == message.content else with_blocks(message, blocks)


def _without_caller(block: Any, parted: set[str]) -> Any:
    """A call that was made from Claude's code execution names the server call that ran the code."""
    if not isinstance(block, dict):
        return block
    if (block.get("caller") or {}).get("tool_id") in parted:
        return {key: value for key, value in block.items() if key != "caller"}
    if "extras" in block:
        return block | {"extras": _without_caller(block["extras"], parted)}
    return block
