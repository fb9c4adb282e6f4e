"""The extractive summariser as a chat model, for middleware that wants one when none is live."""

import html
import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, ChatMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from ctxsweep.runtime.history.messages import note, text_of
from ctxsweep.runtime.history.tokens import approximate_text_tokens
from ctxsweep.runtime.strategies.extractive import extract

_MESSAGE = re.compile(r'^<message type="(\w+)">(.*?)</message>$', re.S | re.M)
_CALL = re.compile(r'<tool_call id="[^"]*" name="([^"]*)">(.*?)</tool_call>', re.S)
_EARLIER_SUMMARY = "Here is a summary of the conversation to date:"


class ExtractiveModel(BaseChatModel):
    """Answers every prompt with an extract: of the transcript in it, or else of the prompt."""

    limit: int = 500
    count_text: Callable[[str], int] = approximate_text_tokens

    @property
    def _llm_type(self) -> str:
        return "extractive"

    def _generate(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> ChatResult:
        quoted = [inner for message in messages for inner in _transcript(text_of(message))]
        reply = AIMessage(extract(quoted or messages, self.limit, self.count_text))
        return ChatResult(generations=[ChatGeneration(message=reply)])


def _transcript(prompt: str) -> Iterator[BaseMessage]:
    """The messages that `get_buffer_string(format="xml")` wrote into a prompt."""
    for kind, body in _MESSAGE.findall(prompt):
        text = html.unescape(re.sub("</?content>", "", _CALL.sub("", body)))
        if kind == "human" and text.startswith(_EARLIER_SUMMARY):
            yield note(text.removeprefix(_EARLIER_SUMMARY))
            continue
        if kind != "ai":
            yield ChatMessage(content=text, role="user" if kind == "human" else kind)
            continue
        calls = [
            {"id": "", "name": name, "args": _arguments(html.unescape(arguments))}
            for name, arguments in _CALL.findall(body)
        ]
        yield AIMessage(text, tool_calls=calls)


def _arguments(text: str) -> dict[str, Any]:
    try:
        return {"arguments": json.loads(text)}
    except ValueError:
        return {"arguments": text}
