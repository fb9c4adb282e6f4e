"""What a real model's reply said or called, and what becomes of one that cannot be read."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from langchain_core.messages import AIMessage

from ctxsweep.runs.live.account import hit_output_limit
from ctxsweep.runtime.history.messages import text_of
from ctxsweep.runtime.records import Ending, RunEnded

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


class Misses:
    def __init__(self) -> None:
        self._asked = 0
        self._faults: list[RunEnded] = []

    @contextmanager
    def noting(self) -> Iterator[None]:
        self._asked += 1
        try:
            yield
        except RunEnded as ended:
            if not ended.ending.is_measured:
                raise
            self._faults.append(ended)

    def ending(self, what: str) -> tuple[Ending, str] | None:
        """The run is named after its first fault."""
        if not self._faults:
            return None
        first = self._faults[0]
        alike = sum(fault.ending == first.ending for fault in self._faults)
        return first.ending, f"on {alike} of {self._asked} {what}, first: {first.reason}"
