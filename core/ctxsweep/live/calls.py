"""Reading the tool calls of a real model's reply."""

import re
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage

from ctxsweep.history.messages import text_of
from ctxsweep.live.account import hit_output_limit
from ctxsweep.records import Ending, RunEnded

_THINKING = re.compile(r"^.*</think>|<think>.*", re.DOTALL)


def said(reply: AIMessage) -> str:
    """Without the reasoning that local servers leave in the text."""
    return _THINKING.sub("", text_of(reply)).strip()


def check_calls(reply: AIMessage, tools: Sequence[dict[str, Any]]) -> None:
    """Raise for a reply that tried to call a tool and failed. It would pass for a final answer."""
    if reply.invalid_tool_calls:
        why = "cut off by --max-output-tokens" if hit_output_limit(reply) else "not a JSON object"
        name = reply.invalid_tool_calls[0]["name"]
        raise RunEnded(Ending.MALFORMED_CALL, f"the arguments of {name} are {why}")
    if reply.tool_calls or not tools:
        return
    names = "|".join(re.escape(tool["function"]["name"]) for tool in tools)
    forms = (
        r"""["'](?:name|tool|function|action)["']\s*:\s*["']""",
        r"""<(?:function=|tool_call>\s*|invoke name=")|\[TOOL_CALLS\]\s*|to=functions\.""",
        rf"^[\s`\[]*(?:functions\.)?(?=(?:{names})\()",
    )
    if written := re.search(rf"(?:{'|'.join(forms)})({names})\b", said(reply), re.MULTILINE):
        raise RunEnded(
            Ending.CALL_AS_TEXT, f"the call to {written[1]} came as text, not as a tool call"
        )
