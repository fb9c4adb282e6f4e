"""Reading a real model's replies, and detecting the ones that went wrong."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage

from ctxsweep.pricing.usage import reported_usage
from ctxsweep.runtime.history.messages import full_text_of, text_of
from ctxsweep.runtime.records import Ending, RunEnded

_THINKING = re.compile(r"^.*</think>|<think>.*", re.DOTALL)
_WORD = re.compile(r"[^\W_]+")
_SMALLEST_CONTEXT = 256


def hit_output_limit(reply: AIMessage) -> bool:
    reasons = (reply.response_metadata.get(f"{name}_reason") for name in ("finish", "stop", "done"))
    return any(str(reason).lower() in ("length", "max_tokens") for reason in reasons)


def check_prompt_was_read(messages: Sequence[BaseMessage], reply: AIMessage) -> None:
    """Raise if the server silently cut the prompt: it then reports fewer tokens than words."""
    words = sum(len(_WORD.findall(full_text_of(message))) for message in messages)
    usage = reported_usage(reply)
    if usage and _SMALLEST_CONTEXT <= usage.input < 0.9 * words:
        read = f"it read {usage.input} tokens of {words} words"
        raise RunEnded(Ending.CONTEXT_OVERFLOW, f"the server cut the prompt silently: {read}")


def answer_text(reply: AIMessage) -> str:
    """The reply's text, without the reasoning that local servers leave in it."""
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
    if written := re.search(rf"(?:{'|'.join(forms)})({names})\b", answer_text(reply), re.MULTILINE):
        raise RunEnded(
            Ending.CALL_AS_TEXT, f"the call to {written[1]} came as text, not as a tool call"
        )


class FailedPrompts:
    """Collects the prompts of a run that failed, so that the run can go on to the others."""

    def __init__(self) -> None:
        self._asked = 0
        self._faults: list[RunEnded] = []

    @contextmanager
    def catching(self) -> Iterator[None]:
        self._asked += 1
        try:
            yield
        except RunEnded as ended:
            if not ended.ending.is_measured:
                raise
            self._faults.append(ended)

    def ending(self, what: str) -> tuple[Ending, str] | None:
        """The run's ending and reason, taken from its first failure. None if there was none."""
        if not self._faults:
            return None
        first = self._faults[0]
        alike = sum(fault.ending == first.ending for fault in self._faults)
        return first.ending, f"on {alike} of {self._asked} {what}, first: {first.reason}"
