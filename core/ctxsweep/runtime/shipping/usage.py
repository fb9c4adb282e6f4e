"""The correction of a thread's token estimate by the usage that its replies report."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from langchain_core.messages import BaseMessage

from ctxsweep.runtime.history.estimate import PLAUSIBLE_SCALES
from ctxsweep.runtime.history.messages import block_kinds
from ctxsweep.runtime.history.tokens import TokenCounter

_MARGIN = 1.03
_LARGEST_FIRST_SCALE = 2.0
_LEAST_GROWTH = 100
_SERVER_STEPS = (
    *("server_tool_use", "server_tool_call", "mcp_tool_use", "mcp_call", "compaction"),
    *("web_search_call", "file_search_call", "code_interpreter_call"),
)


@dataclass(frozen=True)
class UsageScale:
    """How many of the provider's tokens there are to each counted one.

    Reported usage includes the tool schemas, which the cap does not. So each prompt is compared
    with the thread's smallest, and what both of them hold drops out.
    """

    scale: float = 1.0
    counted: int = 0
    reported: int = 0
    """These two are of the smallest prompt."""
    is_measured: bool = False
    """Whether the scale comes from prompts of two sizes."""
    counter: str = "usage"
    """The counter that it corrects. Checkpoints that name none were written by this one."""
    tools: str = ""
    """A digest of the tools that the smallest prompt was sent with."""

    @property
    def with_margin(self) -> float:
        """The scale to fit views by. The next text will not count quite like the last."""
        return self.scale * _MARGIN if self.reported or self.is_measured else self.scale

    def after(self, counted: int, reply: BaseMessage | None) -> "UsageScale":
        """Take in the reply to a prompt that was counted at that many tokens."""
        lowest, highest = PLAUSIBLE_SCALES
        reported = _reported(reply)
        # Some servers leave cached tokens out of their usage, or cut a long prompt in silence.
        if not counted or reported < lowest * counted:
            return self
        ratio, growth = reported / counted, counted - self.counted
        least = max(_LEAST_GROWTH, counted / 4) if self.is_measured else _LEAST_GROWTH
        if self.counted and growth >= least:
            slope = (reported - self.reported) / growth
            if slope < lowest:
                return self
            return replace(self, scale=min(slope, ratio, highest), is_measured=True)
        updated = self
        # One size alone cannot tell the tools from the text. A very high ratio is mostly tools.
        if not self.is_measured and ratio <= highest:
            updated = replace(self, scale=min(max(ratio, 1.0), _LARGEST_FIRST_SCALE))
        if not self.counted or growth < 0:
            updated = replace(updated, counted=counted, reported=reported)
        return updated

    def with_tools(self, tools: str) -> "UsageScale":
        """For the next call. A prompt with other tools cannot be compared with earlier ones."""
        return self if tools == self.tools else replace(self, counted=0, reported=0, tools=tools)

    @classmethod
    def of_opening(
        cls, messages: Sequence[BaseMessage], counter: TokenCounter, tools: str
    ) -> "UsageScale":
        """For a thread that comes with no state. Its first calls are taken to have been uncut."""
        scale = cls(counter=counter.name, tools=tools)
        for i in islice((i for i, message in enumerate(messages) if _reported(message)), 2):
            scale = scale.after(counter.total(messages[:i]), messages[i])
        return scale


def _reported(reply: BaseMessage | None) -> int:
    """The size of the reply's prompt, or 0 if its usage does not tell."""
    usage = reply.__dict__.get("usage_metadata") if reply else None
    if reply is None or not usage:
        return 0
    # The usage then adds up several prompts, which the provider made itself.
    if any(kind in _SERVER_STEPS for kind in block_kinds(reply)):
        return 0
    return int(usage["input_tokens"])
