"""`counter="usage"`: the approximate count, corrected by what the thread's replies report."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from langchain_core.messages import BaseMessage

from ctxsweep.runtime.history.tokens import TokenCounter

USAGE = "usage"
MARGIN = 1.03
"""Views aim this far under the cap, since the next text will not count quite like the last."""
_SCALES = (0.5, 4.0)
_FIRST_SCALES = (1.0, 3.0)
_LEAST_GROWTH = 100


@dataclass(frozen=True)
class UsageScale:
    """Compares a prompt with the thread's smallest. What both hold, such as tools, drops out."""

    scale: float = 1.0
    counted: int = 0
    reported: int = 0
    """These two are of the smallest prompt."""
    is_measured: bool = False

    def after(self, counted: int, reply: BaseMessage | None) -> "UsageScale":
        reported = _reported(reply)
        if not reported or not counted:
            return self
        growth = counted - self.counted
        if self.counted and growth >= max(_LEAST_GROWTH, counted / 4):
            scale = _within((reported - self.reported) / growth, *_SCALES)
            return replace(self, scale=scale, is_measured=True)
        # One size alone cannot tell the tools from the text, so this errs towards the cap.
        scale = self.scale if self.is_measured else _within(reported / counted, *_FIRST_SCALES)
        if not self.counted or growth < 0:
            return UsageScale(scale, counted, reported, self.is_measured)
        return replace(self, scale=scale)

    @classmethod
    def of_opening(cls, messages: Sequence[BaseMessage], counter: TokenCounter) -> "UsageScale":
        """For a thread that comes with no state. Its first calls are taken to have been uncut."""
        gauge = cls()
        for i in islice((i for i, message in enumerate(messages) if _reported(message)), 2):
            gauge = gauge.after(counter.total(messages[:i]), messages[i])
        return gauge


def _reported(reply: BaseMessage | None) -> int:
    usage = reply.__dict__.get("usage_metadata") if reply else None
    return int(usage["input_tokens"]) if usage else 0


def _within(value: float, lowest: float, highest: float) -> float:
    return min(max(value, lowest), highest)
