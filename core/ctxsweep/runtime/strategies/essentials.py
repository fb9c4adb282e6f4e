"""The messages that an agent cannot work without: its plan, its user's answers and its skills."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest

from langchain_core.messages import BaseMessage, ToolCall

from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.history.messages import calls_of, leaves, role_of, text_of

_MOST_OF_A_KIND = 200


@dataclass(frozen=True)
class Convention:
    """How the messages of one kind are recognised."""

    tools: tuple[str, ...] = ()
    """Names of tools, in lower case and without underscores or hyphens."""
    files: tuple[str, ...] = ()
    """Names of files, whichever tool reads them."""
    openings: tuple[str, ...] = ()
    """How the text of such a message starts."""
    sources: tuple[str, ...] = ()
    """Values of `lc_source`, with which LangChain marks the messages that it adds."""


# From LangChain, deepagents, DeerFlow, Claude Code, Codex, Cline and the Gemini CLI.
PLAN = Convention(tools=("writetodos", "todowrite", "updatetodolist", "updateplan", "exitplanmode"))
ANSWER = Convention(
    tools=(
        *("askuser", "askuserquestion", "askhuman", "askclarification", "askfollowupquestion"),
        *("human", "humanassistance", "requestuserinput", "requestapproval", "askapproval"),
    ),
    openings=("User rejected the tool call", "The user doesn't want to proceed with this tool"),
    sources=("hitl_interrupt_decision",),
)
SKILL = Convention(
    tools=("skill", "loadskill", "activateskill"),
    files=("SKILL.md",),
    openings=("<skill name=", "<skill>", "Base directory for this skill:"),
)


class Essentials:
    """An index of one growing history's essential messages, without those that were replaced."""

    def __init__(self, keep_tools: Collection[str], drop_tools: Collection[str]) -> None:
        self._keep_tools, self._drop_tools = keep_tools, drop_tools
        self._read = 0
        self._request: int | None = None
        """The latest human message that is not a skill."""
        self._kinds: dict[str, dict[object, int]] = {
            kind: {} for kind in ("plan", "answer", "skill", "keep_tools")
        }
        """For each kind, the newest message under each key, oldest first."""

    def ranked(self, history: History) -> Iterator[int]:
        """The newest of each kind, then the second newest of each, and so on."""
        for index in range(self._read, len(history)):
            self._read_message(history, index)
        self._read = len(history)
        # A skill that arrives as a human message must not take the place of the user's request.
        if self._request is not None and self._request != history.request_index:
            yield self._request
        kinds = (islice(reversed(own.values()), _MOST_OF_A_KIND) for own in self._kinds.values())
        yield from (index for rank in zip_longest(*kinds) for index in rank if index is not None)

    def _read_message(self, history: History, index: int) -> None:
        message = history[index]
        if is_skill_message(message):
            self._add("skill", text_of(message).partition("\n\n")[0][:200], index)
        elif role_of(message) == "user":
            self._request = index
        elif (call := call_answered_by(history, index)) and call["name"] not in self._drop_tools:
            self._read_result(message, call, index)

    def _read_result(self, result: BaseMessage, call: ToolCall, index: int) -> None:
        tool = call["name"].lower().replace("_", "").replace("-", "")
        if (
            tool in ANSWER.tools
            or text_of(result).startswith(ANSWER.openings)
            or result.additional_kwargs.get("lc_source") in ANSWER.sources
        ):
            self._add("answer", index, index)
        elif result.__dict__.get("status") == "error":
            return
        elif tool in PLAN.tools:
            self._add("plan", tool, index)
        elif tool in SKILL.tools or _reads_a_skill(call):
            self._add("skill", call_key(call), index)
        elif call["name"] in self._keep_tools:
            self._add("keep_tools", call_key(call) or index, index)

    def _add(self, kind: str, key: object, index: int) -> None:
        self._kinds[kind].pop(key, None)
        self._kinds[kind][key] = index


def is_skill_message(message: BaseMessage) -> bool:
    """Whether it is a skill that a framework has loaded as a human message."""
    return role_of(message) == "user" and text_of(message).startswith(SKILL.openings)


def call_answered_by(history: History, index: int) -> ToolCall | None:
    """The tool call that the message at `index` is the result of, if any."""
    if (call_id := history[index].__dict__.get("tool_call_id")) is None:
        return None
    calls = calls_of(history[history.block_at(index).start])
    return next((call for call in calls if call["id"] == call_id), None)


def call_key(call: ToolCall) -> str | None:
    """Equal for calls that ask the same. None without arguments: each such call may bring news."""
    if not call["args"]:
        return None
    return json.dumps([call["name"], sorted(call["args"].items())], default=str)


def _reads_a_skill(call: ToolCall) -> bool:
    """A call that writes or edits the file has an argument of several lines."""
    arguments = list(leaves(call["args"]))
    names_one = any(argument.endswith(SKILL.files) for argument in arguments)
    return names_one and not any("\n" in argument for argument in arguments)
